package yarnsim;

import java.util.Comparator;
import java.util.PriorityQueue;

/** The only time that Hadoop sees. It moves when a script says so. */
public final class ScriptClock {
  /** When the ResourceManager starts, in Unix milliseconds. */
  static final long START = 1_700_000_000_000L;

  private record Alarm(long due, long period, long serial, Runnable task) {}

  /** Within a millisecond, one-off tasks run before periodic ones. */
  private static final PriorityQueue<Alarm> ALARMS =
      new PriorityQueue<>(
          Comparator.comparingLong(Alarm::due).thenComparingLong(Alarm::period).thenComparingLong(Alarm::serial));

  private static long now = START;
  private static long serial;

  public static long now() {
    return now;
  }

  static void reset() {
    now = START;
    ALARMS.clear();
  }

  static void after(long delay, Runnable task) {
    ALARMS.add(new Alarm(now + delay, 0, serial++, task));
  }

  /** Runs the task every period from now on, and drops its earlier rhythm if it had one. */
  static void every(long period, Runnable task) {
    ALARMS.removeIf(alarm -> alarm.task == task);
    ALARMS.add(new Alarm(now + period, period, serial++, task));
  }

  /** Runs what is due up to and including the given time since the start. */
  static void advance(long elapsed, Runnable afterEach) {
    while (!ALARMS.isEmpty() && ALARMS.peek().due <= START + elapsed) {
      Alarm alarm = ALARMS.poll();
      now = alarm.due;
      alarm.task.run();
      afterEach.run();
      if (alarm.period > 0) {
        every(alarm.period, alarm.task);
      }
    }
    now = START + elapsed;
  }
}
