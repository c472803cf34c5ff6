package yarnsim;

import static org.apache.commons.lang3.reflect.FieldUtils.readField;
import static org.apache.commons.lang3.reflect.FieldUtils.writeField;

import java.util.List;
import java.util.Map;
import java.util.TimerTask;
import java.util.concurrent.PriorityBlockingQueue;
import java.util.function.Consumer;
import org.apache.hadoop.yarn.server.resourcemanager.RMContext;
import org.apache.hadoop.yarn.server.resourcemanager.monitor.SchedulingEditPolicy;
import org.apache.hadoop.yarn.server.resourcemanager.monitor.SchedulingMonitor;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.monitor.RMAppLifetimeMonitor;
import org.apache.hadoop.yarn.server.resourcemanager.rmcontainer.RMContainer;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.AbstractYarnScheduler;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CapacityScheduler;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.fair.FairScheduler;
import org.apache.hadoop.yarn.util.AbstractLivelinessMonitor;
import org.slf4j.LoggerFactory;

/** Does on the script's clock what Hadoop leaves to threads: Fair's update and preemption, and the monitors. */
final class Background {
  /** Null under other schedulers. */
  private Runnable fairUpdate;
  private long updateInterval;
  /** Null without multi-node placement. */
  private NodeSorting sorting;

  Background(RMContext context, Consumer<RMContainer> warned) throws Exception {
    var scheduler = (AbstractYarnScheduler<?, ?>) context.getScheduler();
    scanLifetimes(context.getRMAppLifetimeMonitor());
    if (scheduler instanceof FairScheduler fair) {
      Runnable preemption = preemptionPass(fair, warned);
      fairUpdate =
          () -> {
            fair.update();
            preemption.run();
          };
      updateInterval = (long) readField(fair, "updateInterval", true);
      ScriptClock.every(updateInterval, fairUpdate);
    }
    if (scheduler instanceof CapacityScheduler capacity) {
      AsyncScheduling.startIfEnabled(capacity);
      sorting = capacity.isMultiNodePlacementEnabled() ? new NodeSorting(context) : null;
    }
    var monitors = (Map<?, ?>) readField(scheduler.getSchedulingMonitorManager(), "runningSchedulingMonitors", true);
    for (Object monitor : monitors.values()) {
      SchedulingEditPolicy policy = ((SchedulingMonitor) monitor).getSchedulingEditPolicy();
      ScriptClock.every(policy.getMonitoringInterval(), () -> round(policy));
    }
  }

  /** The monitor's own loop, which an interval of -1 ends after one scan. It goes before other periodic work. */
  private static void scanLifetimes(RMAppLifetimeMonitor monitor) throws ReflectiveOperationException {
    long interval = (long) readField(monitor, "monitorInterval", true);
    writeField(monitor, "monitorInterval", -1L, true);
    var constructor = Class.forName(AbstractLivelinessMonitor.class.getName() + "$PingChecker")
        .getDeclaredConstructor(AbstractLivelinessMonitor.class);
    constructor.setAccessible(true);
    Runnable checker = (Runnable) constructor.newInstance(monitor);
    ScriptClock.after(interval, new Runnable() {
      @Override
      public void run() {
        try {
          checker.run();
        } catch (IllegalArgumentException cannotSleep) {
          ScriptClock.after(interval, this);
        }
      }
    });
  }

  /** Whether one node's heartbeat can lead to a container on any node. */
  boolean offersEveryNode() {
    return sorting != null;
  }

  /**
   * A node that joins or leaves wakes Fair's update thread. A reload is taken to come just before an update, and any of
   * these just before a sort of the nodes.
   */
  void nodesChanged() {
    if (sorting != null) {
      sorting.sort();
    }
    if (fairUpdate != null) {
      fairUpdate.run();
      ScriptClock.every(updateInterval, fairUpdate);
    }
  }

  /** Hadoop's monitor logs a round that throws, and goes on to the next. */
  private static void round(SchedulingEditPolicy policy) {
    try {
      policy.editSchedule();
    } catch (RuntimeException lost) {
      LoggerFactory.getLogger(SchedulingMonitor.class).error("The round is lost", lost);
    }
  }

  /** The preemption thread's own loop, made to return when it would wait for another starved application. */
  private static Runnable preemptionPass(FairScheduler fair, Consumer<RMContainer> warned)
      throws ReflectiveOperationException {
    Thread thread = (Thread) readField(fair, "preemptionThread", true);
    if (thread == null) {
      return () -> {};
    }
    Object starved = readField(fair.getContext(), "starvedApps", true);
    @SuppressWarnings("unchecked")
    var blocking = (PriorityBlockingQueue<Object>) readField(starved, "appsToProcess", true);
    var impatient =
        new PriorityBlockingQueue<Object>(10, blocking.comparator()) {
          @Override
          public Object take() throws InterruptedException {
            if (isEmpty()) {
              throw new InterruptedException();
            }
            return poll();
          }
        };
    writeField(starved, "appsToProcess", impatient, true);
    var timer =
        new ScriptTimer() {
          @Override
          public void schedule(TimerTask kill, long delay) {
            try {
              ((List<?>) readField(kill, "containers", true)).forEach(victim -> warned.accept((RMContainer) victim));
            } catch (IllegalAccessException problem) {
              throw new AssertionError(problem);
            }
            super.schedule(kill, delay);
          }
        };
    writeField(thread, "preemptionTimer", timer, true);
    return thread::run;
  }
}
