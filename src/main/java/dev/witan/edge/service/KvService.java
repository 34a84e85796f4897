package dev.witan.edge.service;

import com.google.protobuf.Message;
import dev.witan.api.Settings;
import dev.witan.edge.limits.EdgeErrors;
import dev.witan.edge.method.AccessRule;
import dev.witan.edge.method.AnswerReader;
import dev.witan.edge.method.CallContext;
import dev.witan.edge.method.Method;
import dev.witan.edge.method.ResponseHeaders;
import dev.witan.member.local.LocalMember;
import dev.witan.member.local.Permit;
import dev.witan.store.auth.Rights;
import dev.witan.store.kv.Answer;
import dev.witan.store.kv.KvRequests;
import dev.witan.store.kv.StoreView;
import dev.witan.wire.Result;
import dev.witan.wire.RpcError;
import dev.witan.wire.RpcException;
import dev.witan.wire.Stages;
import dev.witan.wire.etcd.CompactionRequest;
import dev.witan.wire.etcd.DeleteRangeRequest;
import dev.witan.wire.etcd.PutRequest;
import dev.witan.wire.etcd.RangeRequest;
import dev.witan.wire.etcd.TxnRequest;
import dev.witan.wire.store.Command;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletionStage;
import java.util.function.Function;
import org.apache.pekko.stream.javadsl.Source;

/** etcd's KV service. */
public record KvService(LocalMember member, Settings settings, AnswerReader reader) {
  public List<Method<?>> methods() {
    return List.of(
        Method.unaryFromStore(RangeRequest.getDefaultInstance(), this::range)
            .guardedBy(AccessRule.Kind.KEYS, Rights::may)
            .at("/v3/kv/range")
            .alsoOnLearners(RangeRequest::getSerializable),
        Method.serverStreamFromStore(RangeRequest.getDefaultInstance(), this::rangeStream)
            .guardedBy(AccessRule.Kind.KEYS, Rights::may),
        Method.unaryFromStore(PutRequest.getDefaultInstance(), this::put)
            .guardedBy(AccessRule.Kind.KEYS, Rights::may)
            .at("/v3/kv/put"),
        Method.unaryFromStore(DeleteRangeRequest.getDefaultInstance(), this::deleteRange)
            .guardedBy(AccessRule.Kind.KEYS, Rights::may)
            .at("/v3/kv/deleterange"),
        Method.unaryFromStore(TxnRequest.getDefaultInstance(), this::txn)
            .guardedBy(AccessRule.Kind.KEYS, Rights::may)
            .at("/v3/kv/txn"),
        Method.unaryFromStore(CompactionRequest.getDefaultInstance(), this::compact)
            .allowing(AccessRule.ROOT)
            .at("/v3/kv/compaction"));
  }

  CompletionStage<Result<Answer>> range(RangeRequest request, CallContext call) {
    Optional<RpcError> invalid = KvRequests.check(request);
    if (invalid.isPresent()) {
      return Stages.failed(invalid.get());
    }
    return read(request.getSerializable(), call, call.timeLeft(), view -> view.range(request));
  }

  /**
   * One range at one revision, in pieces of about the largest request. Only the last has a header.
   */
  private Source<Answer, ?> rangeStream(RangeRequest request, CallContext call) {
    Optional<RpcError> invalid = KvRequests.checkStreamed(request);
    if (invalid.isPresent()) return Source.failed(new RpcException(invalid.get()));
    return Source.unfoldResourceAsync(
        () ->
            read(request.getSerializable(), call, call.stepTimeout(), view -> view.range(request))
                .thenApply(
                    read ->
                        new RangePieces(read.orThrow(), settings.maxRequestBytes(), reader, call)),
        RangePieces::next,
        RangePieces::close);
  }

  private CompletionStage<Result<Answer>> put(PutRequest request, CallContext call) {
    Optional<RpcError> invalid = KvRequests.check(request);
    return invalid.isPresent()
        ? Stages.failed(invalid.get())
        : write(request, Command.newBuilder().setPut(request), call);
  }

  CompletionStage<Result<Answer>> deleteRange(DeleteRangeRequest request, CallContext call) {
    Optional<RpcError> invalid = KvRequests.check(request);
    return invalid.isPresent()
        ? Stages.failed(invalid.get())
        : write(request, Command.newBuilder().setDeleteRange(request), call);
  }

  CompletionStage<Result<Answer>> txn(TxnRequest request, CallContext call) {
    Optional<RpcError> invalid = KvRequests.check(request, settings.maxTxnOps());
    if (invalid.isPresent()) {
      return Stages.failed(invalid.get());
    }
    if (!KvRequests.isReadOnly(request)) {
      return write(request, Command.newBuilder().setTxn(request), call);
    }
    return read(
        KvRequests.isSerializable(request), call, call.timeLeft(), view -> view.readTxn(request));
  }

  private CompletionStage<Result<Answer>> compact(CompactionRequest request, CallContext call) {
    return write(request, Command.newBuilder().setCompact(request), call);
  }

  private CompletionStage<Result<Answer>> write(
      Message request, Command.Builder command, CallContext call) {
    if (request.getSerializedSize() > settings.maxRequestBytes()) {
      return Stages.failed(EdgeErrors.WRITE_TOO_LARGE);
    }
    return Stages.map(call.permit().submit(command, call.timeLeft()), this::withHeader);
  }

  private CompletionStage<Result<Answer>> read(
      boolean serializable,
      CallContext call,
      Duration timeout,
      Function<StoreView, Result<Answer>> read) {
    Permit permit = call.permit();
    return (serializable ? permit.serializableView(timeout) : permit.linearizableView(timeout))
        .thenApply(fresh -> fresh.flatMap(view -> permit.read(view, read)).map(this::withHeader));
  }

  private Answer withHeader(Answer answer) {
    return answer.edited(response -> ResponseHeaders.complete(response, member.status()));
  }
}
