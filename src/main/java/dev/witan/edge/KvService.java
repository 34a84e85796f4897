package dev.witan.edge;

import com.google.protobuf.Message;
import dev.witan.member.LocalMember;
import dev.witan.store.KvRequests;
import dev.witan.store.StoreView;
import dev.witan.wire.Result;
import dev.witan.wire.RpcError;
import dev.witan.wire.etcd.CompactionRequest;
import dev.witan.wire.etcd.CompactionResponse;
import dev.witan.wire.etcd.DeleteRangeRequest;
import dev.witan.wire.etcd.DeleteRangeResponse;
import dev.witan.wire.etcd.PutRequest;
import dev.witan.wire.etcd.PutResponse;
import dev.witan.wire.etcd.RangeRequest;
import dev.witan.wire.etcd.RangeResponse;
import dev.witan.wire.etcd.ResponseHeader;
import dev.witan.wire.etcd.TxnRequest;
import dev.witan.wire.etcd.TxnResponse;
import dev.witan.wire.store.Command;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Executor;
import java.util.concurrent.RejectedExecutionException;
import java.util.function.Function;
import java.util.function.Supplier;

/** etcd's KV service. */
final class KvService {
  private final LocalMember member;
  private final Edge.Options options;
  private final Executor bulk;

  KvService(LocalMember member, Edge.Options options, Executor bulk) {
    this.member = member;
    this.options = options;
    this.bulk = bulk;
  }

  List<Method<?>> methods() {
    return List.of(
        Method.unary("etcdserverpb.KV/Range", RangeRequest.getDefaultInstance(), this::range)
            .at("/v3/kv/range")
            .alsoOnLearners(RangeRequest::getSerializable),
        Method.unary("etcdserverpb.KV/Put", PutRequest.getDefaultInstance(), this::put)
            .at("/v3/kv/put"),
        Method.unary(
                "etcdserverpb.KV/DeleteRange",
                DeleteRangeRequest.getDefaultInstance(),
                this::deleteRange)
            .at("/v3/kv/deleterange"),
        Method.unary("etcdserverpb.KV/Txn", TxnRequest.getDefaultInstance(), this::txn)
            .at("/v3/kv/txn"),
        Method.unary(
                "etcdserverpb.KV/Compact", CompactionRequest.getDefaultInstance(), this::compact)
            .at("/v3/kv/compaction"));
  }

  private CompletionStage<Result<Message>> range(RangeRequest request, Call call) {
    Optional<RpcError> invalid = KvRequests.check(request);
    if (invalid.isPresent()) {
      return Stages.failed(invalid.get());
    }
    return withView(
        request.getSerializable(),
        call,
        view ->
            request.getRangeEnd().isEmpty()
                ? CompletableFuture.completedFuture(view.range(request).map(this::withHeader))
                : onBulk(call, () -> view.range(request).map(this::withHeader)));
  }

  private CompletionStage<Result<Message>> put(PutRequest request, Call call) {
    Optional<RpcError> invalid = KvRequests.check(request);
    return invalid.isPresent()
        ? Stages.failed(invalid.get())
        : write(request, Command.newBuilder().setPut(request), call);
  }

  private CompletionStage<Result<Message>> deleteRange(DeleteRangeRequest request, Call call) {
    Optional<RpcError> invalid = KvRequests.check(request);
    return invalid.isPresent()
        ? Stages.failed(invalid.get())
        : write(request, Command.newBuilder().setDeleteRange(request), call);
  }

  private CompletionStage<Result<Message>> txn(TxnRequest request, Call call) {
    Optional<RpcError> invalid = KvRequests.check(request, options.maxTxnOps());
    if (invalid.isPresent()) {
      return Stages.failed(invalid.get());
    }
    if (!KvRequests.isReadOnly(request)) {
      return write(request, Command.newBuilder().setTxn(request), call);
    }
    return withView(
        KvRequests.isSerializable(request),
        call,
        view -> onBulk(call, () -> view.readTxn(request).map(this::withHeader)));
  }

  private CompletionStage<Result<Message>> compact(CompactionRequest request, Call call) {
    return write(request, Command.newBuilder().setCompact(request), call);
  }

  private CompletionStage<Result<Message>> write(
      Message request, Command.Builder command, Call call) {
    if (request.getSerializedSize() > options.maxRequestBytes()) {
      return Stages.failed(EdgeErrors.WRITE_TOO_LARGE);
    }
    return member
        .write(command.build(), call.timeLeft())
        .thenApply(done -> done.map(this::withHeader));
  }

  private CompletionStage<Result<Message>> withView(
      boolean serializable, Call call, Function<StoreView, CompletionStage<Result<Message>>> read) {
    return serializable
        ? read.apply(member.localView())
        : member.linearizableView(call.timeLeft()).thenCompose(view -> Stages.ifOk(view, read));
  }

  /** A read whose deadline passed in the queue is dropped, so that a backlog clears. */
  private CompletionStage<Result<Message>> onBulk(Call call, Supplier<Result<Message>> read) {
    try {
      return CompletableFuture.supplyAsync(
          () -> call.isExpired() ? Result.failed(EdgeErrors.TIMED_OUT) : read.get(), bulk);
    } catch (RejectedExecutionException e) {
      return Stages.failed(EdgeErrors.OVERLOADED);
    }
  }

  private Message withHeader(Message response) {
    if (response instanceof PutResponse put) {
      return put.toBuilder().setHeader(complete(put.getHeader())).build();
    }
    if (response instanceof RangeResponse range) {
      return range.toBuilder().setHeader(complete(range.getHeader())).build();
    }
    if (response instanceof TxnResponse txn) {
      return txn.toBuilder().setHeader(complete(txn.getHeader())).build();
    }
    if (response instanceof DeleteRangeResponse delete) {
      return delete.toBuilder().setHeader(complete(delete.getHeader())).build();
    }
    if (response instanceof CompactionResponse compaction) {
      return compaction.toBuilder().setHeader(complete(compaction.getHeader())).build();
    }
    throw new AssertionError("Unhandled response: " + response.getClass());
  }

  private ResponseHeader complete(ResponseHeader fromStore) {
    return ResponseHeaders.of(member.status(), fromStore.getRevision());
  }
}
