package yarnsim;

import java.util.Timer;
import java.util.TimerTask;

/** Runs one-off tasks on the script's clock. Periodic ones only roll keys and tidy caches, and never run. */
public class ScriptTimer extends Timer {
  public ScriptTimer() {
    super(true);
    cancel();
  }

  public ScriptTimer(boolean daemon) {
    this();
  }

  public ScriptTimer(String name) {
    this();
  }

  public ScriptTimer(String name, boolean daemon) {
    this();
  }

  @Override
  public void schedule(TimerTask task, long delay) {
    ScriptClock.after(delay, task);
  }

  @Override
  public void schedule(TimerTask task, long delay, long period) {}

  @Override
  public void scheduleAtFixedRate(TimerTask task, long delay, long period) {}
}
