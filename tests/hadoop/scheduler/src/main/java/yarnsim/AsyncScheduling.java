package yarnsim;

import static org.apache.commons.lang3.reflect.FieldUtils.getField;
import static org.apache.commons.lang3.reflect.FieldUtils.readField;
import static org.apache.commons.lang3.reflect.FieldUtils.writeField;

import java.lang.reflect.InvocationTargetException;
import java.util.concurrent.LinkedBlockingQueue;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CapacityScheduler;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.common.ResourceCommitRequest;

/**
 * Runs Capacity's own scheduling pass on the script's clock. Of the ways in which its threads can interleave, this is
 * the one in which each proposal is committed before the next is made.
 */
final class AsyncScheduling {
  static void startIfEnabled(CapacityScheduler scheduler) throws ReflectiveOperationException {
    // Hadoop 3.3 keeps these fields in the scheduler itself.
    boolean isApart = getField(CapacityScheduler.class, "asyncSchedulingConf", true) != null;
    Object threads = isApart ? readField(scheduler, "asyncSchedulingConf", true) : scheduler;
    if (!(boolean) readField(threads, "scheduleAsynchronously", true)) {
      return;
    }
    // A script's nodes may be silent for long, and 3.3 has no setting that keeps them from being skipped.
    writeField(scheduler, "nmHeartbeatInterval", 10_000_000L, true);
    long interval = (long) readField(threads, "asyncScheduleInterval", true);
    // The pass would sleep for this long.
    writeField(threads, "asyncScheduleInterval", 0L, true);
    var committingAtOnce =
        new LinkedBlockingQueue<ResourceCommitRequest<?, ?>>() {
          @Override
          public boolean add(ResourceCommitRequest<?, ?> proposal) {
            return scheduler.tryCommit(scheduler.getClusterResource(), proposal, true);
          }
        };
    writeField(readField(threads, "resourceCommitterService", true), "backlogs", committingAtOnce, true);

    var pass = CapacityScheduler.class.getDeclaredMethod("schedule", CapacityScheduler.class);
    pass.setAccessible(true);
    ScriptClock.every(
        interval,
        () -> {
          try {
            pass.invoke(null, scheduler);
          } catch (IllegalAccessException | InvocationTargetException problem) {
            throw new IllegalStateException(problem);
          }
        });
  }
}
