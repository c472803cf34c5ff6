package yarnsim;

import java.lang.reflect.Field;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import org.apache.commons.lang3.reflect.FieldUtils;
import org.apache.commons.lang3.reflect.MethodUtils;
import org.apache.hadoop.yarn.api.records.ApplicationAttemptId;
import org.apache.hadoop.yarn.api.records.ApplicationId;
import org.apache.hadoop.yarn.api.records.Container;
import org.apache.hadoop.yarn.api.records.ContainerId;
import org.apache.hadoop.yarn.server.resourcemanager.RMContext;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.RMApp;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.RMAppState;
import org.apache.hadoop.yarn.server.resourcemanager.rmcontainer.RMContainer;
import org.apache.hadoop.yarn.server.resourcemanager.rmcontainer.RMContainerState;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.AbstractYarnScheduler;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.SchedulerApplicationAttempt;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.SchedulerNode;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CSQueue;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.fair.FSAppAttempt;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.fair.FSLeafQueue;

/** Says what each step changed. Apart from a watched headroom, it reads nothing that Hadoop computes lazily. */
final class Observer {
  private static final Field RUNNABLE = FieldUtils.getDeclaredField(FSLeafQueue.class, "runnableApps", true);

  private final RMContext context;
  private final AbstractYarnScheduler<?, ?> scheduler;
  private final boolean watchHeadroom;

  private final List<String> grants = new ArrayList<>();
  private final Set<ContainerId> warned = new TreeSet<>();
  private final Map<ContainerId, Integer> ended = new TreeMap<>();
  /** The last thing said of each node that holds a reservation, and of each application that has not ended. */
  private final Map<String, String> reservations = new TreeMap<>();
  private final Map<ApplicationId, String> apps = new TreeMap<>();
  private final Map<ApplicationId, String> headrooms = new HashMap<>();
  private boolean masterEnded;

  Observer(RMContext context, boolean watchHeadroom) {
    this.context = context;
    this.scheduler = (AbstractYarnScheduler<?, ?>) context.getScheduler();
    this.watchHeadroom = watchHeadroom;
  }

  void submitted(ApplicationId app) {
    apps.put(app, "");
  }

  void granted(RMContainer granted) {
    Container container = granted.getContainer();
    String host = container.getNodeId().getHost();
    String key = container.getPriority() + ":" + container.getAllocationRequestId();
    grants.add(String.join(" ", "grant", Words.of(container.getId()), host, Words.of(container.getResource()), key));
  }

  void warned(ContainerId id) {
    warned.add(id);
  }

  void ended(RMContainer container) {
    masterEnded |= container.isAMContainer();
    // A reservation that is dropped ends here too, and shows as a change of its node.
    if (container.getState() != RMContainerState.RESERVED) {
      ended.put(container.getContainerId(), container.getContainerExitStatus());
    }
  }

  /** Only a node that has just been offered, at its heartbeat or in a pass, can gain a reservation. */
  void visited(String host) {
    reservations.putIfAbsent(host, "-");
  }

  /** Returns the applications that have ended. */
  List<ApplicationId> report(String call, List<String> facts) throws ReflectiveOperationException {
    // Thousands of applications are too many to look at after every heartbeat.
    boolean routine = (call.equals("heartbeat") || call.equals("allocate")) && !masterEnded;
    boolean appsMayHaveChanged = !routine || apps.size() < 100;
    masterEnded = false;
    facts.addAll(grants);
    grants.clear();
    warned.forEach(id -> facts.add("warned " + Words.of(id)));
    warned.clear();
    ended.forEach((id, exit) -> facts.add("end " + Words.of(id) + ":" + exit));
    ended.clear();
    for (var entry : reservations.entrySet()) {
      String now = reservation(entry.getKey());
      if (!now.equals(entry.setValue(now))) {
        facts.add("reservation " + entry.getKey() + " " + now);
      }
    }
    reservations.values().removeIf("-"::equals);
    List<ApplicationId> endedApps = appsMayHaveChanged ? reportApps(facts) : List.of();
    if (watchHeadroom) {
      apps.keySet().forEach(app -> reportHeadroom(context.getRMApps().get(app), facts));
    }
    return endedApps;
  }

  private List<ApplicationId> reportApps(List<String> facts) throws ReflectiveOperationException {
    for (var entry : apps.entrySet()) {
      String now = state(context.getRMApps().get(entry.getKey()));
      if (!now.equals(entry.setValue(now))) {
        facts.add("app " + entry.getKey().getId() + " " + now);
      }
    }
    var endedApps = apps.keySet().stream().filter(app -> apps.get(app).equals("ended")).toList();
    endedApps.forEach(apps::remove);
    return endedApps;
  }

  private String reservation(String host) {
    SchedulerNode node = scheduler.getSchedulerNode(Words.node(host));
    RMContainer held = node == null ? null : node.getReservedContainer();
    return held == null ? "-" : Words.of(held.getContainerId()) + " " + Words.of(held.getReservedResource());
  }

  /** An application is pending until the scheduler's limits let it run. */
  private String state(RMApp app) throws ReflectiveOperationException {
    if (app.isAppInCompletedStates() && app.getState() != RMAppState.FINISHING) {
      return "ended";
    }
    ApplicationAttemptId id = app.getCurrentAppAttempt().getAppAttemptId();
    SchedulerApplicationAttempt attempt = scheduler.getApplicationAttempt(id);
    boolean active = true;
    if (attempt instanceof FSAppAttempt fair) {
      active = ((List<?>) RUNNABLE.get(fair.getQueue())).contains(fair);
    } else if (attempt.getQueue() instanceof CSQueue leaf) {
      // The class that has this method differs between releases.
      var running = (Collection<?>) MethodUtils.invokeMethod(leaf, "getApplications");
      active = running.stream().anyMatch(other -> other == attempt);
    }
    return (active ? "active" : "pending") + " attempt " + id.getAttemptId();
  }

  private void reportHeadroom(RMApp app, List<String> facts) {
    if (app.getState() == RMAppState.RUNNING || app.getState() == RMAppState.FINISHING) {
      ApplicationAttemptId attempt = app.getCurrentAppAttempt().getAppAttemptId();
      String now = Words.of(scheduler.getApplicationAttempt(attempt).getHeadroom());
      if (!now.equals(headrooms.put(app.getApplicationId(), now))) {
        facts.add("room " + app.getApplicationId().getId() + " " + now);
      }
    }
  }
}
