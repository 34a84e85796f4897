package dev.witan.edge;

import static java.util.concurrent.CompletableFuture.completedFuture;

import com.google.common.base.Throwables;
import com.google.protobuf.Message;
import dev.witan.member.LocalMember;
import dev.witan.wire.Result;
import dev.witan.wire.RpcError;
import dev.witan.wire.RpcException;
import io.grpc.Status.Code;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Executor;
import java.util.concurrent.RejectedExecutionException;
import org.apache.pekko.actor.typed.ActorSystem;
import org.apache.pekko.http.javadsl.model.HttpEntity;
import org.apache.pekko.http.javadsl.model.HttpRequest;
import org.apache.pekko.http.javadsl.model.HttpResponse;
import org.apache.pekko.http.javadsl.model.ws.TextMessage;
import org.apache.pekko.http.javadsl.model.ws.WebSocketUpgrade;
import org.apache.pekko.japi.pf.PFBuilder;
import org.apache.pekko.stream.KillSwitches;
import org.apache.pekko.stream.SharedKillSwitch;
import org.apache.pekko.stream.javadsl.Flow;
import org.apache.pekko.stream.javadsl.Source;
import org.apache.pekko.util.ByteString;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Runs a call from its headers to its answer, whatever its encoding and shape. */
final class Calls {
  private static final Logger log = LoggerFactory.getLogger(Calls.class);

  /** Encoding more than this would keep other calls, and Raft, off the shared dispatcher. */
  private static final int MAX_INLINE_RESPONSE_BYTES = 64 * 1024;

  private final ActorSystem<?> system;
  private final LocalMember member;
  private final Executor bulk;
  private final Duration requestTimeout;
  private final OpenStreams streams;
  private final CallMetrics metrics;

  Calls(
      ActorSystem<?> system,
      LocalMember member,
      Duration requestTimeout,
      Executor bulk,
      OpenStreams streams) {
    this.system = system;
    this.member = member;
    this.bulk = bulk;
    this.requestTimeout = requestTimeout;
    metrics = new CallMetrics(member.metrics());
    this.streams = streams;
  }

  <Q extends Message> CompletionStage<HttpResponse> serve(
      Method<Q> method, HttpRequest request, Encoding encoding) {
    Result<Call> started = start(method, request, encoding);
    if (started instanceof Result.Failed<Call> failed) {
      Bodies.discard(request.entity(), system);
      return completedFuture(encoding.respond(failed.error()));
    }
    try {
      return run(method, request, encoding, started.orThrow())
          .exceptionally(bug -> encoding.respond(errorOf(method, bug)));
    } catch (RuntimeException bug) {
      // Pekko would answer a failed handler by closing the connection, with everyone's calls.
      return completedFuture(encoding.respond(errorOf(method, bug)));
    }
  }

  /** Each message of the socket is a piece of the body, and each answer is a message. */
  <Q extends Message> HttpResponse serveSocket(
      Method<Q> method, HttpRequest request, WebSocketUpgrade upgrade, Encoding encoding) {
    Result<Call> started = start(method, request, encoding);
    if (started instanceof Result.Failed<Call> failed) return encoding.respond(failed.error());
    Call call = started.orThrow();
    // A socket has no half-close, and Pekko keeps a closed one until the answers end.
    SharedKillSwitch whileOpen = KillSwitches.shared("socket");
    return upgrade.handleMessagesWith(
        Flow.of(org.apache.pekko.http.javadsl.model.ws.Message.class)
            .<ByteString, Object>flatMapConcat(
                message ->
                    (message.isText()
                            ? message.asTextMessage().getStreamedText().map(ByteString::fromString)
                            : message.asBinaryMessage().getStreamedData())
                        .mapMaterializedValue(unused -> unused))
            .mapError(Throwable.class, closed -> new RpcException(EdgeErrors.CANCELLED))
            .watchTermination(
                (unused, closed) -> closed.whenComplete((done, failure) -> whileOpen.shutdown()))
            .via(Bodies.drainedAfterCancel())
            .prefixAndTail(0)
            .flatMapConcat(
                body -> answers(method, decodeAll(body.second(), method, encoding, call), call))
            .via(whileOpen.flow())
            .map(answer -> TextMessage.create(JsonEncoding.line(answer))));
  }

  private Result<Call> start(Method<?> method, HttpRequest request, Encoding encoding) {
    metrics.of(method).started();
    Result<Call> started =
        Call.start(request, encoding.metadataPrefix(), requestTimeout)
            .flatMap(
                call ->
                    member.isLeaderless() && call.needsLeader()
                        ? Result.failed(EdgeErrors.NO_LEADER)
                        : Result.ok(call));
    if (started instanceof Result.Failed<Call> failed)
      metrics.of(method).ended(failed.error().code(), 0);
    return started;
  }

