package dev.witan.store.index;

import com.google.common.collect.Iterables;
import dev.witan.wire.etcd.RequestOp;
import dev.witan.wire.etcd.TxnRequest;
import dev.witan.wire.store.Command;
import java.util.List;
import java.util.function.Predicate;

/** What the index takes of the heap, by the layout of its objects with compressed references. */
public final class IndexWeights {
  /** With its place in the change log, as for a tombstone. */
  public static final int PUT = 68;

  static final int TOMBSTONE = 28;

  /** A key's place in the tree: a reference, a hint, and its part of the nodes. */
  public static final int TREE_SLOT = 21;

  private static final int HISTORY_OF_TWO = 24;
  private static final int ARRAY_HEADER = 16;

  /** Kept free for each live key, since one call may delete them all. */
  public static final int DELETION = TOMBSTONE + HISTORY_OF_TWO;

  /** A path from the root, which a write copies if a view has it. */
  private static final int VIEW = 2048;

  private IndexWeights() {}

  /** What the views take that a transaction's answer keeps of the states between its writes. */
  public static long ofViewsWithin(TxnRequest txn) {
    return VIEW * Math.max(0, viewsWithin(txn) - 1L);
  }

  /** The most that a command adds, which for many small puts is far more than its size. */
  public static long growthOf(Command command) {
    if (command.hasPut()) return ofLiveKey(command.getPut().getKey().size());
    return command.hasTxn() ? growthOf(command.getTxn()) + ofViewsWithin(command.getTxn()) : 0;
  }

  public static int of(Version version) {
    return version.isTombstone() ? TOMBSTONE : PUT;
  }

  public static long ofKey(int length) {
    return TREE_SLOT + ((ARRAY_HEADER + length + 7L) & -8);
  }

  /** Without history. */
  public static long ofLiveKey(int length) {
    return ofKey(length) + PUT + DELETION;
  }

  /** What holds a key's versions together. */
  public static long ofHistory(int versions) {
    if (versions < 2) return 0;
    return versions == 2 ? HISTORY_OF_TWO : HISTORY_OF_TWO + ARRAY_HEADER + 4 + 5L * versions;
  }

  private static long growthOf(TxnRequest txn) {
    return Math.max(growthOf(txn.getSuccessList()), growthOf(txn.getFailureList()));
  }

  private static long growthOf(List<RequestOp> ops) {
    long growth = 0;
    for (RequestOp op : ops) {
      if (op.hasRequestPut()) growth += ofLiveKey(op.getRequestPut().getKey().size());
      if (op.hasRequestTxn()) growth += growthOf(op.getRequestTxn());
    }
    return growth;
  }

  /**
   * At most how often it reads many keys with a write since it last did, whichever branches run.
   */
  public static int viewsWithin(TxnRequest txn) {
    return Math.min(
        count(txn, IndexWeights::readsMany),
        1 + count(txn, op -> op.hasRequestPut() || op.hasRequestDeleteRange()));
  }

  private static boolean readsMany(RequestOp op) {
    return !op.getRequestRange().getRangeEnd().isEmpty()
        || (op.getRequestDeleteRange().getPrevKv()
            && !op.getRequestDeleteRange().getRangeEnd().isEmpty());
  }

  private static int count(TxnRequest txn, Predicate<RequestOp> which) {
    int count = 0;
    for (RequestOp op : Iterables.concat(txn.getSuccessList(), txn.getFailureList()))
      count += op.hasRequestTxn() ? count(op.getRequestTxn(), which) : which.test(op) ? 1 : 0;
    return count;
  }
}
