package yarnsim;

import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.lang.reflect.UndeclaredThrowableException;
import java.nio.file.Path;
import java.security.PrivilegedExceptionAction;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Executors;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.yarn.api.protocolrecords.AllocateRequest;
import org.apache.hadoop.yarn.api.protocolrecords.AllocateResponse;
import org.apache.hadoop.yarn.api.protocolrecords.FinishApplicationMasterRequest;
import org.apache.hadoop.yarn.api.protocolrecords.KillApplicationRequest;
import org.apache.hadoop.yarn.api.protocolrecords.RegisterApplicationMasterRequest;
import org.apache.hadoop.yarn.api.protocolrecords.SubmitApplicationRequest;
import org.apache.hadoop.yarn.api.records.ApplicationAttemptId;
import org.apache.hadoop.yarn.api.records.ApplicationId;
import org.apache.hadoop.yarn.api.records.ApplicationSubmissionContext;
import org.apache.hadoop.yarn.api.records.Container;
import org.apache.hadoop.yarn.api.records.ContainerExitStatus;
import org.apache.hadoop.yarn.api.records.ContainerId;
import org.apache.hadoop.yarn.api.records.ContainerLaunchContext;
import org.apache.hadoop.yarn.api.records.ContainerState;
import org.apache.hadoop.yarn.api.records.ContainerStatus;
import org.apache.hadoop.yarn.api.records.FinalApplicationStatus;
import org.apache.hadoop.yarn.api.records.NodeId;
import org.apache.hadoop.yarn.api.records.NodeReport;
import org.apache.hadoop.yarn.api.records.PreemptionContainer;
import org.apache.hadoop.yarn.api.records.PreemptionMessage;
import org.apache.hadoop.yarn.api.records.Priority;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.api.records.ResourceBlacklistRequest;
import org.apache.hadoop.yarn.api.records.ResourceRequest;
import org.apache.hadoop.yarn.exceptions.YarnException;
import org.apache.hadoop.yarn.security.AMRMTokenIdentifier;
import org.apache.hadoop.yarn.server.api.protocolrecords.NodeHeartbeatRequest;
import org.apache.hadoop.yarn.server.api.protocolrecords.NodeHeartbeatResponse;
import org.apache.hadoop.yarn.server.api.protocolrecords.RegisterNodeManagerRequest;
import org.apache.hadoop.yarn.server.api.records.NodeAction;
import org.apache.hadoop.yarn.server.api.records.NodeHealthStatus;
import org.apache.hadoop.yarn.server.api.records.NodeStatus;
import org.apache.hadoop.yarn.server.resourcemanager.RMContext;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.RMApp;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.RMAppState;
import org.apache.hadoop.yarn.server.resourcemanager.rmcontainer.RMContainer;
import org.apache.hadoop.yarn.server.resourcemanager.rmnode.RMNodeEvent;
import org.apache.hadoop.yarn.server.resourcemanager.rmnode.RMNodeEventType;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.AbstractYarnScheduler;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CSQueue;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.fifo.FifoScheduler;
import org.apache.hadoop.yarn.util.Records;

/** Carries out each step as one call to the ResourceManager's client, master or node service. */
final class Cluster implements SteppedResourceManager.Listener, AutoCloseable {
  private static final ThreadMXBean THREADS = ManagementFactory.getThreadMXBean();

  private static final class Node {
    final Map<ContainerId, ContainerStatus> running = new LinkedHashMap<>();
    int responseId;
  }

  private static final class Caller {
    UserGroupInformation identity;
    int responseId;
  }

  private final Script script;
  private final Actors actors;
  private final SteppedResourceManager rm = new SteppedResourceManager(this);
  private final Map<String, Node> nodes = new HashMap<>();
  private final Map<ApplicationAttemptId, Caller> callers = new HashMap<>();
  private final List<String> facts = new ArrayList<>();
  private final RMContext context;
  private final AbstractYarnScheduler<?, ?> scheduler;
  private final Background background;
  private final Observer observer;
  private final Operator operator;
  /** CPU time spent inside Hadoop since the last `stopwatch` step; negative before the first. */
  private long nanos = -1;

  Cluster(Script script, Configuration conf, Path folder, Actors actors) throws Exception {
    this.script = script;
    this.actors = actors;
    Site.RACKS.clear();
    Site.GROUPS.clear();
    script.nodes.forEach((host, node) -> Site.RACKS.put(host, node.rack()));
    rm.boot(conf);
    context = rm.getRMContext();
    scheduler = (AbstractYarnScheduler<?, ?>) rm.getResourceScheduler();
    if (!script.labels.isEmpty()) {
      context.getNodeLabelManager().addToCluserNodeLabels(script.labels);
    }
    background = new Background(context, this::warned);
    operator = new Operator(rm, folder);
    observer = new Observer(context, script.watchHeadroom);
    rm.drain();
  }

