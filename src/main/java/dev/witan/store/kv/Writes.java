package dev.witan.store.kv;

import com.google.common.collect.Iterables;
import com.google.protobuf.ByteString;
import dev.witan.store.index.KeyHistory;
import dev.witan.store.index.KeyRange;
import dev.witan.store.index.Version;
import dev.witan.wire.etcd.DeleteRangeRequest;
import dev.witan.wire.etcd.DeleteRangeResponse;
import dev.witan.wire.etcd.PutRequest;
import dev.witan.wire.etcd.PutResponse;
import dev.witan.wire.etcd.RangeRequest;
import dev.witan.wire.etcd.RangeResponse;
import dev.witan.wire.etcd.RequestOp;
import java.util.Iterator;
import java.util.List;

/** The writes of one command, which all share one revision. They must have been checked. */
public final class Writes {
  private final Keyspace keyspace;
  private final long revision;

  /** If not, nothing is kept for an answer. */
  private final boolean answered;

  public Writes(Keyspace keyspace, boolean answered) {
    this.answered = answered;
    this.keyspace = keyspace;
    this.revision = keyspace.revision() + 1;
  }

  static boolean needsKey(PutRequest put) {
    return put.getIgnoreValue() || put.getIgnoreLease();
  }

  public static boolean lacksKey(StoreView state, PutRequest put) {
    return needsKey(put) && state.get(put.getKey(), state.revision()) == null;
  }

  public static boolean lacksLease(StoreView state, PutRequest put) {
    return put.getLease() != 0 && state.leaseTable().get(put.getLease()) == null;
  }

  public AnswerPart put(PutRequest request) {
    byte[] key = request.getKey().toByteArray();
    KeyHistory history = keyspace.history(key);
    Version previous = history == null ? null : history.at(revision);
    Values values = keyspace.values;
    ByteString value =
        previous != null && request.getIgnoreValue() ? values.read(previous) : request.getValue();
    Version version =
        previous == null
            ? values.store(
                history == null ? key : history.firstKey(),
                value,
                revision,
                revision,
                1,
                request.getLease())
            : values.store(
                previous.key,
                value,
                previous.createRevision(),
                revision,
                previous.number() + 1,
                request.getIgnoreLease() ? previous.lease() : request.getLease());
    values.cache.addWritten(version, value);
    keyspace.write(history, version);
    return AnswerPart.parent(
        PutResponse.newBuilder().setHeader(keyspace.header()).build(),
        PutResponse.PREV_KV_FIELD_NUMBER,
        request.getPrevKv() && previous != null
            ? List.of(new AnswerPart.Stored(previous))
            : List.of());
  }

  public AnswerPart delete(DeleteRangeRequest request) {
    KeyRange range = KeyRange.of(request.getKey(), request.getRangeEnd());
    boolean many = !request.getRangeEnd().isEmpty();
    boolean withPrevious = answered && request.getPrevKv();
    StoreView before = withPrevious && many ? keyspace.freeze() : null;
    long deleted = 0;
    Version last = null;
    for (Iterator<Version> live = keyspace.liveKeys(range); live.hasNext(); deleted++) {
      last = live.next();
      delete(last.key);
    }
    var head =
        DeleteRangeResponse.newBuilder().setHeader(keyspace.header()).setDeleted(deleted).build();
    int field = DeleteRangeResponse.PREV_KVS_FIELD_NUMBER;
    if (last == null || !withPrevious) return new AnswerPart.Whole(head);
    return before == null
        ? AnswerPart.parent(head, field, List.of(new AnswerPart.Stored(last)))
        : new AnswerPart.Parent(
            head,
            field,
            Iterables.transform(before.keysIn(range, revision, false), AnswerPart.Stored::new));
  }

  public void delete(byte[] key) {
    keyspace.write(keyspace.history(key), new Version.Tombstone(key, revision));
  }

  public AnswerPart txn(TxnPath path) {
    return path.run(this::step, keyspace::header);
  }

  private AnswerPart step(RequestOp op) {
    if (op.hasRequestPut()) return put(op.getRequestPut());
    if (op.hasRequestDeleteRange()) return delete(op.getRequestDeleteRange());
    if (!answered) return new AnswerPart.Whole(RangeResponse.getDefaultInstance());
    RangeRequest range = op.getRequestRange();
    return Ranges.read(range.getRangeEnd().isEmpty() ? keyspace.peek() : keyspace.freeze(), range);
  }
}
