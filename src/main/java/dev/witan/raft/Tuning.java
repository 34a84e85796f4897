package dev.witan.raft;

import com.google.common.primitives.Longs;

/**
 * Times and bounds.
 *
 * @param batchBytes what one message, write or applied batch holds, unless a single entry is larger
 * @param windowBytes what may be on its way to one follower, unacknowledged
 * @param backlogBytes what may wait in the log to be written or applied before more is turned away
 */
public record Tuning(
    long heartbeatMillis,
    long electionMillis,
    long batchBytes,
    long windowBytes,
    long backlogBytes) {
  public static Tuning of(long heartbeatMillis, long electionMillis, long backlogBytes) {
    return new Tuning(heartbeatMillis, electionMillis, 1 << 20, 4 << 20, backlogBytes);
  }

  /** How often a host looks at the timers, which is as late as one fires on an idle machine. */
  public long tickMillis() {
    return Longs.constrainToRange(heartbeatMillis / 2, 1, 25);
  }
}