  /** Whether the step would meet a fault of Hadoop's that yarnsim does not copy. It is then left out. */
  boolean avoids(String step) {
    String[] words = step.split(" ", 4);
    return switch (words[0]) {
      case "priority" -> operator.isHeld(Words.app(words[1]));
      case "move" -> operator.isIn(Words.app(words[1]), words[2]);
      default -> false;
    };
  }

  /** Returns Hadoop's answer, and all that the step changed. */
  List<String> play(String step) throws Exception {
    facts.clear();
    String[] words = step.split(" ");
    try {
      switch (words[0]) {
        case "time" -> {
          run(() -> ScriptClock.advance(Long.parseLong(words[1]), rm::drain));
          nodes.keySet().forEach(observer::visited);
        }
        case "join" -> join(words[1]);
        case "lose" -> lose(words[1]);
        case "heartbeat" -> heartbeat(words);
        case "submit" -> submit(words);
        case "kill" -> kill(Words.app(words[1]));
        case "register" -> register(Words.attempt(words[1]));
        case "allocate" -> allocate(words);
        case "finish" -> finish(Words.attempt(words[1]));
        case "refresh" -> {
          operator.refresh(words[1]);
          rm.drain();
          nodesChanged();
        }
        case "move" -> {
          operator.move(Words.app(words[1]), words[2]);
          facts.add(queueOf(Words.app(words[1])));
        }
        case "priority" -> operator.updatePriority(Words.app(words[1]), Integer.parseInt(words[2]));
        case "drain" -> operator.drain(words[1]);
        case "recommission" -> operator.recommission(words[1]);
        case "hidden-settings" -> facts.addAll(Site.HIDDEN);
        case "stopwatch" -> {
          facts.add("nanos " + Math.max(nanos, 0));
          nanos = 0;
        }
        default -> throw new IllegalArgumentException("no such step: " + step);
      }
    } catch (YarnException refusal) {
      facts.add("refused");
    }
    rm.drain();
    observer.report(words[0], facts).forEach(actors::applicationEnded);
    return facts;
  }

  private void join(String host) throws Exception {
    Script.Node node = script.nodes.get(host);
    NodeId id = Words.node(host);
    if (node.label() != null) {
      context.getNodeLabelManager().replaceLabelsOnNode(Map.of(NodeId.newInstance(host, 0), Set.of(node.label())));
      rm.drain();
    }
    Resource size = Words.size(node.size());
    var request = RegisterNodeManagerRequest.newInstance(id, 8042, size, "", List.of(), List.of());
    if (call(() -> rm.getResourceTrackerService().registerNodeManager(request)).getNodeAction() != NodeAction.NORMAL) {
      throw new YarnException();
    }
    nodes.put(host, new Node());
    nodesChanged();
  }

  private void lose(String host) throws Exception {
    if (nodes.remove(host) != null) {
      actors.nodeLost(host);
      run(() -> rm.post(new RMNodeEvent(Words.node(host), RMNodeEventType.EXPIRE)));
      nodesChanged();
    }
  }

  private void nodesChanged() throws Exception {
    run(background::nodesChanged);
    run(() -> ScriptClock.advance(ScriptClock.now() - ScriptClock.START, rm::drain));
  }

  private void heartbeat(String[] words) throws Exception {
    String host = words[1];
    Node node = nodes.get(host);
    if (node == null) {
      throw new YarnException();
    }
    List<ContainerStatus> statuses = new ArrayList<>();
    for (int index = 2; index < words.length; index++) {
      String[] update = words[index].split(":");
      ContainerId id = Words.container(update[0]);
      if (update.length == 1) {
        node.running.put(id, ContainerStatus.newInstance(id, ContainerState.RUNNING, "", ContainerExitStatus.INVALID));
      } else {
        node.running.remove(id);
        statuses.add(ContainerStatus.newInstance(id, ContainerState.COMPLETE, "", Integer.parseInt(update[1])));
      }
    }
    statuses.addAll(node.running.values());
    NodeId id = Words.node(host);
    var health = NodeHealthStatus.newInstance(true, "", ScriptClock.now());
    var request =
        NodeHeartbeatRequest.newInstance(
            NodeStatus.newInstance(id, node.responseId, statuses, List.of(), health, null, null, null),
            context.getContainerTokenSecretManager().getCurrentKey(),
            context.getNMTokenSecretManager().getCurrentKey(),
            null);
    NodeHeartbeatResponse response = call(() -> rm.getResourceTrackerService().nodeHeartbeat(request));
    node.responseId = response.getResponseId();
    for (ContainerId doomed : response.getContainersToCleanup()) {
      actors.stop(host, doomed, ContainerExitStatus.KILLED_BY_RESOURCEMANAGER);
    }
    list("stop", response.getContainersToCleanup().stream().filter(node.running::containsKey).sorted().map(Words::of));
    facts.add("free " + Words.of(scheduler.getSchedulerNode(id).getUnallocatedResource()));
    (background.offersEveryNode() ? nodes.keySet() : Set.of(host)).forEach(observer::visited);
  }

