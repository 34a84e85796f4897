package dev.witan.testkit;

import com.google.common.base.Throwables;
import com.google.common.util.concurrent.ThreadFactoryBuilder;
import com.google.common.util.concurrent.Uninterruptibles;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.ThreadFactory;
import java.util.function.Consumer;

/** Makes and ends the kit's own threads. */
final class KitThreads {
  private static final Duration GRACE = Duration.ofSeconds(10);

  private KitThreads() {}

  static ThreadFactory named(String job) {
    return new ThreadFactoryBuilder()
        .setNameFormat("witan-test-" + job + "-%d")
        .setDaemon(true)
        .build();
  }

  static void end(ExecutorService executor) {
    executor.shutdownNow();
    var unused = Uninterruptibles.awaitTerminationUninterruptibly(executor, GRACE);
  }

  /** Acts on all side by side, and throws the first failure once all are done. */
  static <T> void forEach(List<T> items, Consumer<T> action) {
    ExecutorService threads = Executors.newCachedThreadPool(named("each"));
    try {
      CompletableFuture.allOf(
              items.stream()
                  .map(item -> CompletableFuture.runAsync(() -> action.accept(item), threads))
                  .toArray(CompletableFuture<?>[]::new))
          .join();
    } catch (CompletionException e) {
      Throwables.throwIfUnchecked(Objects.requireNonNull(e.getCause()));
      throw e;
    } finally {
      end(threads);
    }
  }
}
