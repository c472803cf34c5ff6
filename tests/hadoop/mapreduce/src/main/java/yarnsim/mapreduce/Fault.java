package yarnsim.mapreduce;

import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.stream.Stream;
import org.apache.commons.lang3.reflect.FieldUtils;
import org.apache.hadoop.ipc.Server;
import org.apache.hadoop.mapred.TIPStatus;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.TaskID;
import org.apache.hadoop.yarn.server.nodemanager.NodeManager;
import org.apache.hadoop.yarn.server.resourcemanager.rmnode.RMNodeDecommissioningEvent;

/**
 * What goes wrong during a job that runs alone.
 *
 * @param kind {@code crash} or {@code decommission} for the task's node, or {@code kill-am}
 * @param task such as {@code m_000001}
 * @param after seconds after the task has started; if null, as soon as the job is granted a task's
 *     container, which is before its master hears of it
 */
record Fault(String kind, String task, Integer after) {
  boolean takesNode() {
    return !kind.equals("kill-am");
  }

  /** Waits for the moment, strikes, and returns the time. */
  long strike(Job job, Cluster cluster) throws Exception {
    if (after == null) {
      return crash(await(() -> grantedNode(job, cluster)));
    }
    var id = TaskID.forName(job.getJobID().toString().replace("job", "task") + "_" + task);
    await(
        () ->
            Stream.of(job.getTaskReports(id.getTaskType()))
                .filter(report -> report.getTaskID().equals(id))
                .filter(report -> report.getCurrentStatus() == TIPStatus.RUNNING)
                .findAny());
    Thread.sleep(after * 1000L);
    if (!takesNode()) {
      return killMaster();
    }
    var attempt = id.toString().replace("task", "attempt");
    var node = cluster.nodeManagers().filter(each -> runs(each, attempt)).findAny().orElseThrow();
    return kind.equals("crash") ? crash(node) : decommission(node, cluster);
  }

  private static Optional<NodeManager> grantedNode(Job job, Cluster cluster) {
    var attempt = cluster.application(job).getCurrentAppAttempt().getAppAttemptId();
    var scheduler = cluster.yarn().getResourceManager().getResourceScheduler();
    return Stream.ofNullable(scheduler.getSchedulerAppInfo(attempt))
        .flatMap(app -> app.getLiveContainers().stream())
        .filter(container -> container.getContainerId().getContainerId() > 1)
        .flatMap(
            container ->
                cluster.nodeManagers()
                    .filter(node -> node.getNMContext().getNodeId().equals(container.getNodeId())))
        .findAny();
  }

  private static boolean runs(NodeManager node, String attempt) {
    return node.getNMContext().getContainers().values().stream()
        .anyMatch(each -> each.getLaunchContext().getCommands().toString().contains(attempt));
  }

  /** An orderly stop would tell the ResourceManager, so the node is silenced first. */
  private static long crash(NodeManager node) throws IllegalAccessException {
    long now = System.currentTimeMillis();
    FieldUtils.writeField(node.getNodeStatusUpdater(), "isStopped", true, true);
    var containerManager = node.getNMContext().getContainerManager();
    ((Server) FieldUtils.readField(containerManager, "server", true)).stop();
    node.stop();
    return now;
  }

  /** The exclude file goes by host, which all nodes share, so this sends its event, with no grace. */
  @SuppressWarnings("unchecked")
  private static long decommission(NodeManager node, Cluster cluster) {
    var event = new RMNodeDecommissioningEvent(node.getNMContext().getNodeId(), 0);
    cluster.yarn().getResourceManager().getRMContext().getDispatcher().getEventHandler().handle(event);
    return System.currentTimeMillis();
  }

  /** The NodeManagers run in this process, so the master is one of its descendants. */
  private static long killMaster() {
    ProcessHandle.current()
        .descendants()
        .filter(process -> process.info().command().orElse("").endsWith("/java"))
        .filter(process -> process.info().commandLine().orElse("").contains("MRAppMaster"))
        .findAny()
        .orElseThrow()
        .destroyForcibly();
    return System.currentTimeMillis();
  }

  private static <T> T await(Callable<Optional<T>> probe) throws Exception {
    while (true) {
      var found = probe.call();
      if (found.isPresent()) {
        return found.get();
      }
      Thread.sleep(100);
    }
  }
}
