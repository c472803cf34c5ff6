package yarnsim.mapreduce;

import java.security.PrivilegedExceptionAction;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.BooleanSupplier;
import org.apache.hadoop.net.NetUtils;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.yarn.api.protocolrecords.AllocateRequest;
import org.apache.hadoop.yarn.api.protocolrecords.FinishApplicationMasterRequest;
import org.apache.hadoop.yarn.api.protocolrecords.GetNewApplicationRequest;
import org.apache.hadoop.yarn.api.protocolrecords.KillApplicationRequest;
import org.apache.hadoop.yarn.api.protocolrecords.RegisterApplicationMasterRequest;
import org.apache.hadoop.yarn.api.protocolrecords.SubmitApplicationRequest;
import org.apache.hadoop.yarn.api.records.ApplicationSubmissionContext;
import org.apache.hadoop.yarn.api.records.ContainerLaunchContext;
import org.apache.hadoop.yarn.api.records.ContainerState;
import org.apache.hadoop.yarn.api.records.ContainerStatus;
import org.apache.hadoop.yarn.api.records.FinalApplicationStatus;
import org.apache.hadoop.yarn.api.records.NodeId;
import org.apache.hadoop.yarn.api.records.NodeLabel;
import org.apache.hadoop.yarn.api.records.NodeState;
import org.apache.hadoop.yarn.api.records.Priority;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.api.records.ResourceRequest;
import org.apache.hadoop.yarn.api.records.ResourceUtilization;
import org.apache.hadoop.yarn.security.AMRMTokenIdentifier;
import org.apache.hadoop.yarn.server.api.protocolrecords.NodeHeartbeatRequest;
import org.apache.hadoop.yarn.server.api.protocolrecords.RegisterNodeManagerRequest;
import org.apache.hadoop.yarn.server.api.records.NodeHealthStatus;
import org.apache.hadoop.yarn.server.api.records.NodeStatus;
import org.apache.hadoop.yarn.server.resourcemanager.ResourceManager;
import org.apache.hadoop.yarn.server.resourcemanager.amlauncher.AMLauncherEvent;
import org.apache.hadoop.yarn.server.resourcemanager.amlauncher.AMLauncherEventType;
import org.apache.hadoop.yarn.server.resourcemanager.amlauncher.ApplicationMasterLauncher;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.RMApp;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.attempt.RMAppAttemptEvent;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.attempt.RMAppAttemptEventType;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.attempt.RMAppAttemptState;
import org.apache.hadoop.yarn.server.resourcemanager.rmnode.RMNodeEvent;
import org.apache.hadoop.yarn.server.resourcemanager.rmnode.RMNodeEventType;
import org.apache.hadoop.yarn.util.Records;
import org.apache.hadoop.yarn.util.YarnVersionInfo;

/**
 * A real ResourceManager, whose nodes, masters and clients are played by calls to its services.
 *
 * <p>The mini cluster will not do: in one JVM a NodeManager's web application displaces the
 * ResourceManager's.
 */
final class ScriptedCluster extends ResourceManager {
  private static final Resource NODE = Resource.newInstance(4096, 8);
  private static final Resource CONTAINER = Resource.newInstance(1024, 1);
  private static final int HEARTBEAT_MS = 50;

  /** The nodes that send heartbeats. */
  private final List<NodeId> nodes = new ArrayList<>();

  @Override
  protected ApplicationMasterLauncher createAMLauncher() {
    return new ApplicationMasterLauncher(rmContext) {
      @Override
      public void handle(AMLauncherEvent event) {
        if (event.getType() == AMLauncherEventType.LAUNCH) {
          var attempt = event.getAppAttempt().getAppAttemptId();
          var launched = new RMAppAttemptEvent(attempt, RMAppAttemptEventType.LAUNCHED);
          rmContext.getDispatcher().getEventHandler().handle(launched);
        }
      }
    };
  }

  NodeId addNode(String host) throws Exception {
    NetUtils.addStaticResolution(host, "localhost");
    var id = NodeId.newInstance(host, 8041);
    var version = YarnVersionInfo.getVersion();
    var request = RegisterNodeManagerRequest.newInstance(id, 8042, NODE, version, null, null);
    request.setNodeStatus(status(id, 0, List.of()));
    getResourceTrackerService().registerNodeManager(request);
    await(() -> scheduler.getNodeReport(id) != null);
    nodes.add(id);
    return id;
  }

  void label(NodeId node, String label) throws Exception {
    var labels = rmContext.getNodeLabelManager();
    labels.addToCluserNodeLabels(List.of(NodeLabel.newInstance(label)));
    labels.replaceLabelsOnNode(Map.of(node, Set.of(label)));
  }

