package yarnsim;

import java.util.HashMap;
import java.util.Map;
import org.apache.hadoop.metrics2.MetricsSink;
import org.apache.hadoop.metrics2.MetricsSource;
import org.apache.hadoop.metrics2.MetricsSystem;
import org.apache.hadoop.metrics2.lib.MetricsAnnotations;

/** Keeps Hadoop's metrics counting, since schedulers read some, and publishes none. */
final class UnpublishedMetrics extends MetricsSystem {
  private final Map<String, MetricsSource> sources = new HashMap<>();

  @Override
  public <T> T register(String name, String description, T source) {
    sources.put(name, MetricsAnnotations.makeSource(source));
    return source;
  }

  @Override
  public MetricsSource getSource(String name) {
    return sources.get(name);
  }

  @Override
  public void unregisterSource(String name) {
    sources.remove(name);
  }

  @Override
  public MetricsSystem init(String prefix) {
    return this;
  }

  @Override
  public <T extends MetricsSink> T register(String name, String description, T sink) {
    return sink;
  }

  @Override
  public boolean shutdown() {
    return true;
  }

  @Override
  public String currentConfig() {
    return "";
  }

  @Override
  public void register(Callback callback) {}

  @Override
  public void publishMetricsNow() {}

  @Override
  public void start() {}

  @Override
  public void stop() {}

  @Override
  public void startMetricsMBeans() {}

  @Override
  public void stopMetricsMBeans() {}
}
