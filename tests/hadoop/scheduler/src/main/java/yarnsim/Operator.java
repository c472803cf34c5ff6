package yarnsim;

import static org.apache.commons.lang3.reflect.FieldUtils.readField;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.yarn.api.records.ApplicationId;
import org.apache.hadoop.yarn.api.records.NodeState;
import org.apache.hadoop.yarn.api.records.Priority;
import org.apache.hadoop.yarn.exceptions.YarnException;
import org.apache.hadoop.yarn.server.resourcemanager.RMAppManager;
import org.apache.hadoop.yarn.server.resourcemanager.RMContext;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.RMApp;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.RMAppState;
import org.apache.hadoop.yarn.server.resourcemanager.rmnode.RMNode;
import org.apache.hadoop.yarn.server.resourcemanager.rmnode.RMNodeDecommissioningEvent;
import org.apache.hadoop.yarn.server.resourcemanager.rmnode.RMNodeEvent;
import org.apache.hadoop.yarn.server.resourcemanager.rmnode.RMNodeEventType;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CapacityScheduler;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.common.fica.FiCaSchedulerApp;

/** What an administrator does to a running ResourceManager. No ACL is checked. */
final class Operator {
  private static final Set<RMAppState> ACTIVE = Set.of(RMAppState.ACCEPTED, RMAppState.RUNNING);
  /** A node with an application that never ends stays DECOMMISSIONING until the script says otherwise. */
  private static final ApplicationId ENDLESS = ApplicationId.newInstance(0, 0);

  private final SteppedResourceManager rm;
  private final RMContext context;
  private final RMAppManager applications;
  private final Path folder;

  Operator(SteppedResourceManager rm, Path folder) throws IllegalAccessException {
    this.rm = rm;
    this.context = rm.getRMContext();
    this.applications = (RMAppManager) readField(rm, "rmAppManager", true);
    this.folder = folder;
  }

  /** `file` is the name of a configuration file, a dot and a number. It takes that file's place. */
  void refresh(String file) throws IOException, YarnException {
    Files.writeString(folder.resolve(file.substring(0, file.lastIndexOf('.'))), Files.readString(folder.resolve(file)));
    try {
      context.getScheduler().reinitialize(rm.getConfig(), context);
    } catch (IOException refusal) {
      throw new YarnException(refusal);
    }
  }

  void move(ApplicationId id, String queue) throws YarnException {
    requireActive(id);
    applications.moveApplicationAcrossQueue(id, queue);
  }

  void updatePriority(ApplicationId id, int priority) throws YarnException {
    var owner = UserGroupInformation.createRemoteUser(requireActive(id).getUser());
    applications.updateApplicationPriority(owner, id, Priority.newInstance(priority));
  }

  /** Whether `max-parallel-apps` holds it back. A new priority would let it past that limit, and count it twice. */
  boolean isHeld(ApplicationId id) {
    return capacityAttempt(id).filter(attempt -> !attempt.isRunnable()).isPresent();
  }

  /** Whether Capacity has it in that queue already. A move there would lose count of what its user holds. */
  boolean isIn(ApplicationId id, String queue) {
    return context.getScheduler() instanceof CapacityScheduler scheduler
        && capacityAttempt(id).filter(attempt -> attempt.getQueue() == scheduler.getQueue(queue)).isPresent();
  }

  private Optional<FiCaSchedulerApp> capacityAttempt(ApplicationId id) {
    var app = Optional.ofNullable(context.getRMApps().get(id)).filter(found -> ACTIVE.contains(found.getState()));
    return context.getScheduler() instanceof CapacityScheduler scheduler
        ? app.map(found -> scheduler.getApplicationAttempt(found.getCurrentAppAttempt().getAppAttemptId()))
        : Optional.empty();
  }

  @SuppressWarnings("unchecked")
  void drain(String host) throws IllegalAccessException {
    RMNode node = context.getRMNodes().get(Words.node(host));
    if (node != null) {
      ((List<ApplicationId>) readField(node, "runningApplications", true)).add(ENDLESS);
      rm.post(new RMNodeDecommissioningEvent(node.getNodeID(), -1));
    }
  }

  void recommission(String host) {
    RMNode node = context.getRMNodes().get(Words.node(host));
    if (node != null && node.getState() == NodeState.DECOMMISSIONING) {
      rm.post(new RMNodeEvent(node.getNodeID(), RMNodeEventType.RECOMMISSION));
    }
  }

  private RMApp requireActive(ApplicationId id) throws YarnException {
    RMApp app = context.getRMApps().get(id);
    if (app == null || !ACTIVE.contains(app.getState())) {
      throw new YarnException();
    }
    return app;
  }
}
