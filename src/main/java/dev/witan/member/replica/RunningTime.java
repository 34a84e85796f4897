package dev.witan.member.replica;

import dev.witan.raft.Tuning;

/**
 * Tells a late event from a pause of the whole member, such as a long collection. Lateness is real
 * time, and counts in full. A pause counts for next to nothing, since the member could hear neither
 * a peer nor a lease's holder during it.
 *
 * @param longestGap between two events of a member that is only busy
 * @param pauseMillis what any longer gap counts for. It is not 0, so that timers always come due
 */
record RunningTime(long longestGap, long pauseMillis) {
  /** A busy machine makes a thread wait this long, however short the timeouts are set. */
  private static final long SCHEDULING_DELAY_MILLIS = 250;

  /** No single gap can make a peer overdue, and after a pause a leader's heartbeat is due. */
  static RunningTime forRaft(Tuning tuning) {
    return new RunningTime(tuning.electionMillis() / 2, tuning.heartbeatMillis());
  }

  /** For leases and stalls, which last a second or more at any setting. */
  static RunningTime forLongTimers(Tuning tuning) {
    return new RunningTime(
        Math.max(tuning.electionMillis() / 2, SCHEDULING_DELAY_MILLIS), tuning.tickMillis());
  }

  long of(long gapMillis) {
    return gapMillis <= longestGap ? gapMillis : pauseMillis;
  }
}
