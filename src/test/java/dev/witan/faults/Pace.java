package dev.witan.faults;

import static org.awaitility.Awaitility.await;

import java.time.Duration;
import org.awaitility.core.ConditionFactory;

/** How a run spends time. */
final class Pace {
  /** Only ever used up by a run that fails. */
  private static final Duration PATIENCE = Duration.ofMinutes(2);

  private Pace() {}

  /** How long a fault lasts, or a client thinks. No verdict depends on it. */
  static void pause(long millis) {
    try {
      Thread.sleep(millis);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new AssertionError("The run was abandoned", e);
    }
  }

  static ConditionFactory eventually(String what) {
    return await(what)
        .atMost(PATIENCE)
        .pollDelay(Duration.ZERO)
        .pollInterval(Duration.ofMillis(50))
        .pollInSameThread()
        .dontCatchUncaughtExceptions();
  }
}
