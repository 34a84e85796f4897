package dev.witan.raft;

import java.util.random.RandomGenerator;

/** Decides when a member without word from a leader stands for election. */
final class ElectionTimer {
  private final Tuning tuning;
  private final RandomGenerator random;

  /** The shortest next wait. Below the election timeout only while there is cause for haste. */
  private long floor;

  private long deadline;
  private long leaderHeardAt;

  ElectionTimer(Tuning tuning, RandomGenerator random) {
    this.tuning = tuning;
    this.random = random;
    heardLeader(0);
  }

  long leaderHeardAt() {
    return leaderHeardAt;
  }

  void heardLeader(long now) {
    leaderHeardAt = now;
    floor = tuning.electionMillis();
    restart(now);
  }

  /** There is good reason to think that nobody leads, so the full wait would be wasted. */
  void hurry(long now) {
    floor = Math.max(1, tuning.heartbeatMillis() / 4);
    deadline = Math.min(deadline, now + random.nextLong(2 * floor));
  }

  void restart(long now) {
    deadline = now + floor + random.nextLong(floor);
  }

  /** Hurried attempts slow down, so that they leave time for a slow disk or link to answer. */
  boolean fires(long now) {
    if (now < deadline) return false;
    floor = Math.min(floor * 3 / 2 + 1, tuning.electionMillis());
    restart(now);
    return true;
  }
}
