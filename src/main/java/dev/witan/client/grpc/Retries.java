package dev.witan.client.grpc;

import com.google.common.collect.Comparators;
import com.google.protobuf.Message;
import dev.witan.wire.RpcError;
import dev.witan.wire.RpcException;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.function.IntPredicate;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.apache.pekko.actor.typed.ActorSystem;
import org.apache.pekko.pattern.Patterns;

/** Repeats a call until its deadline, but never one that could then take effect twice. */
public record Retries(Backend backend, ActorSystem<?> system) {
  static final Duration PAUSE = Duration.ofMillis(50);

  /** For a call that is harmless to repeat. A silent member gets only a part of the time. */
  public <Q extends Message, R extends Message> CompletionStage<R> repeatable(
      Rpc<Q, R> rpc, Q request) {
    return repeatable(rpc, request, backend.timeout());
  }

  public <Q extends Message, R extends Message> CompletionStage<R> repeatable(
      Rpc<Q, R> rpc, Q request, Duration timeout) {
    return repeatWhile(error -> backend.failsOver() && error.isPassing(), rpc, request, timeout);
  }

  /**
   * For a call on entities that is harmless to repeat. Even an embedded member gets it again, and
   * overload is waited out, as is the moment after a start in which a type is not yet in effect.
   */
  public <Q extends Message, R extends Message> CompletionStage<R> patiently(
      Rpc<Q, R> rpc, Q request) {
    return repeatWhile(
        error ->
            error.isPassing()
                || (error.reason() == RpcError.Reason.OVERLOADED && !error.isPastGrpcLimit())
                || error.reason() == RpcError.Reason.MACHINE_ABSENT,
        rpc,
        request,
        backend.timeout());
  }

  private <Q extends Message, R extends Message> CompletionStage<R> repeatWhile(
      Predicate<RpcError> worthRepeating, Rpc<Q, R> rpc, Q request, Duration timeout) {
    long deadline = System.nanoTime() + timeout.toNanos();
    Duration each = backend.failsOver() ? timeout.dividedBy(3) : timeout;
    return from(
        1,
        false,
        worthRepeating,
        tries -> until(deadline).compareTo(PAUSE.plus(PAUSE)) > 0,
        () -> backend.call(rpc, request, Comparators.min(each, until(deadline))));
  }

  public <Q extends Message, R extends Message> CompletionStage<R> once(Rpc<Q, R> rpc, Q request) {
    long deadline = System.nanoTime() + backend.timeout().toNanos();
    // A write that is sent with too little time left would turn a clean refusal into doubt.
    Duration least = PAUSE.plus(backend.timeout().dividedBy(5));
    return run(
        false,
        tries -> until(deadline).compareTo(least) > 0,
        () -> backend.call(rpc, request, until(deadline)));
  }

  /** With a schedule of the caller's: {@code mayGoOn} is told how many tries there have been. */
  public <R> CompletionStage<R> run(
      boolean repeatable, IntPredicate mayGoOn, Supplier<CompletionStage<R>> attempt) {
    return from(
        1,
        false,
        error -> backend.failsOver() && error.isPassing() && (repeatable || !error.inDoubt()),
        mayGoOn,
        attempt);
  }

  /** Pekko's scheduler refuses more ticks than an int can count. */
  public Duration longestTimer() {
    return Duration.ofSeconds(
        (long) (0.9 * Integer.MAX_VALUE / system.classicSystem().scheduler().maxFrequency()));
  }

  /** The time that is left until a reading of {@link System#nanoTime}, and never none. */
  static Duration until(long deadline) {
    return Duration.ofNanos(Math.max(1, deadline - System.nanoTime()));
  }

  private <R> CompletionStage<R> from(
      int tries,
      boolean inDoubt,
      Predicate<RpcError> worthRepeating,
      IntPredicate mayGoOn,
      Supplier<CompletionStage<R>> attempt) {
    return attempt
        .get()
        .exceptionallyCompose(
            failure -> {
              RpcError latest = RpcError.of(failure);
              // A try that is refused as forgotten ran nothing, so only the earlier ones count.
              boolean ran =
                  latest.inDoubt() && latest.reason() != RpcError.Reason.REQUEST_FORGOTTEN;
              RpcError error = latest.withDoubt(inDoubt || ran);
              return worthRepeating.test(error) && mayGoOn.test(tries)
                  ? Patterns.after(
                      PAUSE,
                      system,
                      () -> from(tries + 1, error.inDoubt(), worthRepeating, mayGoOn, attempt))
                  : CompletableFuture.failedStage(new RpcException(error));
            });
  }
}
