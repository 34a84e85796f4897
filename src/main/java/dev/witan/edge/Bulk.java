package dev.witan.edge;

import dev.witan.wire.Result;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Executor;
import java.util.concurrent.RejectedExecutionException;
import java.util.function.Supplier;

/** Runs slow work off the dispatcher that all calls share. */
record Bulk(Executor executor) {
  /** Work whose deadline passed in the queue is dropped, so that a backlog clears. */
  <T> CompletionStage<Result<T>> run(Call call, Supplier<Result<T>> work) {
    try {
      return CompletableFuture.supplyAsync(
          () -> call.isExpired() ? Result.failed(EdgeErrors.TIMED_OUT) : work.get(), executor);
    } catch (RejectedExecutionException e) {
      return Stages.failed(EdgeErrors.OVERLOADED);
    }
  }
}