  /** `submit APP USER GROUPS QUEUE PRIORITY MASTER_SIZE MASTER_LABEL LABEL ATTEMPTS` */
  private void submit(String[] words) throws Exception {
    ApplicationId id = Words.app(words[1]);
    Site.GROUPS.put(words[2], List.of(words[3].split(",")));
    var submission = Records.newRecord(ApplicationSubmissionContext.class);
    submission.setApplicationId(id);
    submission.setApplicationName("app" + words[1]);
    submission.setQueue(words[4]);
    if (Words.optional(words[5]) != null) {
      submission.setPriority(Priority.newInstance(Integer.parseInt(words[5])));
    }
    submission.setAMContainerSpec(Records.newRecord(ContainerLaunchContext.class));
    submission.setUnmanagedAM(Words.optional(words[6]) == null);
    if (!submission.getUnmanagedAM()) {
      String[] row = {"ask", "0", "0", "*", words[6], "1", "relax", words[7]};
      submission.setAMContainerResourceRequests(List.of(ask(row)));
    }
    submission.setNodeLabelExpression(Words.optional(words[8]));
    submission.setMaxAppAttempts(Words.optional(words[9]) == null ? 0 : Integer.parseInt(words[9]));
    var request = SubmitApplicationRequest.newInstance(submission);
    callAs(UserGroupInformation.createRemoteUser(words[2]), () -> rm.getClientRMService().submitApplication(request));

    RMApp app = context.getRMApps().get(id);
    if (app.getState() == RMAppState.FAILED) {
      throw new YarnException();
    }
    facts.add(queueOf(id));
    observer.submitted(id);
    if (submission.getUnmanagedAM()) {
      actors.startUnmanagedMaster(app.getCurrentAppAttempt().getAppAttemptId());
    }
  }

  private String queueOf(ApplicationId id) {
    ApplicationAttemptId attempt = context.getRMApps().get(id).getCurrentAppAttempt().getAppAttemptId();
    var queue = scheduler.getApplicationAttempt(attempt).getQueue();
    String path = queue instanceof CSQueue capacity ? capacity.getQueuePath() : queue.getQueueName();
    return "queue " + (scheduler instanceof FifoScheduler ? "root." + path : path);
  }

  private void kill(ApplicationId id) throws Exception {
    RMApp app = context.getRMApps().get(id);
    if (app != null && !app.isAppFinalStateStored()) {
      var owner = UserGroupInformation.createRemoteUser(app.getUser());
      callAs(owner, () -> rm.getClientRMService().forceKillApplication(KillApplicationRequest.newInstance(id)));
    }
  }

  private void register(ApplicationAttemptId attempt) throws Exception {
    Caller caller = new Caller();
    caller.identity = UserGroupInformation.createRemoteUser(attempt.toString());
    caller.identity.addTokenIdentifier(new AMRMTokenIdentifier(attempt, 0));
    callers.put(attempt, caller);
    var request = RegisterApplicationMasterRequest.newInstance("", 0, "");
    var response = callAs(caller.identity, () -> rm.getApplicationMasterService().registerApplicationMaster(request));
    facts.add("maximum " + Words.of(response.getMaximumResourceCapability()));
  }

