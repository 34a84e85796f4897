package dev.witan.member;

import java.util.OptionalLong;

/** Decides when the journal has grown enough to be worth replacing by a snapshot. */
final class SnapshotSchedule {
  /** Below this a replay is brief, however small the state. */
  static final long MIN_LOG_BYTES = 64 << 20;

  /** Below this a snapshot is brief, however little was written since the last. */
  private static final long SMALL_STATE_BYTES = 4 << 20;

  private static final int MAX_STATE_PER_LOG_BYTE = 4;

  private final OptionalLong everyEntries;
  private long coveredIndex;
  private long logBytes;
  private boolean saving;

  SnapshotSchedule(OptionalLong everyEntries, long coveredIndex) {
    this.everyEntries = everyEntries;
    this.coveredIndex = coveredIndex;
  }

  void logGrew(long bytes) {
    logBytes += bytes;
  }

  /** Only a snapshot of our own releases the journal, so what it holds still counts. */
  void restored(long index) {
    coveredIndex = index;
  }

  /** If true, a snapshot of this state is to be saved, and {@link #saved} called after. */
  boolean begin(long index, long stateBytes) {
    // etcd's snapshots hold no keys, so the counts that are set for it come round in seconds. Ours
    // hold them all.
    boolean affordable =
        stateBytes <= Math.max(SMALL_STATE_BYTES, MAX_STATE_PER_LOG_BYTE * logBytes);
    boolean due =
        logBytes > Math.max(stateBytes, MIN_LOG_BYTES)
            || (affordable && index - coveredIndex >= everyEntries.orElse(Long.MAX_VALUE));
    if (saving || index <= coveredIndex || !due) return false;
    saving = true;
    coveredIndex = index;
    logBytes = 0;
    return true;
  }

  void saved() {
    saving = false;
  }
}
