package dev.witan.edge.rpc;

import static java.util.concurrent.CompletableFuture.completedFuture;

import com.google.protobuf.Message;
import dev.witan.edge.http.Request;
import dev.witan.edge.http.RequestBody;
import dev.witan.edge.http.Response;
import dev.witan.edge.http.ResponseBudget;
import dev.witan.edge.limits.EdgeErrors;
import dev.witan.edge.method.AccessRule;
import dev.witan.edge.method.AnswerReader;
import dev.witan.edge.method.FairExecutor;
import dev.witan.edge.method.Method;
import dev.witan.member.local.LocalMember;
import dev.witan.member.observe.SlowCalls;
import dev.witan.member.replica.MemberErrors;
import dev.witan.wire.Result;
import dev.witan.wire.Stages;
import java.time.Duration;
import java.util.concurrent.CompletionStage;
import java.util.function.Supplier;
import org.apache.pekko.actor.typed.ActorSystem;
import org.apache.pekko.util.ByteString;

/** Runs a call from its headers to its answer, whatever its encoding. */
public final class Calls {
  /** What stands between a client and the member. */
  public record Bounds(
      CallAdmission admission, ResponseBudget answers, AnswerReader reader, OpenStreams streams) {}

  private final LocalMember member;
  private final UnaryAnswers unaryAnswers;
  private final Duration requestTimeout;
  private final Bounds bounds;
  private final CallMetrics metrics;
  private final StreamCalls streams;
  private final SlowCalls slow;

  public Calls(
      ActorSystem<?> system,
      LocalMember member,
      Duration requestTimeout,
      FairExecutor bulk,
      Bounds bounds,
      RecentTraffic traffic,
      SlowCalls slow) {
    this.slow = slow;
    this.member = member;

    this.requestTimeout = requestTimeout;
    this.bounds = bounds;
    metrics = new CallMetrics(member.metrics(), traffic);
    unaryAnswers = new UnaryAnswers(bounds.answers(), bounds.reader(), bulk, metrics);
    streams = new StreamCalls(system, bounds, metrics);
  }

  <Q extends Message> CompletionStage<Response> serve(
      Method<Q> method, Request request, Encoding encoding) {
    Result<HttpCall> started = start(method, request, encoding);
    if (started instanceof Result.Failed<HttpCall> failed)
      return completedFuture(encoding.respond(failed.error()));
    HttpCall call = started.orThrow();
    try {
      CompletionStage<Response> answer =
          method.handler() instanceof Method.Unary<Q> unary
              ? run(method, unary, request.body(), call)
              : streams.run(method, request.body(), call);
      return answer.handle(
          (response, bug) -> {
            call.reservation.release();
            return bug == null ? response : encoding.respond(EdgeErrors.of(method.name(), bug));
          });
    } catch (RuntimeException bug) {
      call.reservation.release();
      return completedFuture(encoding.respond(EdgeErrors.of(method.name(), bug)));
    }
  }

  <Q extends Message> Response serveSocket(Method<Q> method, Request request, Encoding encoding) {
    return start(method, request, encoding)
        .fold(call -> streams.overSocket(method, request.body(), call), encoding::respond);
  }

  /**
   * Renders a page for a caller whom the rule admits. It is no call, so the metrics leave it out.
   */
  CompletionStage<Response> serveGuarded(
      Supplier<CompletionStage<Response>> page,
      AccessRule rule,
      Request request,
      Encoding encoding) {
    Result<HttpCall> started = HttpCall.start(request, encoding, requestTimeout);
    return Stages.ifOk(started, call -> bounds.admission().admit(rule, call))
        .thenCompose(
            admitted ->
                admitted.fold(
                    nothing -> page.get(), refusal -> completedFuture(encoding.respond(refusal))));
  }

  private Result<HttpCall> start(Method<?> method, Request request, Encoding encoding) {
    metrics.of(method).started();
    Result<HttpCall> started =
        HttpCall.start(request, encoding, requestTimeout)
            .flatMap(
                call ->
                    member.isLeaderless() && call.needsLeader()
                        ? Result.failed(EdgeErrors.NO_LEADER)
                        : Result.ok(call));
    if (started instanceof Result.Failed<HttpCall> failed)
      metrics.of(method).ended(failed.error().code(), 0);
    return started;
  }

  private <Q extends Message> CompletionStage<Response> run(
      Method<Q> method, Method.Unary<Q> unary, RequestBody body, HttpCall call) {
    CompletionStage<Result<Q>> admitted =
        Stages.then(
            Stages.then(BodyCollector.read(body, call), bytes -> decode(bytes, method, call)),
            request -> bounds.admission().admit(method, request, call, call.timeLeft()));
    return admitted.thenCompose(
        request ->
            request.fold(
                valid -> answer(method, unary, valid, call),
                refusal -> unaryAnswers.respond(method, Result.failed(refusal), call)));
  }

  private <Q extends Message> CompletionStage<Response> answer(
      Method<Q> method, Method.Unary<Q> unary, Q request, HttpCall call) {
    return unary
        .handle(request, call)
        .thenCompose(result -> unaryAnswers.respond(method, result, call))
        .thenApply(
            response -> {
              slow.answered(method.name(), request, call.connection().remote, call.elapsedNanos());
              return response;
            });
  }

  private <Q extends Message> CompletionStage<Result<Q>> decode(
      ByteString body, Method<Q> method, HttpCall call) {
    metrics.receivedBytes.inc(body.length());
    if (call.isExpired()) return Stages.failed(MemberErrors.TIMED_OUT);
    return Stages.ifOk(
        call.encoding().decode(body, method, call),
        request -> {
          // A compressed body shows its size only now.
          long size = Math.max(body.length(), request.getSerializedSize());
          return call.reservation.tryRaiseTo(size, true)
              ? Stages.ok(request)
              : Stages.map(
                  call.reservation.awaitRoom(size, true, size, call.timeLeft()),
                  granted -> request);
        });
  }
}
