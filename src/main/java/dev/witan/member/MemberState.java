package dev.witan.member;

import dev.witan.member.alarm.CorruptionCheck;
import dev.witan.member.apply.Applied;
import dev.witan.member.observe.MachineMetrics;
import dev.witan.member.observe.Metrics;
import dev.witan.member.observe.PersistenceMetrics;
import dev.witan.member.observe.RecentEvents;
import dev.witan.member.replica.MemberErrors;
import dev.witan.member.replica.MemberStatus;
import dev.witan.member.start.MemberException;
import dev.witan.member.start.ReplayedWrites;
import dev.witan.member.upkeep.HeldWrites;
import dev.witan.member.upkeep.Quota;
import dev.witan.memory.HeapShares;
import dev.witan.net.Clocks;
import dev.witan.store.Store;
import dev.witan.store.kv.StoreView;
import dev.witan.store.machine.MachineCounters;
import dev.witan.store.machine.MachineSummaries;
import dev.witan.watch.AppendWaiters;
import dev.witan.watch.TopicWaiters;
import dev.witan.watch.WatchRegistry;
import dev.witan.wire.Result;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Predicate;

/** What the member's actors and its callers' threads both touch. */
final class MemberState {
  final CallQueue intake = new CallQueue();

  /** Renewals have bounds of their own, so that a flood of other calls expires no lease. */
  final CallQueue urgent = new CallQueue();

  final HeldWrites heldWrites = new HeldWrites();
  final RecentEvents recentEvents = new RecentEvents();
  final MemberPoll poll = new MemberPoll();
  final WatchRegistry watches;
  final TopicWaiters topics;
  final AppendWaiters appends;
  final Executor callers;
  final Quota quota;
  final HeapShares heap;
  final Metrics metrics;
  final ReplayedWrites replayed = new ReplayedWrites();
  final CompletableFuture<Void> recovered = new CompletableFuture<>();
  final CompletableFuture<Void> prepended = new CompletableFuture<>();
  final CompletableFuture<Void> begun = new CompletableFuture<>();
  final CompletableFuture<Void> ready = new CompletableFuture<>();
  final CompletableFuture<Ending> ended = new CompletableFuture<>();

  /** Incomplete while compacted history is being freed. */
  volatile CompletableFuture<Boolean> swept = CompletableFuture.completedFuture(true);

  volatile Consumer<CorruptionCheck.Observed> corruptionCheck = observed -> {};

  /** Completes when the view has passed the {@code AccessFloor}. */
  final CompletableFuture<Result<Boolean>> accessKnown = new CompletableFuture<>();

  volatile Predicate<Applied> accessFloor = applied -> false;

  /** Stops the member on an internal fault. */
  volatile Runnable fail = () -> {};

  volatile boolean dataUnwanted;
  volatile long diskBytes;
  volatile StoreView view = Store.emptyView();
  volatile Member.Progress progress = new Member.Progress(0, view);
  volatile MemberStatus status = MemberStatus.UNKNOWN;

  /** One election timeout after this member last lost its leader. */
  volatile long successorDue = Long.MIN_VALUE;

  private volatile long stalledMillis;

  MemberState(Executor callers, Quota quota, HeapShares heap) {
    this.heap = heap;
    this.callers = callers;
    watches = new WatchRegistry(task -> callers.execute(() -> runOrFail(task)));
    topics = new TopicWaiters(callers);
    appends = new AppendWaiters(callers);
    this.quota = quota;
    metrics = new Metrics(() -> status, () -> view, quota, watches);
    metrics.measureMemory(() -> view, heap, quota, this::fileBytes);
  }

  void measureMachines(MachineCounters counters) {
    new MachineMetrics(
            metrics.registry,
            () -> MachineSummaries.of(view.machines(), counters, status.configuration()))
        .register();
    new PersistenceMetrics(
            metrics.registry, () -> MachineSummaries.ofPersistence(view.machines().head()))
        .register();
  }

  /**
   * What the store takes of the disk, or will once its buffers are written, without compression.
   */
  long fileBytes() {
    return Math.max(diskBytes, view.bytes());
  }

  /** Once nobody can ask any more, so that the next store has the heap. */
  void forgetStore() {
    view = Store.emptyView();
    progress = new Member.Progress(0, view);
    watches.forget();
  }

  /** To be called once the state's view is published. */
  void noteProgress(Applied applied) {
    progress = new Member.Progress(applied.index(), applied.view());
    if (!accessKnown.isDone() && accessFloor.test(applied)) accessKnown.complete(Result.ok(true));
  }

  /**
   * How long applying has made no progress while committed entries wait. It is 0 unless that counts
   * as a stall.
   */
  long stalledMillis() {
    return stalledMillis;
  }

  void noteStall(long millis) {
    stalledMillis = millis;
  }

  /** Gives the result once compacted history is freed, which a stalled applier never gets to. */
  <T> CompletionStage<Result<T>> onceSwept(Result<T> result, long deadline) {
    return swept
        .thenApply(done -> result)
        .completeOnTimeout(
            Result.failed(MemberErrors.TIMED_OUT),
            deadline - Clocks.millis(),
            TimeUnit.MILLISECONDS);
  }

  void publish(StoreView latest) {
    view = latest;
    watches.publish(latest);
    topics.publish(latest);
  }

  void end(Ending ending) {
    intake.close();
    urgent.close();
    heldWrites.close();
    swept.complete(true);
    var cause = new MemberException(ending.message());
    recovered.completeExceptionally(cause);
    replayed.end();
    prepended.completeExceptionally(cause);
    begun.completeExceptionally(cause);
    ready.completeExceptionally(cause);
    ended.complete(ending);
  }

  /** Watchers that were told in part could be told neither again nor of what follows. */
  private void runOrFail(Runnable task) {
    try {
      task.run();
    } catch (Throwable fault) {
      fail.run();
      throw fault;
    }
  }
}
