package dev.witan.client.grpc;

import com.google.common.collect.Lists;
import com.google.protobuf.ByteString;
import dev.witan.api.Condition;
import dev.witan.api.KeyValue;
import dev.witan.api.Keys;
import dev.witan.api.Kv;
import dev.witan.api.Op;
import dev.witan.api.Read;
import dev.witan.api.Transaction;
import dev.witan.api.Watches;
import dev.witan.wire.etcd.Compare;
import dev.witan.wire.etcd.DeleteRangeRequest;
import dev.witan.wire.etcd.PutRequest;
import dev.witan.wire.etcd.RangeRequest;
import dev.witan.wire.etcd.RangeResponse;
import dev.witan.wire.etcd.RequestOp;
import dev.witan.wire.etcd.ResponseOp;
import dev.witan.wire.etcd.TxnRequest;
import dev.witan.wire.etcd.TxnResponse;
import java.util.stream.Stream;

/** Translates keys, conditions and transactions to etcd's messages, and the answers back. */
public final class KvWire {
  private KvWire() {}

  public static ByteString bytes(org.apache.pekko.util.ByteString bytes) {
    return ByteString.copyFrom(bytes.toArrayUnsafe());
  }

  public static org.apache.pekko.util.ByteString bytes(ByteString bytes) {
    return org.apache.pekko.util.ByteString.fromArrayUnsafe(bytes.toByteArray());
  }

  public static RangeRequest range(Read read) {
    return RangeRequest.newBuilder()
        .setKey(bytes(read.keys().first()))
        .setRangeEnd(bytes(read.keys().end()))
        .setLimit(read.limit())
        .setRevision(read.revision())
        .setSortOrder(
            read.descending() ? RangeRequest.SortOrder.DESCEND : RangeRequest.SortOrder.NONE)
        .setKeysOnly(!read.values())
        .setSerializable(!read.linearizable())
        .build();
  }

  public static PutRequest put(Op.Put put) {
    return PutRequest.newBuilder()
        .setKey(bytes(put.key()))
        .setValue(bytes(put.value()))
        .setLease(put.lease())
        .build();
  }

  public static DeleteRangeRequest delete(Keys keys) {
    return DeleteRangeRequest.newBuilder()
        .setKey(bytes(keys.first()))
        .setRangeEnd(bytes(keys.end()))
        .build();
  }

  public static TxnRequest txn(Transaction txn) {
    return TxnRequest.newBuilder()
        .addAllCompare(Lists.transform(txn.conditions(), KvWire::compare))
        .addAllSuccess(Lists.transform(txn.ifTrue(), KvWire::op))
        .addAllFailure(Lists.transform(txn.ifFalse(), KvWire::op))
        .build();
  }

  public static boolean writes(Op op) {
    return op instanceof Transaction txn
        ? Stream.concat(txn.ifTrue().stream(), txn.ifFalse().stream()).anyMatch(KvWire::writes)
        : !(op instanceof Read);
  }

  public static KeyValue entry(dev.witan.wire.etcd.KeyValue kv) {
    return new KeyValue(
        bytes(kv.getKey()),
        bytes(kv.getValue()),
        kv.getCreateRevision(),
        kv.getModRevision(),
        kv.getVersion(),
        kv.getLease());
  }

  public static Watches.Change change(dev.witan.wire.etcd.Event event) {
    KeyValue entry = entry(event.getKv());
    return event.getType() == dev.witan.wire.etcd.Event.EventType.DELETE
        ? new Watches.Removed(entry.key(), entry.modRevision())
        : new Watches.Written(entry);
  }

  public static Kv.Page page(RangeResponse response, long revision) {
    return new Kv.Page(
        Lists.transform(response.getKvsList(), KvWire::entry),
        response.getCount(),
        response.getMore(),
        revision);
  }

  public static Kv.Committed committed(TxnResponse response, long revision) {
    return new Kv.Committed(
        response.getSucceeded(),
        Lists.transform(response.getResponsesList(), op -> result(op, revision)),
        revision);
  }

  private static Kv.StepResult result(ResponseOp op, long revision) {
    return switch (op.getResponseCase()) {
      case RESPONSE_RANGE -> page(op.getResponseRange(), revision);
      case RESPONSE_PUT -> new Kv.Stored(revision);
      case RESPONSE_DELETE_RANGE ->
          new Kv.Deleted(op.getResponseDeleteRange().getDeleted(), revision);
      case RESPONSE_TXN, RESPONSE_NOT_SET -> committed(op.getResponseTxn(), revision);
    };
  }

  private static RequestOp op(Op op) {
    var wire = RequestOp.newBuilder();
    if (op instanceof Read read) return wire.setRequestRange(range(read)).build();
    if (op instanceof Op.Put put) return wire.setRequestPut(put(put)).build();
    if (op instanceof Op.Delete delete)
      return wire.setRequestDeleteRange(delete(delete.keys())).build();
    return wire.setRequestTxn(txn((Transaction) op)).build();
  }

  public static Compare compare(Condition condition) {
    if (condition instanceof Condition.OnValue on)
      return over(on.keys(), on.relation())
          .setTarget(Compare.CompareTarget.VALUE)
          .setValue(bytes(on.value()))
          .build();
    var on = (Condition.OnField) condition;
    Compare.Builder compare = over(on.keys(), on.relation());
    return switch (on.field()) {
      case CREATE_REVISION ->
          compare.setTarget(Compare.CompareTarget.CREATE).setCreateRevision(on.number()).build();
      case MOD_REVISION ->
          compare.setTarget(Compare.CompareTarget.MOD).setModRevision(on.number()).build();
      case VERSION ->
          compare.setTarget(Compare.CompareTarget.VERSION).setVersion(on.number()).build();
      case LEASE -> compare.setTarget(Compare.CompareTarget.LEASE).setLease(on.number()).build();
    };
  }

  private static Compare.Builder over(Keys keys, Condition.Relation relation) {
    return Compare.newBuilder()
        .setKey(bytes(keys.first()))
        .setRangeEnd(bytes(keys.end()))
        .setResult(Compare.CompareResult.valueOf(relation.name()));
  }
}
