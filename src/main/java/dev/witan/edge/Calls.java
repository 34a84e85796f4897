package dev.witan.edge;

import static java.util.concurrent.CompletableFuture.completedFuture;

import com.google.protobuf.Message;
import dev.witan.member.LocalMember;
import dev.witan.wire.AnswerSize;
import dev.witan.wire.Result;
import dev.witan.wire.RpcError;
import io.grpc.Status.Code;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Executor;
import java.util.concurrent.RejectedExecutionException;
import org.apache.pekko.actor.typed.ActorSystem;
import org.apache.pekko.http.javadsl.model.HttpEntity;
import org.apache.pekko.http.javadsl.model.HttpRequest;
import org.apache.pekko.http.javadsl.model.HttpResponse;
import org.apache.pekko.http.javadsl.model.ws.WebSocketUpgrade;
import org.apache.pekko.util.ByteString;

/** Runs a call from its headers to its answer, whatever its encoding. */
final class Calls {
  /** What stands between a client and the member. */
  record Bounds(Gatekeeper gate, Budget requests, Answers answers, OpenStreams streams) {}

  /** Encoding more than this would keep other calls off the dispatcher. */
  private static final int MAX_INLINE_RESPONSE_BYTES = 64 * 1024;

  private final ActorSystem<?> system;
  private final LocalMember member;
  private final Executor bulk;
  private final Duration requestTimeout;
  private final Bounds bounds;
  private final CallMetrics metrics;
  private final StreamCalls streams;

  Calls(
      ActorSystem<?> system,
      LocalMember member,
      Duration requestTimeout,
      Executor bulk,
      Bounds bounds,
      Traffic traffic) {
    this.system = system;
    this.member = member;
    this.bulk = bulk;
    this.requestTimeout = requestTimeout;
    this.bounds = bounds;
    metrics = new CallMetrics(member.metrics(), traffic);
    streams = new StreamCalls(system, bounds, metrics);
  }

  <Q extends Message> CompletionStage<HttpResponse> serve(
      Method<Q> method, HttpRequest request, Encoding encoding) {
    Result<HttpCall> started = start(method, request, encoding);
    if (started instanceof Result.Failed<HttpCall> failed) {
      Bodies.discard(request.entity(), system);
      return completedFuture(encoding.respond(failed.error()));
    }
    HttpCall call = started.orThrow();
    try {
      CompletionStage<HttpResponse> answer =
          method.handler() instanceof Method.Unary<Q> unary
              ? run(method, unary, request.entity(), call)
              : streams.run(method, request.entity(), call);
      return answer.handle(
          (response, bug) -> {
            call.hold.release();
            return bug == null ? response : encoding.respond(EdgeErrors.of(method, bug));
          });
    } catch (RuntimeException bug) {

      call.hold.release();
      return completedFuture(encoding.respond(EdgeErrors.of(method, bug)));
    }
  }

  <Q extends Message> HttpResponse serveSocket(
      Method<Q> method, HttpRequest request, WebSocketUpgrade upgrade, Encoding encoding) {
    return start(method, request, encoding)
        .fold(
            call -> upgrade.handleMessagesWith(streams.overSocket(method, call)),
            encoding::respond);
  }

  /**
   * Renders a page for a caller whom the rule admits. It is no call, so the metrics leave it out.
   */
  CompletionStage<HttpResponse> serveGuarded(
      Page page, Rule rule, HttpRequest request, Encoding encoding) {
    return Stages.ifOk(
            HttpCall.start(request, encoding, new RequestHold(bounds.requests()), requestTimeout),
            call -> bounds.gate().admit(rule, call))
        .thenCompose(
            admitted ->
                admitted.fold(
                    nothing -> page.render().apply(request.getUri().query()),
                    refusal -> completedFuture(encoding.respond(refusal))));
  }

  private Result<HttpCall> start(Method<?> method, HttpRequest request, Encoding encoding) {
    metrics.of(method).started();
    Result<HttpCall> started =
        HttpCall.start(request, encoding, new RequestHold(bounds.requests()), requestTimeout)
            .flatMap(
                call ->
                    member.isLeaderless() && call.needsLeader()
                        ? Result.failed(EdgeErrors.NO_LEADER)
                        : Result.ok(call));
    if (started instanceof Result.Failed<HttpCall> failed)
      metrics.of(method).ended(failed.error().code(), 0);
    return started;
  }

  private <Q extends Message> CompletionStage<HttpResponse> run(
      Method<Q> method, Method.Unary<Q> unary, HttpEntity entity, HttpCall call) {
    CompletionStage<Result<Q>> admitted =
        Stages.then(
            StreamedBody.read(entity, call, system),
            body ->
                Stages.ifOk(
                    decode(body, method, call),
                    request -> bounds.gate().admit(method, request, call, call.timeLeft())));
    return Stages.then(admitted, request -> unary.handle(request, call))
        .thenCompose(result -> respond(method, result, call));
  }

  private <Q extends Message> Result<Q> decode(ByteString body, Method<Q> method, HttpCall call) {
    metrics.receivedBytes.inc(body.length());
    if (call.isExpired()) return Result.failed(EdgeErrors.TIMED_OUT);
    // A compressed body shows its size only now.
    return call.encoding()
        .decode(body, method, call)
        .flatMap(
            request ->
                call.hold
                    .raiseTo(Math.max(body.length(), request.getSerializedSize()), true)
                    .<Result<Q>>map(Result::failed)
                    .orElseGet(() -> Result.ok(request)));
  }

  private CompletionStage<HttpResponse> respond(
      Method<?> method, Result<Message> result, HttpCall call) {
    if (result instanceof Result.Failed<Message> failed)
      return refuse(method, call.asCallerSees(failed.error()), call);
    Message response = result.orThrow();
    AnswerSize size = AnswerSize.of(response);
    long footprint = call.footprint(size);
    Optional<RpcError> refusal =
        footprint == 0 ? Optional.empty() : bounds.answers().reserve(footprint);
    if (refusal.isPresent()) return refuse(method, refusal.get(), call);
    metrics.of(method).ended(Code.OK, call.elapsedNanos());
    if (size.bytes() <= MAX_INLINE_RESPONSE_BYTES)
      return completedFuture(encode(response, footprint, call));
    try {
      return CompletableFuture.supplyAsync(() -> encode(response, footprint, call), bulk);
    } catch (RejectedExecutionException e) {
      // The call may have written, so it is too late to refuse it as overload.
      return completedFuture(encode(response, footprint, call));
    }
  }

  private HttpResponse encode(Message response, long reserved, HttpCall call) {
    try {
      HttpResponse encoded = call.encoding().respond(response);
      metrics.sentBytes.inc(response.getSerializedSize());
      if (reserved > 0) call.owe(encoded.entity().getContentLengthOption().orElse(0), 1);
      return encoded;
    } finally {
      if (reserved > 0) bounds.answers().budget.giveBack(reserved);
    }
  }

  private CompletionStage<HttpResponse> refuse(Method<?> method, RpcError error, HttpCall call) {
    metrics.of(method).ended(error.code(), call.elapsedNanos());
    return completedFuture(call.encoding().respond(error));
  }
}
