package dev.witan.member.upkeep;

import java.util.ArrayDeque;
import java.util.Deque;
import java.util.OptionalLong;

/** Decides when the journal is worth replacing by a snapshot, and how much of it may then go. */
public final class SnapshotSchedule {
  /** Below these a replay is brief, however small the index. */
  static final long MIN_LOG_BYTES = 64 << 20;

  static final long MIN_ENTRIES = 200_000;

  /** Replaying an entry takes about as long as saving this much of the index. */
  private static final int INDEX_BYTES_PER_ENTRY = 256;

  /** Below this a snapshot is brief, however little was written since the last. */
  private static final long SMALL_INDEX_BYTES = 4 << 20;

  private static final int MAX_INDEX_PER_LOG_BYTE = 4;
  private static final long MIN_HELD_BYTES = 256 << 20;

  /** A snapshot of this run, and how much had been logged by then. */
  private record Mark(long index, long loggedBytes) {}

  private final OptionalLong everyEntries;
  private final Deque<Mark> unreleased = new ArrayDeque<>();
  private long coveredIndex;
  private long loggedBytes;
  private long loggedAtBegin;
  private long savedIndex;
  private long heldForNobodyThrough;
  private boolean saving;
  private boolean wanted;

  public SnapshotSchedule(OptionalLong everyEntries, long coveredIndex) {
    this.everyEntries = everyEntries;
    this.coveredIndex = coveredIndex;
  }

  public void logGrew(long bytes) {
    loggedBytes += bytes;
  }

  /** Only a snapshot of our own releases the journal, so what it holds still counts. */
  public void restored(long index) {
    coveredIndex = index;
  }

  /** Makes one due, even with nothing new in the log, unless one is under way. */
  public void want() {
    wanted = !saving;
  }

  /** If true, a snapshot of this state is to be saved, and {@link #ended} called after. */
  public boolean begin(long index, long indexBytes) {
    long logBytes = loggedBytes - loggedAtBegin;
    long entries = index - coveredIndex;
    // etcd's snapshots hold no keys, so the counts that are set for it come round in seconds. Ours
    // hold the index.
    boolean affordable =
        indexBytes <= Math.max(SMALL_INDEX_BYTES, MAX_INDEX_PER_LOG_BYTE * logBytes);
    boolean due =
        logBytes > Math.max(indexBytes, MIN_LOG_BYTES)
            || entries > Math.max(indexBytes / INDEX_BYTES_PER_ENTRY, MIN_ENTRIES)
            || (affordable && entries >= everyEntries.orElse(Long.MAX_VALUE));
    if (saving || entries < 0 || !(wanted || (due && entries > 0))) return false;
    saving = true;
    wanted = false;
    coveredIndex = index;
    loggedAtBegin = loggedBytes;
    return true;
  }

  public void ended(long index, boolean saved) {
    saving = false;
    wanted = !saved;
    if (!saved) return;
    savedIndex = index;
    unreleased.add(new Mark(index, loggedAtBegin));
  }

  /**
   * The last entry that the journal may forget. It keeps what a follower still needs, such as all
   * that was written while it took a large snapshot, until sending it another is the cheaper way.
   */
  public long releasable(long firstNeeded, long storeBytes) {
    long maxHeld = Math.max(MIN_HELD_BYTES, storeBytes / 2);
    while (!unreleased.isEmpty()
        && (unreleased.element().index() < firstNeeded
            || loggedBytes - unreleased.element().loggedBytes() > maxHeld))
      heldForNobodyThrough = unreleased.remove().index();
    return Math.min(savedIndex, Math.max(heldForNobodyThrough, firstNeeded - 1));
  }
}