  private void allocate(String[] words) throws Exception {
    List<ResourceRequest> asks = new ArrayList<>();
    List<ContainerId> releases = new ArrayList<>();
    List<String> banned = new ArrayList<>();
    List<String> unbanned = new ArrayList<>();
    for (int index = 2; index < words.length; index++) {
      String[] item = words[index].split(":");
      switch (item[0]) {
        case "ask" -> asks.add(ask(item));
        case "release" -> releases.add(Words.container(item[1]));
        case "ban" -> banned.add(item[1]);
        case "unban" -> unbanned.add(item[1]);
        default -> throw new IllegalArgumentException("no such part of a call: " + words[index]);
      }
    }
    ApplicationAttemptId attempt = Words.attempt(words[1]);
    Caller caller = callers.get(attempt);
    var blacklist = ResourceBlacklistRequest.newInstance(banned, unbanned);
    var request = AllocateRequest.newInstance(caller.responseId, 0, asks, releases, blacklist);
    AllocateResponse response = callAs(caller.identity, () -> rm.getApplicationMasterService().allocate(request));
    caller.responseId = response.getResponseId();
    actors.answered(attempt, response);

    list("got", response.getAllocatedContainers().stream().map(container -> Words.of(container.getId())));
    list(
        "completed",
        response.getCompletedContainersStatuses().stream()
            .sorted(Comparator.comparing(ContainerStatus::getContainerId))
            .map(status -> Words.of(status.getContainerId()) + ":" + status.getExitStatus()));
    facts.add("headroom " + Words.of(response.getAvailableResources()));
    facts.add("nodes " + response.getNumClusterNodes());
    PreemptionMessage message = response.getPreemptionMessage();
    if (message != null && message.getStrictContract() != null) {
      list("strict-contract", names(message.getStrictContract().getContainers()));
    }
    if (message != null && message.getContract() != null) {
      list("contract", names(message.getContract().getContainers()));
    }
    list("updated", response.getUpdatedNodes().stream().map(Cluster::nodeUpdate).distinct().sorted());
  }

  private static Stream<String> names(Set<PreemptionContainer> containers) {
    return containers.stream().map(PreemptionContainer::getId).sorted().map(Words::of);
  }

  private static String nodeUpdate(NodeReport node) {
    return node.getNodeId().getHost() + ":" + node.getNodeUpdateType().name().replace("NODE_", "").toLowerCase();
  }

  /** `ask:PRIORITY:REQUEST_ID:PLACE:SIZE:COUNT:relax|strict:LABEL` */
  private static ResourceRequest ask(String[] item) {
    return ResourceRequest.newBuilder()
        .priority(Priority.newInstance(Integer.parseInt(item[1])))
        .allocationRequestId(Long.parseLong(item[2]))
        .resourceName(item[3])
        .capability(Words.size(item[4]))
        .numContainers(Integer.parseInt(item[5]))
        .relaxLocality(item[6].equals("relax"))
        .nodeLabelExpression(Words.optional(item[7]))
        .build();
  }

  private void finish(ApplicationAttemptId attempt) throws Exception {
    var request = FinishApplicationMasterRequest.newInstance(FinalApplicationStatus.SUCCEEDED, "", "");
    callAs(callers.get(attempt).identity, () -> rm.getApplicationMasterService().finishApplicationMaster(request));
  }

  private void list(String name, Stream<String> items) {
    String text = items.collect(Collectors.joining(" "));
    if (!text.isEmpty()) {
      facts.add(name + " " + text);
    }
  }

  private <T> T callAs(UserGroupInformation user, PrivilegedExceptionAction<T> action) throws Exception {
    try {
      return user.doAs((PrivilegedExceptionAction<T>) () -> call(action));
    } catch (UndeclaredThrowableException wrapped) {
      throw (Exception) wrapped.getCause();
    }
  }

  private void run(Runnable action) throws Exception {
    call(Executors.callable(action)::call);
  }

  /** Makes a call and handles every event that follows from it. */
  private <T> T call(PrivilegedExceptionAction<T> action) throws Exception {
    long start = nanos < 0 ? 0 : THREADS.getCurrentThreadCpuTime();
    T answer = action.run();
    rm.drain();
    nanos += nanos < 0 ? 0 : THREADS.getCurrentThreadCpuTime() - start;
    return answer;
  }

  @Override
  public void granted(ContainerId id) {
    observer.granted(scheduler.getRMContainer(id));
  }

  @Override
  public void warned(RMContainer container) {
    observer.warned(container.getContainerId());
  }

  @Override
  public void ended(RMContainer container) {
    observer.ended(container);
    if (container.isAMContainer()) {
      actors.attemptEnded(container.getApplicationAttemptId());
    }
  }

  @Override
  public void launchMaster(Container container) {
    actors.startMaster(container);
  }

  @Override
  public void stopMaster(Container container) {
    actors.stop(container.getNodeId().getHost(), container.getId(), ContainerExitStatus.KILLED_BY_APPMASTER);
  }

  @Override
  public void close() {
    rm.stop();
  }
}
