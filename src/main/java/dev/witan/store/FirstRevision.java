package dev.witan.store;

/**
 * Where the revision of a restored or forced cluster begins: at the clock, in microseconds. No
 * cluster makes a million revisions a second, so each stays behind the clock, and a later one from
 * the same data begins above all that an earlier one reached, without knowing of it.
 */
public final class FirstRevision {
  /** Some clients hold revisions in doubles. This leaves 10^15 of them below 2^53. */
  public static final long MAX = (1L << 53) - 1_000_000_000_000_000L;

  /**
   * All that can be done if the clock is behind the data: more than lost members will have made.
   */
  private static final long MARGIN = 1_000_000_000;

  private FirstRevision() {}

  /** Always above the data's own revision. */
  public static long of(long revision, long clockMicros) {
    return isClockBehind(revision, clockMicros) ? revision + MARGIN : Math.min(clockMicros, MAX);
  }

  public static boolean isClockBehind(long revision, long clockMicros) {
    return Math.min(clockMicros, MAX) <= revision;
  }
}
