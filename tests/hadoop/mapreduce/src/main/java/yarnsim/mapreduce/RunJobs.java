package yarnsim.mapreduce;

import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.net.NetworkInterface;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.PrivilegedExceptionAction;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.hdfs.MiniDFSCluster;
import org.apache.hadoop.mapred.JobConf;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.v2.MiniMRYarnCluster;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.yarn.conf.YarnConfiguration;

/**
 * Runs a plan's jobs on Hadoop's mini cluster, configured by the site files on the class path
 * and by any further arguments of the form {@code key=value}.
 *
 * <p>Leaves in the work folder the histories, each job's counters as its client saw them, and the
 * containers' logs, for {@link KeepFixtures}.
 */
public final class RunJobs {
  private static final String NODES = "mini-cluster.nodes";

  private RunJobs() {}

  public static void main(String[] args) {
    try {
      requireOnlyLoopback();
      var settings = List.of(args).subList(2, args.length);
      run(Plan.read(Path.of(args[0])), Path.of(args[1]).toAbsolutePath(), settings);
      System.exit(0);
    } catch (Exception error) {
      error.printStackTrace();
      // The cluster's threads would keep the JVM alive.
      System.exit(1);
    }
  }

  /** The shuffle handler and the AM listen on every interface, whatever the settings say. */
  static void requireOnlyLoopback() throws IOException {
    for (var network : NetworkInterface.networkInterfaces().toList()) {
      if (network.isUp() && !network.isLoopback()) {
        throw new IOException("run in a network namespace with only loopback, as record.sh does");
      }
    }
  }

  private static void run(List<Plan> plans, Path work, List<String> settings) throws Exception {
    System.setProperty("test.build.data", work.resolve("data").toString());
    var conf =
        new YarnConfiguration(new JobConf()) {
          /** The mini cluster would replace the configured executor with the default one. */
          @Override
          public void setClass(String name, Class<?> type, Class<?> supertype) {
            if (!name.equals(NM_CONTAINER_EXECUTOR)) {
              super.setClass(name, type, supertype);
            }
          }
        };
    settings.stream().map(text -> text.split("=", 2)).forEach(pair -> conf.set(pair[0], pair[1]));
    conf.set("hadoop.tmp.dir", work.resolve("tmp").toString());
    conf.setBoolean("dfs.permissions.enabled", false);
    conf.set("yarn.app.mapreduce.am.staging-dir", "/staging");
    conf.set(
        YarnConfiguration.YARN_MINICLUSTER_NM_PMEM_MB, conf.get(YarnConfiguration.NM_PMEM_MB));
    int workers = conf.getInt(NODES, 3);
    // A node that has gone stays away, so each has a spare.
    int nodes = workers + (int) plans.stream().filter(Plan::losesNode).count();
    try (var hdfs = new MiniDFSCluster.Builder(conf).numDataNodes(workers).build();
        var yarn = new MiniMRYarnCluster("cluster", nodes)) {
      hdfs.waitActive();
      yarn.init(conf);
      yarn.start();
      yarn.waitForNodeManagersToConnect(60_000);
      submitAll(plans, new Cluster(yarn, nodes), work);
      copyHistories(hdfs.getFileSystem(), yarn.getConfig(), work);
    }
  }

  private static void submitAll(List<Plan> plans, Cluster cluster, Path work) throws Exception {
    var clients = Executors.newCachedThreadPool();
    var running = new ArrayList<Future<?>>();
    long start = System.currentTimeMillis();
    for (var plan : plans) {
      if (plan.submitAt() == null) {
        awaitAll(running);
      } else {
        Thread.sleep(Math.max(0, start + plan.submitAt() * 1000L - System.currentTimeMillis()));
      }
      PrivilegedExceptionAction<Job> client = () -> runToEnd(plan, cluster, work);
      var user = UserGroupInformation.createRemoteUser(plan.user());
      running.add(clients.submit(() -> user.doAs(client)));
    }
    awaitAll(running);
  }

  private static void awaitAll(List<Future<?>> clients) throws Exception {
    for (var client : clients) {
      client.get();
    }
  }

  private static Job runToEnd(Plan plan, Cluster cluster, Path work) throws Exception {
    var job = plan.job(cluster.yarn().getConfig());
    job.submit();
    Long struck = plan.fault() == null ? null : plan.fault().strike(job, cluster);
    if (plan.killAfter() != null) {
      Thread.sleep(plan.killAfter() * 1000L);
      job.killJob();
    }
    while (!job.isComplete()) {
      Thread.sleep(1000);
    }
    // Only the AM, in its last seconds, knows the job counters of a job that did not succeed.
    Files.writeString(work.resolve(job.getJobID() + ".counters"), job.getCounters() + "\n");
    System.out.println(job.getJobID() + " " + plan.name() + " " + job.getJobState());
    // The AM lingers for five seconds; a job that runs alone should not meet it.
    Thread.sleep(6000);
    if (struck != null) {
      var app = cluster.application(job);
      var ending =
          new Timeline.Ending(
              plan.name(),
              app.getFinalApplicationStatus().name(),
              app.getAppAttempts().size(),
              struck,
              app.getFinishTime());
      new ObjectMapper().writeValue(work.resolve(job.getJobID() + ".ending").toFile(), ending);
    }
    return job;
  }

  private static void copyHistories(FileSystem hdfs, Configuration conf, Path work)
      throws IOException {
    var staging = new org.apache.hadoop.fs.Path(conf.get("yarn.app.mapreduce.am.staging-dir"));
    for (var files = hdfs.listFiles(staging.suffix("/history"), true); files.hasNext(); ) {
      var file = files.next().getPath();
      try (var in = hdfs.open(file)) {
        Files.copy(in, work.resolve(file.getName()));
      }
    }
  }
}