  void decommission(NodeId id) throws Exception {
    var node = rmContext.getRMNodes().get(id);
    nodes.remove(id);
    var event = new RMNodeEvent(id, RMNodeEventType.DECOMMISSION);
    rmContext.getDispatcher().getEventHandler().handle(event);
    await(() -> node.getState() == NodeState.DECOMMISSIONED && scheduler.getNodeReport(id) == null);
  }

  RMApp submit(String name, String user, String queue, String type) throws Exception {
    var clients = getClientRMService();
    var id = clients.getNewApplication(GetNewApplicationRequest.newInstance()).getApplicationId();
    var context = Records.newRecord(ApplicationSubmissionContext.class);
    context.setApplicationId(id);
    context.setApplicationName(name);
    context.setApplicationType(type);
    context.setQueue(queue);
    context.setResource(CONTAINER);
    context.setAMContainerSpec(Records.newRecord(ContainerLaunchContext.class));
    PrivilegedExceptionAction<?> call =
        () -> clients.submitApplication(SubmitApplicationRequest.newInstance(context));
    UserGroupInformation.createRemoteUser(user).doAs(call);
    settle();
    return rmContext.getRMApps().get(id);
  }

  void kill(RMApp app) throws Exception {
    var request = KillApplicationRequest.newInstance(app.getApplicationId());
    getClientRMService().forceKillApplication(request);
    await(app::isAppInCompletedStates);
  }

  void register(RMApp app) throws Exception {
    await(() -> app.getCurrentAppAttempt().getAppAttemptState() == RMAppAttemptState.LAUNCHED);
    var request = RegisterApplicationMasterRequest.newInstance("node-1", 8043, "");
    asMaster(app, () -> masterService.registerApplicationMaster(request));
  }

  void ask(RMApp app, int containers) throws Exception {
    var priority = Priority.newInstance(20);
    var ask = ResourceRequest.newInstance(priority, ResourceRequest.ANY, CONTAINER, containers);
    var request = AllocateRequest.newInstance(0, 0, List.of(ask), List.of(), null);
    asMaster(app, () -> masterService.allocate(request));
  }

  void unregister(RMApp app) throws Exception {
    var status = FinalApplicationStatus.SUCCEEDED;
    var request = FinishApplicationMasterRequest.newInstance(status, "", "");
    asMaster(app, () -> masterService.finishApplicationMaster(request));
  }

  void exitMaster(RMApp app, int exitCode) throws Exception {
    var master = app.getCurrentAppAttempt().getMasterContainer();
    var exit = ContainerStatus.newInstance(master.getId(), ContainerState.COMPLETE, "", exitCode);
    heartbeat(master.getNodeId(), List.of(exit));
    settle();
  }

  /** Gives the ResourceManager's threads time, and the Fair scheduler two updates. */
  void settle() throws Exception {
    long end = System.currentTimeMillis() + 1500;
    await(() -> System.currentTimeMillis() > end);
  }

  private void asMaster(RMApp app, PrivilegedExceptionAction<?> call) throws Exception {
    var attempt = app.getCurrentAppAttempt().getAppAttemptId();
    var key = rmContext.getAMRMTokenSecretManager().getMasterKey().getMasterKey();
    var master = UserGroupInformation.createRemoteUser(attempt.toString());
    master.addTokenIdentifier(new AMRMTokenIdentifier(attempt, key.getKeyId()));
    master.doAs(call);
    settle();
  }

  private void await(BooleanSupplier condition) throws Exception {
    for (int waited = 0; !condition.getAsBoolean(); waited += HEARTBEAT_MS) {
      if (waited > 60_000) {
        throw new IllegalStateException("the ResourceManager has not got there in a minute");
      }
      for (var node : nodes) {
        heartbeat(node, List.of());
      }
      Thread.sleep(HEARTBEAT_MS);
    }
  }

  private void heartbeat(NodeId node, List<ContainerStatus> exits) throws Exception {
    int responseId = rmContext.getRMNodes().get(node).getLastNodeHeartBeatResponse().getResponseId();
    getResourceTrackerService()
        .nodeHeartbeat(
            NodeHeartbeatRequest.newInstance(
                status(node, responseId, exits),
                rmContext.getContainerTokenSecretManager().getCurrentKey(),
                rmContext.getNMTokenSecretManager().getCurrentKey(),
                null));
  }

  private static NodeStatus status(NodeId node, int responseId, List<ContainerStatus> exits) {
    var health = NodeHealthStatus.newInstance(true, "", System.currentTimeMillis());
    var idle = ResourceUtilization.newInstance(0, 0, 0);
    return NodeStatus.newInstance(node, responseId, exits, List.of(), health, idle, idle, null);
  }
}
