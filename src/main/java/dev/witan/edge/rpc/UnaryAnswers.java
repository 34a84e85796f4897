package dev.witan.edge.rpc;

import static java.util.concurrent.CompletableFuture.completedFuture;

import com.google.protobuf.Message;
import dev.witan.edge.http.Response;
import dev.witan.edge.http.ResponseBudget;
import dev.witan.edge.method.AnswerReader;
import dev.witan.edge.method.FairExecutor;
import dev.witan.edge.method.Method;
import dev.witan.member.replica.MemberErrors;
import dev.witan.store.kv.Answer;
import dev.witan.store.kv.StoredAnswer;
import dev.witan.wire.Result;
import dev.witan.wire.RpcError;
import dev.witan.wire.RpcException;
import io.grpc.Status.Code;
import java.util.Optional;
import java.util.concurrent.CompletionStage;
import java.util.function.Supplier;

/** Turns the result of a unary call into its response, within the limit on answers. */
record UnaryAnswers(
    ResponseBudget answers, AnswerReader reader, FairExecutor bulk, CallMetrics metrics) {
  CompletionStage<Response> respond(Method<?> method, Result<Answer> result, HttpCall call) {
    if (result instanceof Result.Failed<Answer> failed)
      return completedFuture(refuse(method, call.asCallerSees(failed.error()), call));
    Answer answer = result.orThrow();
    if (!(answer instanceof StoredAnswer stored))
      return respondWhole(method, answer.toMessage(), call);
    Message inMemory = stored.fromMemory(AnswerReader.MAX_INLINE_BYTES);
    if (inMemory != null && tryReserve(call, call.footprint(inMemory))) {
      stored.close();
      metrics.of(method).ended(Code.OK, call.elapsedNanos());
      return completedFuture(encode(() -> inMemory, call.footprint(inMemory), call));
    }
    return reader
        .begin(stored, call, () -> respondFromStore(stored, call))
        .thenApply(
            read -> {
              if (read instanceof Result.Failed<Response> failed)
                return refuse(method, call.asCallerSees(failed.error()), call);
              metrics.of(method).ended(Code.OK, call.elapsedNanos());
              return read.orThrow();
            });
  }

  /** It blocks. What is large, or finds no room, stays in the store until the client takes it. */
  private Response respondFromStore(StoredAnswer answer, HttpCall call) {
    // A read whose deadline passed in the queue is dropped, so that a backlog clears.
    if (call.isExpired() && !answer.wrote()) throw new RpcException(MemberErrors.TIMED_OUT);
    long size = answer.measure();
    if (size <= AnswerReader.MAX_INLINE_BYTES && tryReserve(call, call.footprint(size)))
      return encode(answer::toMessage, call.footprint(size), call);
    metrics.sentBytes.inc(size);
    return call.encoding().respond(answer, size, new AnswerOutput(answers, reader, call, 1));
  }

  private CompletionStage<Response> respondWhole(
      Method<?> method, Message response, HttpCall call) {
    long footprint = call.footprint(response);
    if (footprint == 0) return send(method, response, 0, call);
    Optional<RpcError> tooLarge = answers.checkSize(footprint);
    if (tooLarge.isPresent()) return completedFuture(refuse(method, tooLarge.get(), call));
    // An answer that waits must not keep other requests out.
    call.reservation.release();
    long room = answers.clamp(footprint);
    return answers
        .reserve(call.connection(), room)
        .thenCompose(
            turn ->
                turn.fold(
                    granted -> send(method, response, room, call),
                    refusal -> completedFuture(refuse(method, refusal, call))));
  }

  private CompletionStage<Response> send(
      Method<?> method, Message response, long reserved, HttpCall call) {
    metrics.of(method).ended(Code.OK, call.elapsedNanos());
    Supplier<Response> encoding = () -> encode(() -> response, reserved, call);
    if (response.getSerializedSize() <= AnswerReader.MAX_INLINE_BYTES)
      return completedFuture(encoding.get());
    // The call may have written, so it is too late to refuse it as overload.
    return bulk.submit(call, encoding, encoding);
  }

  private boolean tryReserve(HttpCall call, long footprint) {
    return footprint == 0 || answers.tryReserve(call.connection(), footprint);
  }

  private Response encode(Supplier<Message> answer, long reserved, HttpCall call) {
    try {
      Message response = answer.get();
      Response encoded = call.encoding().respond(response);
      metrics.sentBytes.inc(response.getSerializedSize());
      if (reserved > 0) call.countUnsent(encoded.content().length(), 1);
      return encoded;
    } finally {
      if (reserved > 0) call.connection().answers.giveBack(reserved);
    }
  }

  private Response refuse(Method<?> method, RpcError error, HttpCall call) {
    metrics.of(method).ended(error.code(), call.elapsedNanos());
    return call.encoding().respond(error);
  }
}
