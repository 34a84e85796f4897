package dev.witan.plain;

import static java.util.Objects.requireNonNull;

import dev.witan.api.Failed;
import dev.witan.api.WitanException;
import dev.witan.client.grpc.Failures;
import dev.witan.recipes.Callbacks;
import dev.witan.wire.RpcException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeoutException;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import org.apache.pekko.stream.AbruptStageTerminationException;
import org.apache.pekko.stream.AbruptTerminationException;

/**
 * A call that is under way, to be waited for or given out as a stage. A caller who leaves cancels
 * it, and what it had already won is given back.
 *
 * @param source completes on Witan's threads
 * @param value makes the result, once the source is done, and may throw
 */
record PendingCall<T>(
    boolean writes, CompletableFuture<?> source, Supplier<T> value, Runnable undo) {
  static <T> PendingCall<T> of(boolean writes, CompletableFuture<T> source) {
    return new PendingCall<>(writes, source, source::join, () -> {});
  }

  <U> PendingCall<U> map(Function<T, U> convert) {
    return new PendingCall<>(writes, source, () -> convert.apply(value.get()), undo);
  }

  PendingCall<T> undoneBy(Consumer<T> giveBack) {
    return new PendingCall<>(writes, source, value, () -> giveBack.accept(value.get()));
  }

  T await() {
    try {
      source.get();
      return value.get();
    } catch (ExecutionException e) {
      RuntimeException failure = failure(e);
      // Made anew, so that its trace shows the caller.
      throw failure instanceof WitanException own
          ? new WitanException(
              new Failed(own.reason(), own.mayHaveHappened(), requireNonNull(own.getMessage())))
          : failure;
    } catch (InterruptedException e) {
      abandon();
      Thread.currentThread().interrupt();
      throw new WitanException(
          new Failed(Failed.Reason.INTERRUPTED, writes, "The calling thread was interrupted"));
    }
  }

  CompletionStage<T> stage() {
    var stage = new CompletableFuture<T>();
    var unusedSource =
        source.whenCompleteAsync(
            (result, failure) -> {
              try {
                if (failure != null) stage.completeExceptionally(failure(failure));
                else if (!stage.complete(value.get())) Callbacks.LISTENERS.execute(undo);
              } catch (RuntimeException | Error e) {
                stage.completeExceptionally(e);
              }
            },
            Callbacks.STAGES);
    var unused = stage.whenComplete((result, failure) -> source.cancel(false));
    return stage;
  }

  private void abandon() {
    source.cancel(false);
    var unused = source.thenRunAsync(undo, Callbacks.LISTENERS);
  }

  /** What a function of the user's threw stays as it is. */
  private RuntimeException failure(Throwable wrapped) {
    Throwable cause = wrapped;
    while (cause instanceof ExecutionException || cause instanceof CompletionException)
      cause = requireNonNull(cause.getCause());
    if (cause instanceof RpcException) return new WitanException(Failures.reply(cause, writes));
    // Only a system that has terminated lets an ask or a stream end unanswered.
    if (cause instanceof TimeoutException
        || cause instanceof AbruptTerminationException
        || cause instanceof AbruptStageTerminationException)
      return new WitanException(new Failed(Failed.Reason.STOPPED, writes, "Witan has stopped"));
    if (cause instanceof Error error) throw error;
    return cause instanceof RuntimeException unchecked ? unchecked : new CompletionException(cause);
  }
}
