package dev.witan.store.index;

import com.google.common.primitives.Longs;

/**
 * Running totals of a store's keys.
 *
 * @param bytes as the quota counts them
 * @param heap what the index takes
 * @param liveHeap what it would take without history, and with room for tombstones
 * @param keys those in the tree, live or not
 * @param edits how often the tree has been changed
 * @param freedHeap what compactions have taken out of the index so far
 * @param rowsHeap what entities' unflushed rows take
 * @param rowsTurnover what of that has been let go so far
 */
public record KeyTotals(
    long bytes,
    long liveBytes,
    long heap,
    long liveHeap,
    long keys,
    long versions,
    long edits,
    long freedHeap,
    long lastValueId,
    long rowsHeap,
    long rowsTurnover) {
  /** An edit copies a leaf with its keys and hints. The nodes above are copied far less often. */
  private static final int COPIED_PER_EDIT = 1100;

  private static final int HISTORY_BYTES = 30;

  /**
   * The most that a view of this moment keeps alive beside a later one: compacted versions, nodes
   * and histories that were replaced, and later versions in the arrays that it shares.
   */
  public long heldBeside(KeyTotals later) {
    long moreEdits = Math.max(0, later.edits - edits);
    long earlierVersions = versions - keys;
    long own =
        Math.max(0, later.freedHeap - freedHeap)
            + Math.min(IndexWeights.TREE_SLOT * keys, COPIED_PER_EDIT * moreEdits)
            + HISTORY_BYTES * Math.min(earlierVersions, moreEdits);
    // An array has room for a quarter more.
    return Math.min(own, heap)
        + IndexWeights.PUT * Math.min(earlierVersions / 4, moreEdits)
        + Longs.constrainToRange(later.rowsTurnover - rowsTurnover, 0, rowsHeap);
  }
}
