package dev.witan.server;

import static java.util.concurrent.CompletableFuture.completedFuture;

import com.google.protobuf.Message;
import dev.witan.api.MembershipOutcome;
import dev.witan.api.MembershipRequest;
import dev.witan.client.LeaveTargets;
import dev.witan.client.grpc.Backend;
import dev.witan.client.grpc.MembershipWire;
import dev.witan.client.grpc.Rpc;
import dev.witan.member.replica.MemberErrors;
import dev.witan.wire.RpcError;
import dev.witan.wire.RpcException;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.function.BiFunction;
import java.util.function.Function;
import org.apache.pekko.actor.typed.ActorSystem;
import org.apache.pekko.pattern.Patterns;
import org.apache.pekko.stream.javadsl.Source;

/**
 * The member in this JVM, as the actor protocol's backend. Its streams run in the host's system.
 */
@SuppressWarnings("unchecked") // A method's name fixes the type of its answers.
public record LocalBackend(
    ActorSystem<?> host, Server server, Duration timeout, LeaveTargets leavers) implements Backend {
  private static final Duration PAUSE = Duration.ofMillis(50);

  @Override
  public <Q extends Message, R extends Message> CompletionStage<R> call(
      Rpc<Q, R> rpc, Q request, Duration limit) {
    return onceServing(
        limit,
        (run, left) ->
            run.directCalls()
                .call(rpc.name(), request, left, host)
                .thenApply(result -> (R) result.orThrow()));
  }

  @Override
  public <Q extends Message, R extends Message> Source<R, ?> stream(
      Rpc<Q, R> rpc, Source<Q, ?> requests) {
    Function<MemberRun, Source<R, ?>> open =
        run -> run.directCalls().stream(rpc.name(), requests, timeout).map(answer -> (R) answer);
    return server
        .serving()
        .map(open)
        .orElseGet(
            () ->
                Source.lazyCompletionStage(
                        () -> onceServing(timeout, (run, left) -> completedFuture(run)))
                    .flatMapConcat(open::apply));
  }

  @Override
  public CompletionStage<MembershipOutcome> changeMembership(MembershipRequest request) {
    return onceServing(
            request.timeout(),
            (run, left) ->
                run.member()
                    .changeMembership(
                        leavers.aim(request, run.member().status().id()).withTimeout(left), false))
        .exceptionally(neverServed -> MembershipWire.untaken(request, RpcError.of(neverServed)));
  }

  @Override
  public boolean failsOver() {
    return false;
  }

  /** Polls, since a wait of hours would otherwise pile up the calls that have timed out. */
  private <T> CompletionStage<T> onceServing(
      Duration limit, BiFunction<MemberRun, Duration, CompletionStage<T>> call) {
    Optional<MemberRun> run = server.serving();
    if (run.isPresent()) return call.apply(run.get(), limit);
    return limit.compareTo(PAUSE) < 0
        ? CompletableFuture.failedFuture(new RpcException(MemberErrors.NEVER_PROPOSED))
        : Patterns.after(PAUSE, host, () -> onceServing(limit.minus(PAUSE), call));
  }
}
