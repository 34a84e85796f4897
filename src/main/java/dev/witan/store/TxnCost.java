package dev.witan.store;

import com.google.common.collect.Iterables;
import com.google.protobuf.ByteString;
import dev.witan.wire.etcd.Compare;
import dev.witan.wire.etcd.RangeRequest;
import dev.witan.wire.etcd.RequestOp;
import dev.witan.wire.etcd.TxnRequest;

/**
 * Bounds the keys that one transaction looks at. A small request can name the whole store thousands
 * of times, and every member would run it, at each replay too. Replicas must agree on the verdict,
 * so nothing here depends on how far compacted history has been swept.
 */
final class TxnCost {
  static final long SPARE_KEYS = 250_000;

  private final State state;
  private long left;
  private long puts;

  private TxnCost(State state) {
    this.state = state;
    left =
        SPARE_KEYS + 2 * Math.max(state.keys().liveKeys(), changesAfter(state.compactRevision()));
  }

  static boolean isAffordable(State state, TxnRequest txn) {
    return new TxnCost(state).pay(txn);
  }

  private boolean pay(TxnRequest txn) {
    for (Compare compare : txn.getCompareList()) {
      left -= keysIn(compare.getKey(), compare.getRangeEnd(), state.revision());
      if (left < 0) return false;
    }
    for (RequestOp op : Iterables.concat(txn.getSuccessList(), txn.getFailureList())) {
      if (op.hasRequestPut()) puts++;
      if (op.hasRequestRange()) left -= cost(op.getRequestRange());
      if (left < 0 || (op.hasRequestTxn() && !pay(op.getRequestTxn()))) return false;
    }
    return true;
  }

  private long cost(RangeRequest range) {
    long revision = range.getRevision();
    if (range.getRangeEnd().isEmpty()) return 0;
    // Counting at an earlier revision visits the keys that have changed since.
    boolean historical = revision > 0 && state.checkRevision(revision).isEmpty();
    long keys =
        puts
            + keysIn(range.getKey(), range.getRangeEnd(), historical ? revision : state.revision());
    return Ranges.visitsAtMost(range, keys) + (historical ? changesAfter(revision) : 0);
  }

  private long keysIn(ByteString key, ByteString rangeEnd, long revision) {
    return rangeEnd.isEmpty() ? 0 : state.keys().count(KeyRange.of(key, rangeEnd), revision);
  }

  private long changesAfter(long revision) {
    return (long) state.changes().size() - state.changes().indexOf(revision + 1);
  }
}
