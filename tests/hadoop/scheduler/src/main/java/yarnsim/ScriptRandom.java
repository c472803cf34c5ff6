package yarnsim;

import java.util.Random;

/** Stands in for the generator that chooses the first node of an asynchronous pass. The time chooses, as in yarnsim. */
public final class ScriptRandom extends Random {
  private static final long GOLDEN_RATIO = 0x9E3779B97F4A7C15L;

  public ScriptRandom(long seed) {}

  @Override
  public int nextInt(int bound) {
    return (int) (((ScriptClock.now() - ScriptClock.START) * GOLDEN_RATIO >>> 32) % bound);
  }
}
