package dev.witan.edge;

import com.google.protobuf.Message;
import dev.witan.api.Settings;
import dev.witan.member.LocalMember;
import dev.witan.store.KvRequests;
import dev.witan.store.StoreView;
import dev.witan.wire.Result;
import dev.witan.wire.RpcError;
import dev.witan.wire.etcd.CompactionRequest;
import dev.witan.wire.etcd.DeleteRangeRequest;
import dev.witan.wire.etcd.PutRequest;
import dev.witan.wire.etcd.RangeRequest;
import dev.witan.wire.etcd.TxnRequest;
import dev.witan.wire.store.Command;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.function.Function;

/** etcd's KV service. */
final class KvService {
  private final LocalMember member;
  private final Settings settings;
  private final Bulk bulk;

  KvService(LocalMember member, Settings settings, Bulk bulk) {
    this.member = member;
    this.settings = settings;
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

  CompletionStage<Result<Message>> range(RangeRequest request, Call call) {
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
                : bulk.run(call, () -> view.range(request).map(this::withHeader)));
  }

  private CompletionStage<Result<Message>> put(PutRequest request, Call call) {
    Optional<RpcError> invalid = KvRequests.check(request);
    return invalid.isPresent()
        ? Stages.failed(invalid.get())
        : write(request, Command.newBuilder().setPut(request), call);
  }

  CompletionStage<Result<Message>> deleteRange(DeleteRangeRequest request, Call call) {
    Optional<RpcError> invalid = KvRequests.check(request);
    return invalid.isPresent()
        ? Stages.failed(invalid.get())
        : write(request, Command.newBuilder().setDeleteRange(request), call);
  }

  CompletionStage<Result<Message>> txn(TxnRequest request, Call call) {
    Optional<RpcError> invalid = KvRequests.check(request, settings.maxTxnOps());
    if (invalid.isPresent()) {
      return Stages.failed(invalid.get());
    }
    if (!KvRequests.isReadOnly(request)) {
      return write(request, Command.newBuilder().setTxn(request), call);
    }
    return withView(
        KvRequests.isSerializable(request),
        call,
        view -> bulk.run(call, () -> view.readTxn(request).map(this::withHeader)));
  }

  private CompletionStage<Result<Message>> compact(CompactionRequest request, Call call) {
    return write(request, Command.newBuilder().setCompact(request), call);
  }

  private CompletionStage<Result<Message>> write(
      Message request, Command.Builder command, Call call) {
    if (request.getSerializedSize() > settings.maxRequestBytes()) {
      return Stages.failed(EdgeErrors.WRITE_TOO_LARGE);
    }
    return call.permit()
        .write(command, call.timeLeft())
        .thenApply(done -> done.map(this::withHeader));
  }

  private CompletionStage<Result<Message>> withView(
      boolean serializable, Call call, Function<StoreView, CompletionStage<Result<Message>>> read) {
    return serializable
        ? Stages.then(call.permit().serializableView(call.timeLeft()), read)
        : Stages.then(call.permit().linearizableView(call.timeLeft()), read);
  }

  private Message withHeader(Message response) {
    return ResponseHeaders.complete(response, member.status());
  }
}