  private <Q extends Message> CompletionStage<HttpResponse> run(
      Method<Q> method, HttpRequest request, Encoding encoding, Call call) {
    HttpEntity entity = request.entity();
    if (method.handler() instanceof Method.Unary<Q> unary) {
      return whole(entity, encoding, call)
          .thenCompose(
              body ->
                  Stages.ifOk(
                      body.flatMap(bytes -> decode(bytes, method, encoding, call))
                          .flatMap(decoded -> admit(method, decoded)),
                      admitted -> unary.handle(admitted, call)))
          .thenCompose(result -> respond(method, result, encoding, call));
    }
    boolean bidi = method.handler() instanceof Method.BidiStream;
    // Answering HTTP/1.1 before its body has ended would cost the client its connection.
    if (bidi && (entity.isChunked() || entity instanceof HttpEntity.Strict)) {
      return encoding.stream(
          answers(method, decodeAll(Bodies.stream(entity), method, encoding, call), call));
    }
    return whole(entity, encoding, call)
        .thenCompose(
            body -> {
              Source<ByteString, ?> bytes = Source.lazySingle(body::orThrow);
              Source<Q, ?> requests =
                  bidi
                      ? decodeAll(bytes, method, encoding, call)
                      : bytes.map(all -> decode(all, method, encoding, call).orThrow());
              Source<Result<Message>, ?> answers = answers(method, requests, call);
              return method.handler() instanceof Method.Waiting
                  ? encoding.respondLater(answers)
                  : encoding.stream(answers);
            });
  }

  private CompletionStage<Result<ByteString>> whole(
      HttpEntity entity, Encoding encoding, Call call) {
    return entity instanceof HttpEntity.Strict strict
        ? Stages.ok(strict.getData())
        : StreamedBody.read(entity, encoding, call.timeLeft(), system);
  }

  private <Q extends Message> Result<Q> decode(
      ByteString body, Method<Q> method, Encoding encoding, Call call) {
    metrics.receivedBytes.inc(body.length());
    return call.isExpired()
        ? Result.failed(EdgeErrors.TIMED_OUT)
        : encoding.decode(body, method, call);
  }

  private <Q extends Message> Source<Q, ?> decodeAll(
      Source<ByteString, ?> body, Method<Q> method, Encoding encoding, Call call) {
    return body.via(encoding.framing())
        .map(
            piece -> {
              metrics.receivedBytes.inc(piece.length());
              return encoding.decode(piece, method, call).orThrow();
            });
  }

  private <Q extends Message> Result<Q> admit(Method<Q> method, Q request) {
    return member.status().isPlainLearner() && !method.onLearners().test(request)
        ? Result.failed(EdgeErrors.NOT_FOR_LEARNERS)
        : Result.ok(request);
  }

  private <Q extends Message> Source<Result<Message>, ?> answers(
      Method<Q> method, Source<Q, ?> requests, Call call) {
    Source<Q, ?> admitted = requests.map(request -> admit(method, request).orThrow());
    Source<Message, ?> responses =
        method.handler() instanceof Method.BidiStream<Q> bidi
            ? bidi.open(admitted, call).map(response -> response)
            : admitted
                .take(1)
                .flatMapConcat(
                    request -> answerOne(method, request, call).<Message>map(response -> response));
    return streams
        .guard(responses, call)
        .watchTermination(
            (unused, ended) ->
                ended.whenComplete(
                    (done, failure) ->
                        metrics.of(method).ended(codeOf(failure), call.elapsedNanos())))
        .map(
            response -> {
              metrics.sentBytes.inc(response.getSerializedSize());
              return Result.ok(response);
            })
        .recover(
            new PFBuilder<Throwable, Result<Message>>()
                .matchAny(failure -> Result.failed(errorOf(method, failure)))
                .build());
  }

  private static <Q extends Message> Source<? extends Message, ?> answerOne(
      Method<Q> method, Q request, Call call) {
    if (method.handler() instanceof Method.Waiting<Q> waiting) return waiting.await(request, call);
    if (method.handler() instanceof Method.ServerStream<Q> stream)
      return stream.open(request, call);
    return Source.completionStage(((Method.Unary<Q>) method.handler()).handle(request, call))
        .map(Result::orThrow);
  }

  private CompletionStage<HttpResponse> respond(
      Method<?> method, Result<Message> result, Encoding encoding, Call call) {
    metrics
        .of(method)
        .ended(
            result.fold(response -> Code.OK, error -> call.asCallerSees(error).code()),
            call.elapsedNanos());
    if (result instanceof Result.Failed<Message> failed)
      return completedFuture(encoding.respond(call.asCallerSees(failed.error())));
    Message response = result.orThrow();
    metrics.sentBytes.inc(response.getSerializedSize());
    if (response.getSerializedSize() <= MAX_INLINE_RESPONSE_BYTES)
      return completedFuture(encoding.respond(response));
    try {
      return CompletableFuture.supplyAsync(() -> encoding.respond(response), bulk);
    } catch (RejectedExecutionException e) {
      // The call may have written, so it is too late to refuse it as overload.
      return completedFuture(encoding.respond(response));
    }
  }

  private static Code codeOf(@Nullable Throwable failure) {
    if (failure == null) return Code.OK;
    return Throwables.getRootCause(failure) instanceof RpcException expected
        ? expected.error().code()
        : Code.CANCELLED;
  }

  private static RpcError errorOf(Method<?> method, Throwable failure) {
    if (Throwables.getRootCause(failure) instanceof RpcException expected) return expected.error();
    log.error("A call to {} failed unexpectedly", method.name(), failure);
    return EdgeErrors.BUG;
  }
}
