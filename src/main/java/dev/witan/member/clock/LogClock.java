package dev.witan.member.clock;

import com.google.common.primitives.Longs;
import java.util.function.LongSupplier;

/**
 * What the log's time is now. It runs by this member's monotonic clock from the last time in the
 * log. A leader also moves it towards its wall clock, but slowly, so one wrong clock cannot fire
 * every timer.
 */
final class LogClock {
  /** It runs fast or slow by at most one part in so many. */
  private static final int CORRECTION_DIVISOR = 10;

  /** The most that is made up at once for the time in which the whole cluster was down. */
  static final long MAX_STEP_MILLIS = 60_000;

  /** 0 until the log has a time. */
  private long millis;

  private long logged;
  private long uncorrected;
  private boolean mayStep = true;

  long millis() {
    return millis;
  }

  /** Takes the time of what has been applied. A leader's own has moved on since it wrote that. */
  void applied(long loggedMillis, boolean leads) {
    if (loggedMillis == logged) return;
    logged = loggedMillis;
    millis = leads && loggedMillis != 0 ? Math.max(millis, loggedMillis) : loggedMillis;
  }

  void follow(long elapsed, boolean hasLeader) {
    if (millis != 0) millis += elapsed;
    mayStep &= !hasLeader;
  }

  /** {@code latestStamp} may be on an entry that is yet to be applied. */
  void elected(long latestStamp, long wallMillis) {
    millis = Math.max(millis, latestStamp);
    if (mayStep && millis != 0)
      millis += Longs.constrainToRange(wallMillis - millis, 0, MAX_STEP_MILLIS);
    mayStep = false;
  }

  void lead(long elapsed, LongSupplier wallMillis) {
    if (millis == 0 || elapsed == 0) return;
    millis += elapsed;
    uncorrected += elapsed;
    long most = uncorrected / CORRECTION_DIVISOR;
    uncorrected %= CORRECTION_DIVISOR;
    millis += Longs.constrainToRange(wallMillis.getAsLong() - millis, -most, most);
  }
}
