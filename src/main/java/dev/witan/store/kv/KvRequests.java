package dev.witan.store.kv;

import com.google.common.collect.Iterables;
import dev.witan.store.index.IndexWeights;
import dev.witan.wire.RpcError;
import dev.witan.wire.etcd.Compare;
import dev.witan.wire.etcd.DeleteRangeRequest;
import dev.witan.wire.etcd.PutRequest;
import dev.witan.wire.etcd.RangeRequest;
import dev.witan.wire.etcd.RangeRequest.SortOrder;
import dev.witan.wire.etcd.RangeRequest.SortTarget;
import dev.witan.wire.etcd.RequestOp;
import dev.witan.wire.etcd.TxnRequest;
import java.util.Optional;

/** What can be said of a key-value request without the store. Errors come in etcd's order. */
public final class KvRequests {
  /**
   * Protobuf parses 100 levels of messages, and each nested txn takes two. Without room to spare, a
   * request could parse on arrival and no longer once it is wrapped in a log entry.
   */
  public static final int MAX_TXN_LEVELS = 32;

  /**
   * Each takes heap until the answer is read, and nesting allows tens of thousands in one request.
   */
  static final int MAX_VIEWS = 4096;

  private KvRequests() {}

  public static Optional<RpcError> check(RangeRequest request) {
    if (request.getKey().isEmpty()) return Optional.of(StoreErrors.EMPTY_KEY);
    if (request.getSortOrder() == SortOrder.UNRECOGNIZED
        || request.getSortTarget() == SortTarget.UNRECOGNIZED) {
      return Optional.of(StoreErrors.INVALID_SORT_OPTION);
    }
    return Optional.empty();
  }

  /** As {@link #check}, for a range that is to be sent in pieces. */
  public static Optional<RpcError> checkStreamed(RangeRequest request) {
    Optional<RpcError> invalid = check(request);
    if (invalid.isPresent()) return invalid;
    boolean byKey =
        request.getSortOrder() == SortOrder.NONE
            || (request.getSortOrder() == SortOrder.ASCEND
                && request.getSortTarget() == SortTarget.KEY);
    if (!byKey) return Optional.of(StoreErrors.STREAM_SORTED);
    return Ranges.hasFilter(request) ? Optional.of(StoreErrors.STREAM_FILTERED) : Optional.empty();
  }

  public static Optional<RpcError> check(PutRequest request) {
    if (request.getKey().isEmpty()) return Optional.of(StoreErrors.EMPTY_KEY);
    if (request.getIgnoreValue() && !request.getValue().isEmpty()) {
      return Optional.of(StoreErrors.VALUE_PROVIDED);
    }
    if (request.getIgnoreLease() && request.getLease() != 0) {
      return Optional.of(StoreErrors.LEASE_PROVIDED);
    }
    return Optional.empty();
  }

  public static Optional<RpcError> check(DeleteRangeRequest request) {
    return request.getKey().isEmpty() ? Optional.of(StoreErrors.EMPTY_KEY) : Optional.empty();
  }

  public static Optional<RpcError> check(TxnRequest request, int maxTxnOps) {
    if (isTooDeep(request)) return Optional.of(StoreErrors.NESTED_TOO_DEEPLY);
    Optional<RpcError> refusal = checkOps(request, maxTxnOps);
    if (refusal.isPresent()) return refusal;
    if (IndexWeights.viewsWithin(request) > MAX_VIEWS)
      return Optional.of(StoreErrors.TOO_MANY_VIEWS);
    return DuplicateKeys.in(request.getSuccessList()) || DuplicateKeys.in(request.getFailureList())
        ? Optional.of(StoreErrors.DUPLICATE_KEY)
        : Optional.empty();
  }

  /** Whether both branches hold only ranges, so that the transaction can skip the log. */
  public static boolean isReadOnly(TxnRequest request) {
    return Iterables.all(ops(request), RequestOp::hasRequestRange);
  }

  /** Whether both branches hold only serializable ranges. */
  public static boolean isSerializable(TxnRequest request) {
    return Iterables.all(ops(request), op -> op.getRequestRange().getSerializable());
  }

  static boolean isTooDeep(TxnRequest request) {
    return nestsBeyond(request, MAX_TXN_LEVELS - 1);
  }

  private static boolean nestsBeyond(TxnRequest request, int levels) {
    return Iterables.any(
        ops(request),
        op -> op.hasRequestTxn() && (levels == 0 || nestsBeyond(op.getRequestTxn(), levels - 1)));
  }

  private static Optional<RpcError> checkOps(TxnRequest request, int budget) {
    int longest =
        Math.max(
            request.getCompareCount(),
            Math.max(request.getSuccessCount(), request.getFailureCount()));
    if (longest > budget) return Optional.of(StoreErrors.TOO_MANY_OPS);
    for (Compare compare : request.getCompareList()) {
      if (compare.getKey().isEmpty()) return Optional.of(StoreErrors.EMPTY_KEY);
    }
    for (RequestOp op : ops(request)) {
      Optional<RpcError> refusal =
          switch (op.getRequestCase()) {
            case REQUEST_RANGE -> check(op.getRequestRange());
            case REQUEST_PUT -> check(op.getRequestPut());
            case REQUEST_DELETE_RANGE -> check(op.getRequestDeleteRange());
            case REQUEST_TXN -> checkOps(op.getRequestTxn(), budget - longest);
            case REQUEST_NOT_SET -> Optional.of(StoreErrors.KEY_NOT_FOUND);
          };
      if (refusal.isPresent()) return refusal;
    }
    return Optional.empty();
  }

  /** Those of both branches, without what is nested in them. */
  public static Iterable<RequestOp> ops(TxnRequest request) {
    return Iterables.concat(request.getSuccessList(), request.getFailureList());
  }
}
