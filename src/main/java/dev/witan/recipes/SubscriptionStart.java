package dev.witan.recipes;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;

/** Gives a caller its subscription only once that can miss nothing. */
final class SubscriptionStart {
  private SubscriptionStart() {}

  /** Fails if the subscription does first. If it is completed from outside, that is closed. */
  static <T> CompletableFuture<T> when(
      CompletionStage<?> start, T handle, Subscription subscription) {
    var started = new CompletableFuture<T>();
    var unusedStart = start.thenRun(() -> started.complete(handle));
    var unusedEnd =
        subscription.ended.whenComplete(
            (done, failure) -> {
              if (failure != null) started.completeExceptionally(failure);
            });
    var unused =
        started.whenCompleteAsync(
            (given, failure) -> {
              if (failure != null) subscription.close();
            },
            Callbacks.LISTENERS);
    return started;
  }
}
