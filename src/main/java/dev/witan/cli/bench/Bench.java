package dev.witan.cli.bench;

import static java.util.Locale.ROOT;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import com.google.common.util.concurrent.Uninterruptibles;
import dev.witan.client.grpc.Connection;
import dev.witan.client.grpc.Connections;
import dev.witan.client.grpc.StatusErrors;
import dev.witan.client.grpc.StepException;
import dev.witan.wire.RpcError;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.LongSupplier;
import org.apache.pekko.actor.typed.ActorSystem;
import org.jspecify.annotations.Nullable;

/**
 * The steps of one run, which block, and throw a {@link StepException} if they cannot go on. Each
 * stretch of calls ends before the next begins, so no call or event is counted in the wrong one,
 * and the clean-up comes after the last put.
 */
public final class Bench {
  /** Why a run ended early. */
  public enum Cut {
    INTERRUPTED,
    WRITE_LIMIT
  }

  private static final long TICK_MILLIS = 200;

  private final BenchPlan plan;
  private final List<Connection> connections;
  private final Duration timeout;
  private final ActorSystem<?> system;
  private final Consumer<String> progress;
  private final BenchKeys keys;
  private final AtomicLong written = new AtomicLong();
  private final AtomicReference<@Nullable Cut> cut = new AtomicReference<>();

  public Bench(BenchPlan plan, Connections client, Consumer<String> progress) {
    this.plan = plan;
    connections = client.all();
    timeout = client.settings().timeout();
    system = client.system();
    this.progress = progress;
    keys = new BenchKeys(plan);
  }

  /** Tries each connection, and returns how many keys the prefix holds. It writes nothing. */
  public long survey() {
    for (Connection connection : connections) {
      progress.accept("Connecting to " + connection);
      connection.open();
      long found = keys.count(connection);
      if (found > 0) return found;
    }
    return 0;
  }

  /** Empty if the run was cut short before anything was measured. */
  public Optional<Figures> run() {
    // A put that can never succeed should be one error now, and not a run full of them.
    Connection first = connections.get(0);
    if (!mayPut()) return Optional.empty();
    first.require("write under " + plan.prefix(), keys.put(first, 0));
    if (plan.workload() == Workload.GET) fill();

    try (var watchers = new Watchers(plan.watchers(), connections, keys.watch(), system)) {
      awaitCreation(watchers);
      Figures.Calls warmUp = callFor("Warming up", plan.warmUp());
      long due = warmUp.succeeded() * plan.watchers();
      awaitEvents(watchers, due);
      if (isCut()) return Optional.empty();

      long before = watchers.events();
      Figures.Calls measured = callFor("Measuring", plan.length());
      long inTime = watchers.events() - before;
      due += measured.succeeded() * plan.watchers();
      awaitEvents(watchers, due);
      long all = watchers.events();
      // Those that an interrupted run did not wait for may yet have come.
      long missing = isInterrupted() ? 0 : Math.max(0, due - all);
      var events = new Figures.Events(inTime, all - before - inTime, missing, watchers.faults());
      return Optional.of(
          new Figures(warmUp, measured, Optional.of(events).filter(e -> plan.watchers() > 0)));
    }
  }

  /** Lets the calls under way end, and begins no more. Any thread may call it. */
  public void interrupt() {
    cut.set(Cut.INTERRUPTED);
  }

  public Optional<Cut> cut() {
    return Optional.ofNullable(cut.get());
  }

  /**
   * Deletes the run's keys, and returns how many keys the prefix still holds. Unlike the measured
   * calls it tries again, and at each endpoint.
   */
  public long cleanUp() {
    if (written.get() == 0) return 0;
    progress.accept("Deleting the keys");
    long tries = connections.stream().map(Connection::toString).distinct().count() + 2;
    for (int attempt = 1; ; attempt++) {
      Connection connection = connections.get((attempt - 1) % connections.size());
      try {
        // A user who may not write has left nothing, and may not delete either.
        if (keys.count(connection) == 0) return 0;
        keys.delete(connection);
        long left = keys.count(connection);
        // A put that timed out may have been applied after the delete.
        if (left == 0 || attempt == tries) return left;
      } catch (StepException e) {
        if (attempt == tries) throw e;
      }
      Uninterruptibles.sleepUninterruptibly(TICK_MILLIS, MILLISECONDS);
    }
  }

