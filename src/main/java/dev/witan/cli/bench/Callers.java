package dev.witan.cli.bench;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.witan.client.grpc.Connection;
import dev.witan.wire.Result;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicInteger;
import org.HdrHistogram.Histogram;

/** A closed loop: each caller makes its next call when its last has ended, and has no thread. */
final class Callers {
  interface Work {
    /** Makes one call, or none if the work is over. */
    Optional<CompletableFuture<? extends Result<?>>> next(Connection connection);
  }

  /** Without it, the callers of a dead member would spin and take the CPU from the others. */
  private static final Executor AFTER_A_PAUSE =
      CompletableFuture.delayedExecutor(20, MILLISECONDS, Runnable::run);

  private final Work work;
  private final AtomicInteger calling;

  /** In nanoseconds. With two digits, a percentile is never too low, and less than 1% too high. */
  private final Histogram latencies = new Histogram(2);

  private final Faults faults = new Faults();
  private final long began = System.nanoTime();
  private final CompletableFuture<Figures.Calls> done = new CompletableFuture<>();

  private Callers(int count, Work work) {
    this.work = work;
    calling = new AtomicInteger(count);
  }

  static Callers start(int count, List<Connection> connections, Work work) {
    var callers = new Callers(count, work);
    for (int i = 0; i < count; i++) callers.call(connections.get(i % connections.size()));
    return callers;
  }

  /** Completes once no call is under way. */
  CompletableFuture<Figures.Calls> done() {
    return done;
  }

  synchronized long succeeded() {
    return latencies.getTotalCount();
  }

  long failed() {
    return faults.count();
  }

  Duration elapsed() {
    return Duration.ofNanos(System.nanoTime() - began);
  }

  private void call(Connection connection) {
    if (done.isDone()) return;
    long start = System.nanoTime();
    try {
      var call = work.next(connection);
      if (call.isPresent()) {
        var unused =
            call.get()
                .thenAccept(result -> ended(connection, result, System.nanoTime() - start))
                .exceptionally(
                    bug -> {
                      done.completeExceptionally(bug);
                      return null;
                    });
      } else if (calling.decrementAndGet() == 0) {
        done.complete(new Figures.Calls(succeeded(), faults.list(), elapsed(), latency()));
      }
    } catch (RuntimeException bug) {
      // Lost in a callback, it would leave the run waiting for this caller for good.
      done.completeExceptionally(bug);
    }
  }

  private void ended(Connection connection, Result<?> result, long nanos) {
    if (result instanceof Result.Failed<?> failed) {
      faults.add(failed.error());
      AFTER_A_PAUSE.execute(() -> call(connection));
      return;
    }
    synchronized (this) {
      latencies.recordValue(nanos);
    }
    call(connection);
  }

  private synchronized Optional<Figures.Latency> latency() {
    return succeeded() == 0
        ? Optional.empty()
        : Optional.of(new Figures.Latency(at(50), at(90), at(99), at(99.9), at(100)));
  }

  private Duration at(double percentile) {
    return Duration.ofNanos(latencies.getValueAtPercentile(percentile));
  }
}
