package dev.witan.store.kv;

import dev.witan.wire.RpcError;
import dev.witan.wire.RpcError.Reason;
import io.grpc.Status.Code;

/** Why a key-value request is refused. */
public final class StoreErrors {
  public static final RpcError EMPTY_KEY = invalid("key is not provided");
  public static final RpcError KEY_NOT_FOUND = invalid("key not found");
  public static final RpcError VALUE_PROVIDED = invalid("value is provided");
  public static final RpcError LEASE_PROVIDED = invalid("lease is provided");
  public static final RpcError TOO_MANY_OPS = invalid("too many operations in txn request");
  public static final RpcError DUPLICATE_KEY = invalid("duplicate key given in txn request");
  public static final RpcError INVALID_SORT_OPTION = invalid("invalid sort option");
  public static final RpcError COMPACTED =
      RpcError.etcd(Code.OUT_OF_RANGE, "mvcc: required revision has been compacted")
          .because(Reason.COMPACTED);
  public static final RpcError FUTURE_REVISION =
      RpcError.etcd(Code.OUT_OF_RANGE, "mvcc: required revision is a future revision")
          .because(Reason.FUTURE_REVISION);
  public static final RpcError LEASE_NOT_FOUND =
      RpcError.etcd(Code.NOT_FOUND, "requested lease not found").because(Reason.LEASE_GONE);

  static final RpcError STREAM_SORTED =
      new RpcError(Code.UNIMPLEMENTED, "RangeStream does not support custom sort orders");
  static final RpcError STREAM_FILTERED =
      new RpcError(Code.UNIMPLEMENTED, "RangeStream does not support revision filters");

  // etcd has no counterpart to the rest.
  public static final RpcError NESTED_TOO_DEEPLY =
      new RpcError(
          Code.INVALID_ARGUMENT,
          "witan: request is nested too deeply: keep transactions within %d levels"
              .formatted(KvRequests.MAX_TXN_LEVELS));
  public static final RpcError TXN_TOO_WIDE =
      new RpcError(
          Code.RESOURCE_EXHAUSTED,
          "witan: the txn's ranges cover more than twice the store and %d keys: narrow them, or split the txn"
              .formatted(TxnCost.SPARE_KEYS));
  public static final RpcError TOO_MANY_VIEWS =
      new RpcError(
          Code.RESOURCE_EXHAUSTED,
          "witan: the txn has more than %d writes and as many reads of a range: split it"
              .formatted(KvRequests.MAX_VIEWS));
  public static final RpcError READS_TOO_MUCH =
      new RpcError(
          Code.RESOURCE_EXHAUSTED,
          "witan: comparing and sorting by value would read more than %d MiB, counting %d bytes more for each key: narrow the ranges"
              .formatted(TxnCost.MAX_READ_BYTES >> 20, TxnCost.BYTES_PER_READ));
  public static final RpcError WRITE_ANSWER_TOO_LARGE =
      new RpcError(
          Code.RESOURCE_EXHAUSTED,
          "witan: nothing was changed, because the answer could pass gRPC's limit of 2 GiB: leave out prev_kv, or narrow the ranges");
  public static final RpcError READER_TOO_SLOW =
      new RpcError(
          Code.ABORTED,
          "witan: the store has changed too much while this was being read, and the heap cannot hold both: read faster or less, or raise the heap");
  public static final RpcError READER_IDLE =
      new RpcError(
          Code.ABORTED,
          "witan: this was not read for %d minutes, and held back a compaction: ask again"
              .formatted(OpenViews.IDLE_MILLIS / 60_000));
  public static final RpcError STORE_CLOSED =
      new RpcError(
          Code.UNAVAILABLE,
          "witan: the member has stopped, or caught up by a snapshot, while this was being read: ask again");
  public static final RpcError UNREADABLE =
      new RpcError(
          Code.UNAVAILABLE,
          "witan: this member cannot read its data, and stops: ask another, and see its log");
  static final RpcError READER_CLOSED = new RpcError(Code.CANCELLED, "witan: the reader has gone");
  public static final RpcError NOT_READ_ONLY =
      new RpcError(Code.INTERNAL, "witan: a txn that may write was run as a read");

  public static final RpcError LEASE_EXISTS =
      RpcError.etcd(Code.FAILED_PRECONDITION, "lease already exists");
  public static final RpcError LEASE_TTL_TOO_LARGE =
      RpcError.etcd(Code.OUT_OF_RANGE, "too large lease TTL");
  public static final RpcError NO_SPACE =
      RpcError.etcd(Code.RESOURCE_EXHAUSTED, "mvcc: database space exceeded")
          .because(Reason.NO_SPACE);
  public static final RpcError CORRUPT =
      RpcError.etcd(Code.DATA_LOSS, "corrupt cluster").because(Reason.CORRUPT);

  private StoreErrors() {}

  static RpcError answerTooLarge(long bytes) {
    return new RpcError(
        Code.RESOURCE_EXHAUSTED,
        "witan: the answer has %d bytes, past gRPC's limit of 2 GiB: ask for fewer keys at a time, use RangeStream, or watch with fragment"
            .formatted(bytes));
  }

  private static RpcError invalid(String message) {
    return RpcError.etcd(Code.INVALID_ARGUMENT, message);
  }
}