  /** Puts the other keys, so that every get has a value to fetch. */
  private void fill() {
    var next = new AtomicInteger(1);
    Figures.Calls puts =
        runCallers(
            connection -> {
              int number = next.getAndIncrement();
              return number < plan.keys() && mayPut()
                  ? Optional.of(keys.put(connection, number))
                  : Optional.empty();
            },
            callers -> {
              // One key short is as bad as many, so the rest are not tried.
              if (callers.failed() > 0) next.set(plan.keys());
              return String.format(
                  ROOT, "Putting the keys: %,d of %,d", callers.succeeded() + 1, plan.keys());
            });
    if (puts.failed() > 0)
      throw new StepException("put the keys to get", puts.faults().get(0).first().withDoubt(false));
  }

  private Figures.Calls callFor(String title, Duration length) {
    long end = System.nanoTime() + length.toNanos();
    return runCallers(
        connection -> {
          if (System.nanoTime() - end >= 0 || isCut()) return Optional.empty();
          int number = ThreadLocalRandom.current().nextInt(plan.keys());
          if (plan.workload() == Workload.GET) return Optional.of(keys.get(connection, number));
          return mayPut() ? Optional.of(keys.put(connection, number)) : Optional.empty();
        },
        callers -> {
          double seconds = callers.elapsed().toNanos() / 1e9;
          return String.format(
              ROOT,
              "%s: %.1f of %.1f s, %,.0f %s/s, %,d failed",
              title,
              seconds,
              length.toNanos() / 1e9,
              callers.succeeded() / seconds,
              plan.workload().calls,
              callers.failed());
        });
  }

  /**
   * Deleted keys still fill the quota until they are compacted, and a full one stops all writes.
   */
  private boolean mayPut() {
    if (!isCut() && written.addAndGet(keys.bytesPerPut()) > plan.writeLimit())
      cut.compareAndSet(null, Cut.WRITE_LIMIT);
    return !isCut();
  }

  private Figures.Calls runCallers(Callers.Work work, Function<Callers, String> state) {
    Callers callers = Callers.start(plan.callers(), connections, work);
    while (!callers.done().isDone()) {
      progress.accept(state.apply(callers));
      var tick =
          new CompletableFuture<Boolean>().completeOnTimeout(true, TICK_MILLIS, MILLISECONDS);
      CompletableFuture.anyOf(callers.done(), tick).join();
    }
    return callers.done().join();
  }

  private void awaitCreation(Watchers watchers) {
    awaitCount(
        "Adding watchers", watchers::created, plan.watchers(), () -> !watchers.faults().isEmpty());
    if (watchers.created() == plan.watchers() || isInterrupted()) return;
    List<Figures.Fault> faults = watchers.faults();
    RpcError why = faults.isEmpty() ? StatusErrors.noAnswer(timeout) : faults.get(0).first();
    throw new StepException("add the watchers", why.withDoubt(false));
  }

  private void awaitEvents(Watchers watchers, long due) {
    awaitCount("Waiting for events", watchers::events, due, () -> false);
  }

  /** Gives up once the count has stood still for the timeout. */
  private void awaitCount(String title, LongSupplier count, long goal, BooleanSupplier failed) {
    long last = -1;
    long moved = 0;
    for (long now = count.getAsLong(); now < goal; now = count.getAsLong()) {
      if (now != last) moved = System.nanoTime();
      last = now;
      boolean stuck = System.nanoTime() - moved > timeout.toNanos();
      if (stuck || isInterrupted() || failed.getAsBoolean()) return;
      progress.accept(String.format(ROOT, "%s: %,d of %,d", title, now, goal));
      Uninterruptibles.sleepUninterruptibly(TICK_MILLIS / 4, MILLISECONDS);
    }
  }

  private boolean isCut() {
    return cut.get() != null;
  }

  private boolean isInterrupted() {
    return cut.get() == Cut.INTERRUPTED;
  }
}
