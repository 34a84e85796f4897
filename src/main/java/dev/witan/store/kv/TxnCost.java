package dev.witan.store.kv;

import com.google.protobuf.ByteString;
import dev.witan.store.index.KeyRange;
import dev.witan.store.index.Version;
import dev.witan.wire.etcd.Compare;
import dev.witan.wire.etcd.DeleteRangeRequest;
import dev.witan.wire.etcd.PutRequest;
import dev.witan.wire.etcd.RangeRequest;
import dev.witan.wire.etcd.RequestOp;
import dev.witan.wire.etcd.TxnRequest;
import java.util.List;

/**
 * Bounds the keys that one transaction looks at, the values that it reads, and its answer. A small
 * request can name the whole store thousands of times, and every member would run it, at each
 * replay too. Replicas must agree on the verdict, so nothing here depends on how far compacted
 * history has been swept.
 */
public final class TxnCost {
  static final long SPARE_KEYS = 250_000;

  static final long MAX_READ_BYTES = 256 << 20;

  /** A read costs as much as this many bytes, however small the value. */
  static final int BYTES_PER_READ = 1024;

  /** More than the tags, lengths and numbers around a key and its value, or around a response. */
  private static final int FRAMING_BYTES = 64;

  private final StoreView state;
  private long left;
  private long puts;

  private TxnCost(StoreView state) {
    this.state = state;
    left =
        SPARE_KEYS + 2 * Math.max(state.keys().liveKeys(), changesAfter(state.compactRevision()));
  }

  static boolean isAffordable(StoreView state, TxnRequest txn) {
    return new TxnCost(state).pay(txn);
  }

  /** Whether compares and sorts read few enough values, whichever branches run. */
  static boolean readsLittle(StoreView state, TxnRequest txn) {
    return bytesToRead(state, txn, MAX_READ_BYTES) <= MAX_READ_BYTES;
  }

  /** It stops counting once past the limit. */
  static long bytesToRead(Iterable<Version> versions) {
    long bytes = 0;
    for (Version version : versions) {
      bytes += BYTES_PER_READ + version.size();
      if (bytes > MAX_READ_BYTES) break;
    }
    return bytes;
  }

  /** Judged by the state before any of the steps, and as if each found all the puts among them. */
  public static boolean hasSmallAnswer(StoreView state, List<RequestOp> steps) {
    long bytes = 0;
    long written = 0;
    for (RequestOp op : steps) {
      bytes += FRAMING_BYTES;
      PutRequest put = op.getRequestPut();
      DeleteRangeRequest delete = op.getRequestDeleteRange();
      RangeRequest range = op.getRequestRange();
      if (put.getPrevKv())
        bytes += answerBytes(keysIn(state, put.getKey(), ByteString.EMPTY), true, 1);
      if (delete.getPrevKv())
        bytes +=
            written
                + answerBytes(
                    keysIn(state, delete.getKey(), delete.getRangeEnd()), true, Integer.MAX_VALUE);
      if (op.hasRequestRange() && !range.getCountOnly())
        bytes +=
            written
                + answerBytes(candidates(state, range), !range.getKeysOnly(), Ranges.limit(range));
      if (op.hasRequestPut()) written += FRAMING_BYTES + put.getSerializedSize();
      if (bytes > Answer.MAX_BYTES) return false;
    }
    return true;
  }

  private static long answerBytes(Iterable<Version> found, boolean withValues, int limit) {
    long sum = 0;
    long largest = 0;
    for (Version version : found) {
      long bytes = AnswerPart.asField(version.encodedSize() - (withValues ? 0 : version.size()));
      sum += bytes;
      largest = Math.max(largest, bytes);
    }
    return Math.min(sum, largest * limit);
  }

  private static long bytesToRead(StoreView state, TxnRequest txn, long most) {
    long bytes = 0;
    for (Compare compare : txn.getCompareList()) {
      if (compare.getTarget() == Compare.CompareTarget.VALUE && bytes <= most)
        bytes += bytesToRead(keysIn(state, compare.getKey(), compare.getRangeEnd()));
    }
    for (RequestOp op : KvRequests.ops(txn)) {
      if (bytes > most) break;
      if (op.hasRequestTxn()) bytes += bytesToRead(state, op.getRequestTxn(), most - bytes);
      if (Ranges.sortsByValue(op.getRequestRange()))
        bytes += bytesToRead(candidates(state, op.getRequestRange()));
    }
    return bytes;
  }

  private static Iterable<Version> candidates(StoreView state, RangeRequest range) {
    long wanted = range.getRevision();
    return Ranges.candidates(
        state,
        range,
        wanted > 0 && state.checkRevision(wanted).isEmpty() ? wanted : state.revision());
  }

  private static Iterable<Version> keysIn(StoreView state, ByteString key, ByteString rangeEnd) {
    return state.keysIn(KeyRange.of(key, rangeEnd), state.revision(), false);
  }

  private boolean pay(TxnRequest txn) {
    for (Compare compare : txn.getCompareList()) {
      left -= keysIn(compare.getKey(), compare.getRangeEnd(), state.revision());
      if (left < 0) return false;
    }
    for (RequestOp op : KvRequests.ops(txn)) {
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
