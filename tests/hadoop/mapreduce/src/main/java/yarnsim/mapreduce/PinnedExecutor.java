package yarnsim.mapreduce;

import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.server.nodemanager.DefaultContainerExecutor;

/** Runs each NodeManager's containers on a core of its own, so that a node is a small machine. */
public final class PinnedExecutor extends DefaultContainerExecutor {
  private static final AtomicInteger NEXT_CORE = new AtomicInteger();

  private final int core = NEXT_CORE.getAndIncrement();

  @Override
  protected String[] getRunCommand(
      String command, String group, String user, org.apache.hadoop.fs.Path pidFile,
      Configuration conf, Resource resource) {
    var run = super.getRunCommand(command, group, user, pidFile, conf, resource);
    return Stream.concat(Stream.of("taskset", "-c", Integer.toString(core)), Stream.of(run))
        .toArray(String[]::new);
  }
}
