package dev.witan.client;

import com.google.protobuf.Message;
import dev.witan.client.Backend.CallException;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.function.Function;
import org.apache.pekko.actor.typed.ActorSystem;
import org.apache.pekko.pattern.Patterns;

/** Repeats a call until its deadline, but never one that could then take effect twice. */
record Tries(Backend backend, ActorSystem<?> system) {
  static final Duration PAUSE = Duration.ofMillis(50);

  /** For a call that is harmless to repeat. A silent member gets only a part of the time. */
  <R extends Message> CompletionStage<R> repeatable(Rpc<R> rpc, Message request) {
    return repeatable(rpc, request, backend.timeout());
  }

  <R extends Message> CompletionStage<R> repeatable(Rpc<R> rpc, Message request, Duration timeout) {
    Duration each = backend.failsOver() ? timeout.dividedBy(3) : timeout;
    return from(
        System.nanoTime() + timeout.toNanos(),
        true,
        false,
        left -> backend.call(rpc, request, Collections.min(List.of(each, left))));
  }

  <R extends Message> CompletionStage<R> once(Rpc<R> rpc, Message request) {
    return from(
        System.nanoTime() + backend.timeout().toNanos(),
        false,
        false,
        left -> backend.call(rpc, request, left));
  }

  /** Pekko's scheduler refuses more ticks than an int can count. */
  Duration longestTimer() {
    return Duration.ofSeconds(
        (long) (0.9 * Integer.MAX_VALUE / system.classicSystem().scheduler().maxFrequency()));
  }

  <T> CompletionStage<T> later(Duration delay, Callable<CompletionStage<T>> step) {
    return Patterns.after(delay, system, step);
  }

  /** A write that is sent with too little time left would turn a clean refusal into doubt. */
  private Duration leastForATry(boolean repeatable) {
    return PAUSE.plus(repeatable ? PAUSE : backend.timeout().dividedBy(5));
  }

  private <R> CompletionStage<R> from(
      long deadline,
      boolean repeatable,
      boolean inDoubt,
      Function<Duration, CompletionStage<R>> attempt) {
    return attempt
        .apply(Duration.ofNanos(Math.max(1, deadline - System.nanoTime())))
        .exceptionallyCompose(
            failure -> {
              CallException call = Failures.of(failure);
              boolean doubt = Failures.isInDoubt(call);
              boolean again =
                  backend.failsOver()
                      && Failures.isPassing(call)
                      && (repeatable || !doubt)
                      && deadline - System.nanoTime() > leastForATry(repeatable).toNanos();
              if (again)
                return later(PAUSE, () -> from(deadline, repeatable, inDoubt || doubt, attempt));
              return CompletableFuture.failedStage(inDoubt ? call.afterDoubt() : call);
            });
  }
}
