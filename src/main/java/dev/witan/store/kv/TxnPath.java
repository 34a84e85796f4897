package dev.witan.store.kv;

import com.google.protobuf.ByteString;
import dev.witan.store.index.KeySet;
import dev.witan.store.index.Version;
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
import java.util.function.Supplier;

/**
 * The branches that a transaction takes, all chosen and checked before anything is written, so that
 * running them cannot fail.
 *
 * @param nested the path of each transaction among {@code ops}, in order
 */
public record TxnPath(boolean succeeded, List<RequestOp> ops, List<TxnPath> nested) {

  /**
   * What a transaction may cost. Before protocol version 2, a write was bound by its keys alone.
   */
  public enum Bounds {
    KEYS,
    KEYS_AND_VALUES,
    ALL
  }

  public static Result<TxnPath> choose(
      StoreView before, TxnRequest request, Bounds bounds, Function<Version, ByteString> values) {
    if (KvRequests.isTooDeep(request)) return Result.failed(StoreErrors.NESTED_TOO_DEEPLY);
    if (!TxnCost.isAffordable(before, request)) return Result.failed(StoreErrors.TXN_TOO_WIDE);
    if (bounds != Bounds.KEYS && !TxnCost.readsLittle(before, request))
      return Result.failed(StoreErrors.READS_TOO_MUCH);
    List<RequestOp> steps = new ArrayList<>();
    TxnPath path = follow(before, request, steps, values);
    Optional<RpcError> refusal = checkPuts(before, steps).or(() -> checkRanges(before, steps));
    if (refusal.isPresent()) return Result.failed(refusal.get());
    return bounds != Bounds.ALL || TxnCost.hasSmallAnswer(before, steps)
        ? Result.ok(path)
        : Result.failed(StoreErrors.WRITE_ANSWER_TOO_LARGE);
  }

  /** The earliest revision that any of its ranges names, if that is below the given one. */
  public static long earliestRevision(TxnRequest txn, long revision) {
    for (RequestOp op : KvRequests.ops(txn)) {
      if (op.hasRequestTxn()) revision = earliestRevision(op.getRequestTxn(), revision);
      if (op.getRequestRange().getRevision() > 0)
        revision = Math.min(revision, op.getRequestRange().getRevision());
    }
    return revision;
  }

  /**
   * Hands each operation but the nested transactions to {@code step}, in order.
   *
   * @param header is asked for after the last step
   */
  AnswerPart run(Function<RequestOp, AnswerPart> step, Supplier<ResponseHeader> header) {
    var responses = new ArrayList<AnswerPart>(ops.size());
    var inner = nested.iterator();
    for (RequestOp op : ops) {
      // A response lies in the field of the same number as its request.
      int field = op.getRequestCase().getNumber();
      List<AnswerPart> response =
          switch (op.getRequestCase()) {
            case REQUEST_TXN -> List.of(inner.next().run(step, ResponseHeader::getDefaultInstance));
            case REQUEST_NOT_SET -> List.of();
            default -> List.of(step.apply(op));
          };
      responses.add(AnswerPart.parent(ResponseOp.getDefaultInstance(), field, response));
    }
    return AnswerPart.parent(
        TxnResponse.newBuilder().setHeader(header.get()).setSucceeded(succeeded).build(),
        TxnResponse.RESPONSES_FIELD_NUMBER,
        responses);
  }

  private static TxnPath follow(
      StoreView before,
      TxnRequest request,
      List<RequestOp> steps,
      Function<Version, ByteString> values) {
    boolean succeeded =
        request.getCompareList().stream()
            .allMatch(compare -> Compares.holds(before, compare, values));
    List<RequestOp> ops = succeeded ? request.getSuccessList() : request.getFailureList();
    List<TxnPath> nested = new ArrayList<>();
    for (RequestOp op : ops) {
      if (op.hasRequestTxn()) nested.add(follow(before, op.getRequestTxn(), steps, values));
      else steps.add(op);
    }
    return new TxnPath(succeeded, ops, nested);
  }

  private static Optional<RpcError> checkPuts(StoreView before, List<RequestOp> steps) {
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

  private static Optional<RpcError> checkRanges(StoreView before, List<RequestOp> steps) {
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
