package dev.witan.member;

import java.util.OptionalLong;

/** Decides when the journal has grown enough to be worth replacing by a snapshot. */
final class SnapshotSchedule {
  /** Below this a replay is brief, however small the state. */
  static final long MIN_LOG_BYTES = 64 << 20;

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
    boolean due =
        logBytes > Math.max(stateBytes, MIN_LOG_BYTES)
            || index - coveredIndex >= everyEntries.orElse(Long.MAX_VALUE);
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
