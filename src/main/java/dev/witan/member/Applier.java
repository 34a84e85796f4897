package dev.witan.member;

import static java.util.Objects.requireNonNull;

import dev.witan.member.alarm.CorruptionCheck;
import dev.witan.member.apply.Applied;
import dev.witan.member.apply.LogApplier;
import dev.witan.member.apply.UnknownEntryException;
import dev.witan.member.observe.Metrics;
import dev.witan.member.observe.SlowCalls;
import dev.witan.member.replica.Committed;
import dev.witan.store.kv.Answer;
import dev.witan.store.kv.StoreView;
import dev.witan.store.machine.MachineException;
import dev.witan.store.values.EngineException;
import dev.witan.wire.store.Command;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/**
 * Runs the {@link LogApplier} on a thread of its own, so that a long transaction holds up no
 * heartbeat. It is no actor, because an actor system cannot end while a state machine blocks one.
 */
final class Applier {
  interface Listener {
    void applied(Applied state);

    void news(String line);

    /** Nothing more is applied. */
    void stuck(String causeAndRemedy);
  }

  private final MemberState shared;
  private final Listener listener;
  private final ThreadPoolExecutor tasks =
      new ThreadPoolExecutor(
          1,
          1,
          0,
          TimeUnit.SECONDS,
          new LinkedBlockingQueue<>(),
          this::newThread,
          new ThreadPoolExecutor.DiscardPolicy());
  private volatile @Nullable Thread thread;
  private volatile boolean stopped;
  private final AtomicBoolean collecting = new AtomicBoolean();
  private final SlowCalls slow;
  private LogApplier machine;
  private long entryBegan;

  Applier(LogApplier machine, MemberState shared, SlowCalls slow, Listener listener) {
    this.machine = machine;
    this.slow = slow;
    this.shared = shared;
    this.listener = listener;
  }

  void apply(List<Committed<Answer>> batch) {
    enqueue(() -> onApply(batch));
  }

  void restore(LogApplier restored) {
    enqueue(
        () -> {
          LogApplier replaced = machine;
          machine = restored;
          publish();
          shared.appends.wakeAll();
          replaced.close();
        });
  }

  /** Has values deleted that were waiting for a reader. Any thread may call it. */
  void collectLater() {
    if (collecting.getAndSet(true)) return;
    enqueue(
        () -> {
          collecting.set(false);
          collect();
        });
  }

  /**
   * Interrupts the batch under way, and does not wait for it. Nothing of it is published: a state
   * machine may turn the interrupt into a result that no other member has.
   */
  void stop() {
    stopped = true;
    tasks.shutdownNow();
  }

  /** The innermost method outside the JDK and Guava, which do the waiting for others. */
  String runningCode() {
    return Stream.ofNullable(thread)
        .flatMap(running -> Stream.of(running.getStackTrace()))
        .filter(frame -> !frame.getClassName().matches("(java|jdk|sun|com\\.google\\.common)\\..*"))
        .findFirst()
        .map(
            frame ->
                "%s.%s(%s:%d)"
                    .formatted(
                        frame.getClassName(),
                        frame.getMethodName(),
                        frame.getFileName(),
                        frame.getLineNumber()))
        .orElse("no known method");
  }

  private Thread newThread(Runnable work) {
    var created = new Thread(work, "witan-applier");
    // One that never returns must not keep the JVM alive.
    created.setDaemon(true);
    thread = created;
    return created;
  }

  private void enqueue(Runnable task) {
    tasks.execute(
        () -> {
          if (stopped) return;
          try {
            task.run();
          } catch (EngineException e) {
            if (!stopped) stick(requireNonNull(e.getMessage()));
          } catch (Throwable fault) {
            if (stopped) return;
            // First, since the rest may need memory that is not there, and no entry may be skipped.
            stopped = true;
            try {
              LoggerFactory.getLogger("dev.witan").error("Applying failed", fault);
            } finally {
              listener.stuck(MemberActor.FAULT);
            }
          }
        });
  }

  private void onApply(List<Committed<Answer>> batch) {
    long compacted = machine.applied().view().compactRevision();
    var answers = new ArrayList<Runnable>();
    long start = System.nanoTime();
    entryBegan = start;
    try {
      machine.apply(batch, answers::add, this::witness, this::time);
    } catch (MachineException | UnknownEntryException e) {
      stick(requireNonNull(e.getMessage()));
    }
    if (!stopped) machine.outgrows(shared.heap).ifPresent(this::stick);
    if (stopped) return;
    machine.takeNews().forEach(listener::news);
    shared.metrics.applySeconds.observe(Metrics.secondsSince(start));
    if (machine.applied().view().compactRevision() != compacted) beginSweep();
    publish();
    if (!answers.isEmpty()) shared.callers.execute(() -> answers.forEach(Runnable::run));
    collect();
  }

  private void time(Command command) {
    long now = System.nanoTime();
    if (slow.applied(command, now - entryBegan)) shared.metrics.slowApplies.inc();
    entryBegan = now;
  }

  private void stick(String causeAndRemedy) {
    stopped = true;
    listener.stuck(causeAndRemedy);
  }

  private void beginSweep() {
    if (!shared.swept.isDone()) return;
    shared.swept = new CompletableFuture<>();
    shared.metrics.compaction.began();
    sweepLater();
  }

  private void collect() {
    if (machine.collect()) collectLater();
  }

  private void onSweep() {
    long start = System.nanoTime();
    boolean more = machine.sweep();
    shared.metrics.compaction.pausedSince(start);
    publish();
    collect();
    if (more) {
      sweepLater();
    } else {
      shared.metrics.compaction.ended();
      shared.swept.complete(true);
    }
  }

  private void witness(Command command, StoreView view) {
    if (stopped) return;
    if (command.hasCompact()) {
      // Watchers would otherwise lose the history that is written and compacted within one batch.
      shared.publish(view);
    } else {
      shared.corruptionCheck.accept(new CorruptionCheck.Observed(command, view));
    }
  }

  /** Each slice queues behind the entries that came meanwhile. */
  private void sweepLater() {
    enqueue(this::onSweep);
  }

  private void publish() {
    shared.metrics.compaction.freed(machine.takeFreedVersions());
    shared.publish(machine.applied().view());
    shared.appends.publish(machine.takePersisted());
    shared.noteProgress(machine.applied());
    listener.applied(machine.applied());
  }
}
