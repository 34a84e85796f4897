package dev.witan.store;

import dev.witan.wire.Result;
import dev.witan.wire.RpcError;
import dev.witan.wire.etcd.PutRequest;
import dev.witan.wire.etcd.RequestOp;
import dev.witan.wire.etcd.ResponseHeader;
import dev.witan.wire.etcd.ResponseOp;
import dev.witan.wire.etcd.TxnRequest;
import dev.witan.wire.etcd.TxnResponse;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;

/**
 * The branches that a transaction takes, all chosen and checked before anything is written, so that
 * running them cannot fail.
 *
 * @param nested the path of each transaction among {@code ops}, in order
 */
record TxnPath(boolean succeeded, List<RequestOp> ops, List<TxnPath> nested) {

  static Result<TxnPath> choose(State before, TxnRequest request) {
    if (KvRequests.isTooDeep(request)) return Result.failed(StoreErrors.NESTED_TOO_DEEPLY);
    if (!TxnCost.isAffordable(before, request)) return Result.failed(StoreErrors.TXN_TOO_WIDE);
    List<RequestOp> steps = new ArrayList<>();
    TxnPath path = follow(before, request, steps);
    Optional<RpcError> refusal = checkPuts(before, steps).or(() -> checkRanges(before, steps));
    return refusal.isPresent() ? Result.failed(refusal.get()) : Result.ok(path);
  }

  /** Hands each operation but the nested transactions to {@code step}, in order. */
  TxnResponse.Builder run(Function<RequestOp, ResponseOp> step) {
    TxnResponse.Builder response =
        TxnResponse.newBuilder()
            .setHeader(ResponseHeader.getDefaultInstance())
            .setSucceeded(succeeded);
    var inner = nested.iterator();
    for (RequestOp op : ops) {
      response.addResponses(
          op.hasRequestTxn()
              ? ResponseOp.newBuilder().setResponseTxn(inner.next().run(step)).build()
              : step.apply(op));
    }
    return response;
  }

  private static TxnPath follow(State before, TxnRequest request, List<RequestOp> steps) {
    boolean succeeded =
        request.getCompareList().stream().allMatch(compare -> Compares.holds(before, compare));
    List<RequestOp> ops = succeeded ? request.getSuccessList() : request.getFailureList();
    List<TxnPath> nested = new ArrayList<>();
    for (RequestOp op : ops) {
      if (op.hasRequestTxn()) nested.add(follow(before, op.getRequestTxn(), steps));
      else steps.add(op);
    }
    return new TxnPath(succeeded, ops, nested);
  }

  private static Optional<RpcError> checkPuts(State before, List<RequestOp> steps) {
    // Some deletes escape the duplicate check, and may remove a key that a later put relies on.
    KeySet deleted = new KeySet();
    for (RequestOp op : steps) {
      if (op.hasRequestDeleteRange()) {
        deleted.add(op.getRequestDeleteRange().getKey(), op.getRequestDeleteRange().getRangeEnd());
      } else if (op.hasRequestPut()) {
        PutRequest put = op.getRequestPut();
        if (Writes.lacksKey(before, put)
            || (Writes.needsKey(put) && deleted.contains(KeySet.text(put.getKey())))) {
          return Optional.of(StoreErrors.KEY_NOT_FOUND);
        }
        if (Writes.lacksLease(before, put)) return Optional.of(StoreErrors.LEASE_NOT_FOUND);
      }
    }
    return Optional.empty();
  }

  private static Optional<RpcError> checkRanges(State before, List<RequestOp> steps) {
    for (RequestOp op : steps) {
      // Here, unlike in a plain range, etcd holds a negative revision against the compact one.
      long revision = op.getRequestRange().getRevision();
      Optional<RpcError> refusal =
          revision == 0 ? Optional.empty() : before.checkRevision(revision);
      if (refusal.isPresent()) return refusal;
    }
    return Optional.empty();
  }
}
