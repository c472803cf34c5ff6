package yarnsim.mapreduce;

import static org.mockito.Mockito.mock;

import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.mapred.JobConf;
import org.apache.hadoop.mapreduce.security.token.JobTokenSecretManager;
import org.apache.hadoop.mapreduce.split.JobSplit.TaskSplitIndex;
import org.apache.hadoop.mapreduce.split.JobSplit.TaskSplitMetaInfo;
import org.apache.hadoop.mapreduce.v2.api.records.JobId;
import org.apache.hadoop.mapreduce.v2.app.AppContext;
import org.apache.hadoop.mapreduce.v2.app.job.JobStateInternal;
import org.apache.hadoop.mapreduce.v2.app.job.impl.JobImpl;
import org.apache.hadoop.mapreduce.v2.app.metrics.MRAppMetrics;
import org.apache.hadoop.mapreduce.v2.util.MRBuilderUtils;
import org.apache.hadoop.security.Credentials;
import org.apache.hadoop.yarn.api.records.ApplicationAttemptId;
import org.apache.hadoop.yarn.api.records.ApplicationId;
import org.apache.hadoop.yarn.util.SystemClock;
import org.apache.log4j.Logger;
import org.apache.log4j.PatternLayout;
import org.apache.log4j.WriterAppender;

/** Initialises Hadoop's JobImpl with generated configurations and records its uber decisions. */
public final class UberDecisions {
  private static final int CASES = 600;
  private static final long MIB = 1 << 20;
  private static final String LIB = "org.apache.hadoop.mapreduce.lib.";
  private static final MRAppMetrics METRICS = MRAppMetrics.create();

  /** Values on both sides of each limit, odd spellings, and keys that should have no say. */
  private static final Map<String, List<String>> CHOICES =
      new TreeMap<>(
          Map.ofEntries(
              choice("mapreduce.job.ubertask.maxmaps", "0", "3", "10", "0x0c"),
              choice("mapreduce.job.ubertask.maxreduces", "0", "2", "5"),
              choice("mapreduce.job.ubertask.maxbytes", "0", "1000", "268435456"),
              choice("dfs.blocksize", "64m", "268435456", "1g"),
              choice("yarn.app.mapreduce.am.resource.mb", "-1", "1024", "2048", "4096"),
              choice("yarn.app.mapreduce.am.resource.cpu-vcores", "2", "4"),
              choice("mapreduce.map.memory.mb", "1024", "1536", "1537", "4096"),
              choice("mapreduce.reduce.memory.mb", "1024", "1536", "1537", "4096"),
              choice("mapreduce.map.cpu.vcores", "1", "2", "4"),
              choice("mapreduce.reduce.cpu.vcores", "1", "2", "4"),
              choice("mapreduce.map.java.opts", "-Xmx3g"),
              choice("mapreduce.map.resource.memory-mb", "4096"),
              choice("mapreduce.reduce.resource.vcores", "4"),
              choice("mapreduce.job.map.class", LIB + "chain.ChainMapper", "example.Missing"),
              choice("mapreduce.job.reduce.class", LIB + "chain.ChainReducer", "example.Missing"),
              choice("mapred.mapper.class", "org.apache.hadoop.mapred.lib.ChainMapper")));

  private record Decision(
      int maps,
      int reduces,
      long inputBytes,
      Map<String, String> settings,
      boolean uber,
      String message) {}

  private UberDecisions() {}

  public static void main(String[] args) throws IOException {
    var random = new Random(1);
    var json = new ObjectMapper();
    var lines = new ArrayList<String>();
    for (int i = 0; i < CASES; i++) {
      int maps = pick(random, List.of(1, 1, 2, 3, 4, 9, 9, 10, 13));
      int reduces = pick(random, List.of(0, 0, 1, 1, 1, 2, 6));
      long input =
          pick(random, List.of(0L, 1000L, 1001L, 64 * MIB, 128 * MIB, 128 * MIB + 1, 257 * MIB));
      lines.add(json.writeValueAsString(decide(maps, reduces, input, settings(random))));
    }
    Files.write(Path.of(args[0]), lines);
  }

  private static Map<String, String> settings(Random random) {
    var settings = new TreeMap<String, String>();
    var enable = pick(random, List.of("true", "true", "true", "true", "TRUE", " true ", "false"));
    if (random.nextInt(12) > 0) {
      settings.put("mapreduce.job.ubertask.enable", enable);
    }
    CHOICES.forEach(
        (key, values) -> {
          if (random.nextInt(5) == 0) {
            settings.put(key, pick(random, values));
          }
        });
    return settings;
  }

  private static Decision decide(int maps, int reduces, long input, Map<String, String> settings)
      throws IOException {
    var conf = new JobConf();
    // Asked only for its block size, for which the client makes no call.
    conf.set("fs.defaultFS", "hdfs://localhost");
    conf.setNumReduceTasks(reduces);
    settings.forEach(conf::set);

    var log = new StringWriter();
    var appender = new WriterAppender(new PatternLayout("%m%n"), log);
    Logger.getLogger(JobImpl.class).addAppender(appender);
    var job = newJob(conf);
    var state = new InitWithSplits(maps, input).transition(job, null);
    Logger.getLogger(JobImpl.class).removeAppender(appender);
    FileSystem.closeAll();
    if (state != JobStateInternal.INITED) {
      throw new IllegalStateException("the job did not initialise: " + log);
    }
    var message = log.toString().lines().filter(line -> line.contains("berizing")).findFirst();
    return new Decision(maps, reduces, input, settings, job.isUber(), message.orElseThrow());
  }

  private static JobImpl newJob(JobConf conf) {
    var application = ApplicationId.newInstance(1, 1);
    return new JobImpl(
        MRBuilderUtils.newJobId(application, 1),
        ApplicationAttemptId.newInstance(application, 1),
        conf,
        event -> {},
        null,
        new JobTokenSecretManager(),
        new Credentials(),
        SystemClock.getInstance(),
        Map.of(),
        METRICS,
        null,
        true,
        "user",
        0,
        List.of(),
        mock(AppContext.class),
        null,
        null);
  }

  private static final class InitWithSplits extends JobImpl.InitTransition {
    private final TaskSplitMetaInfo[] splits;

    InitWithSplits(int maps, long input) {
      splits = new TaskSplitMetaInfo[maps];
      for (int i = 0; i < maps; i++) {
        long length = input / maps + (i == 0 ? input % maps : 0);
        splits[i] = new TaskSplitMetaInfo(new TaskSplitIndex(), new String[0], length);
      }
    }

    @Override
    protected TaskSplitMetaInfo[] createSplits(JobImpl job, JobId id) {
      return splits;
    }
  }

  private static Map.Entry<String, List<String>> choice(String key, String... values) {
    return Map.entry(key, List.of(values));
  }

  private static <T> T pick(Random random, List<T> values) {
    return values.get(random.nextInt(values.size()));
  }
}
