package dev.witan.store;

import dev.witan.wire.RpcError;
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
      RpcError.etcd(Code.OUT_OF_RANGE, "mvcc: required revision has been compacted");
  public static final RpcError FUTURE_REVISION =
      RpcError.etcd(Code.OUT_OF_RANGE, "mvcc: required revision is a future revision");
  public static final RpcError LEASE_NOT_FOUND =
      RpcError.etcd(Code.NOT_FOUND, "requested lease not found");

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
  public static final RpcError NOT_READ_ONLY =
      new RpcError(Code.INTERNAL, "witan: a txn that may write was run as a read");

  public static final RpcError LEASE_EXISTS =
      RpcError.etcd(Code.FAILED_PRECONDITION, "lease already exists");
  public static final RpcError LEASE_TTL_TOO_LARGE =
      RpcError.etcd(Code.OUT_OF_RANGE, "too large lease TTL");
  public static final RpcError NO_SPACE =
      RpcError.etcd(Code.RESOURCE_EXHAUSTED, "mvcc: database space exceeded");
  public static final RpcError CORRUPT = RpcError.etcd(Code.DATA_LOSS, "corrupt cluster");

  private StoreErrors() {}

  private static RpcError invalid(String message) {
    return RpcError.etcd(Code.INVALID_ARGUMENT, message);
  }
}
