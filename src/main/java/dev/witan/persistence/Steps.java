package dev.witan.persistence;

import dev.witan.wire.Stages;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import scala.concurrent.Future;
import scala.concurrent.Promise;

/** Chains stages, and hands them to Pekko. */
final class Steps {
  private Steps() {}

  /** What the step throws fails the stage. */
  static <T> CompletionStage<T> attempt(Supplier<? extends CompletionStage<T>> step) {
    try {
      return step.get();
    } catch (RuntimeException e) {
      return CompletableFuture.failedStage(e);
    }
  }

  /** Takes steps until one gives a last value. Neither the stack nor a chain of stages grows. */
  static <T> CompletionStage<T> until(
      T first, Predicate<T> isLast, Function<T, CompletionStage<T>> step) {
    var last = new CompletableFuture<T>();
    goOn(first, isLast, step, last);
    return last;
  }

  /** Users match on the class of a failure, so it is unwrapped. */
  static <T extends @Nullable Object> Future<T> toScala(CompletionStage<T> stage) {
    Promise<T> promise = Promise.apply();
    var unused =
        stage.whenComplete(
            (value, failure) -> {
              if (failure == null) promise.success(value);
              else promise.failure(Stages.causeOf(failure));
            });
    return promise.future();
  }

  static Future<Void> ended(CompletionStage<?> stage) {
    return toScala(stage.thenRun(() -> {}));
  }

  private static <T> void goOn(
      T from,
      Predicate<T> isLast,
      Function<T, CompletionStage<T>> step,
      CompletableFuture<T> last) {
    for (T value = from; ; ) {
      if (isLast.test(value)) {
        last.complete(value);
        return;
      }
      T now = value;
      CompletableFuture<T> next = attempt(() -> step.apply(now)).toCompletableFuture();
      if (!next.isDone() || next.isCompletedExceptionally()) {
        var unused =
            next.whenComplete(
                (reached, failure) -> {
                  if (failure == null) goOn(reached, isLast, step, last);
                  else last.completeExceptionally(failure);
                });
        return;
      }
      value = next.join();
    }
  }
}
