package dev.witan.member.replica;

import com.google.common.primitives.Longs;
import dev.witan.raft.Tuning;

/** Times how long committed entries have waited for an applier that finishes none. */
final class StallDetector {
  /** A large transaction or a cold start may take a good part of this. */
  private static final long MIN_THRESHOLD_MILLIS = 1000;

  private static final long MAX_THRESHOLD_MILLIS = 5000;

  private final long threshold;
  private long waited;

  StallDetector(Tuning tuning) {
    threshold =
        Longs.constrainToRange(
            2 * tuning.electionMillis(), MIN_THRESHOLD_MILLIS, MAX_THRESHOLD_MILLIS);
  }

  void entriesWaited(long millis) {
    waited += millis;
  }

  void progressed() {
    waited = 0;
  }

  /** 0 unless the wait is long enough to be a stall. */
  long stalledMillis() {
    return waited < threshold ? 0 : waited;
  }
}
