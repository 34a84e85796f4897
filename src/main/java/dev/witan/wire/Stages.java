package dev.witan.wire;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.CompletionStage;
import java.util.function.Function;

/** Chains the steps of a call, on whichever thread finished the step before. */
public final class Stages {
  private Stages() {}

  /** The failure itself, which a dependent stage wraps. */
  public static Throwable causeOf(Throwable failure) {
    Throwable cause = failure.getCause();
    return failure instanceof CompletionException && cause != null ? cause : failure;
  }

  public static <T> CompletionStage<Result<T>> ok(T value) {
    return CompletableFuture.completedFuture(Result.ok(value));
  }

  public static <T> CompletionStage<Result<T>> failed(RpcError error) {
    return CompletableFuture.completedFuture(Result.failed(error));
  }

  public static <T, U> CompletionStage<Result<U>> map(
      CompletionStage<Result<T>> step, Function<T, U> change) {
    return step.thenApply(result -> result.map(change));
  }

  public static <T, U> CompletionStage<Result<U>> then(
      CompletionStage<Result<T>> step, Function<T, CompletionStage<Result<U>>> next) {
    return step.thenCompose(result -> ifOk(result, next));
  }

  public static <T, U> CompletionStage<Result<U>> ifOk(
      Result<T> result, Function<T, CompletionStage<Result<U>>> next) {
    return result instanceof Result.Ok<T> ok
        ? next.apply(ok.value())
        : failed(((Result.Failed<T>) result).error());
  }
}
