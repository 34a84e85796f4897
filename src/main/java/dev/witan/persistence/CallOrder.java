package dev.witan.persistence;

import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;

/**
 * Runs the calls of each persistence id one after another. An actor that restarts must not recover
 * before the write that it left under way has ended.
 */
final class CallOrder {
  private final Map<String, CompletableFuture<?>> latest = new ConcurrentHashMap<>();

  <T> CompletionStage<T> next(String persistenceId, Supplier<CompletionStage<T>> call) {
    var ended = new CompletableFuture<Boolean>();
    CompletableFuture<?> before = latest.put(persistenceId, ended);
    return (before == null ? Steps.attempt(call) : before.thenCompose(unused -> call.get()))
        .whenComplete(
            (value, failure) -> {
              latest.remove(persistenceId, ended);
              ended.complete(true);
            });
  }
}
