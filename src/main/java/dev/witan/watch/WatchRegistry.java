package dev.witan.watch;

import dev.witan.net.Clocks;
import dev.witan.store.kv.KeyChange;
import dev.witan.store.kv.StoreView;
import dev.witan.watch.Watcher.Span;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.LinkedHashSet;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.LongFunction;

/**
 * Tells watchers where in history to look. It follows the store off the applier's thread, and hands
 * out revisions, never events: a watcher that stops reading costs two numbers.
 */
public final class WatchRegistry {
  private static final int CHANGES_PER_TURN = 4096;

  /**
   * A response costs member and client as much as a dozen events. So after telling many watchers,
   * the next events gather for a moment. An event that follows a lull never waits.
   */
  private static final int WATCHERS_PER_PAUSED_MILLI = 20;

  private static final long MAX_PAUSE_MILLIS = 50;

  /** The watchers of one range, who are all told at once. */
  private static final class RangeWatchers {
    final Set<Watcher> watchers = new LinkedHashSet<>();
    long first;
    long last;
  }

  final SharedReads reads = new SharedReads();

  private final RecentViews views = new RecentViews();
  private final RangeIndex<RangeWatchers> byRange = new RangeIndex<>();
  private final AtomicBoolean scheduled = new AtomicBoolean();
  private final Executor executor;
  private final LongFunction<Executor> afterMillis;
  private volatile boolean watched;
  private int watcherCount;

  /** Every watcher has been told of its events through here. */
  private long told;

  private long toldThisTurn;

  public WatchRegistry(Executor executor) {
    this(
        executor,
        millis -> CompletableFuture.delayedExecutor(millis, TimeUnit.MILLISECONDS, executor));
  }

  WatchRegistry(Executor executor, LongFunction<Executor> afterMillis) {
    this.afterMillis = afterMillis;
    this.executor = executor;
  }

  /** Takes every view in order, including the one just before each compaction. */
  public void publish(StoreView view) {
    boolean accessChanged = view.access() != views.latest().access();
    views.add(view, Clocks.millis());
    if (watched) schedule();
    if (accessChanged) executor.execute(this::wakeAll);
  }

  /** Streams that have nothing to read must also learn that a permission is gone. */
  private synchronized void wakeAll() {
    byRange.forEach(sameRange -> sameRange.watchers.forEach(watcher -> watcher.stream.wake()));
  }

  /** Lets go of what was kept for a moment. */
  public void tick(long now) {
    views.expire(now);
    reads.expire(now);
  }

  public void forget() {
    views.forget();
  }

  RecentViews views() {
    return views;
  }

  synchronized long told() {
    return told;
  }

  public synchronized int watcherCount() {
    return watcherCount;
  }

  synchronized void add(Watcher watcher) {
    watcherCount++;
    if (!watched) {
      watched = true;
      told = views.latest().revision();
    }
    byRange.obtain(watcher.range, RangeWatchers::new).watchers.add(watcher);
    tell(watcher, watcher.startRevision, told);
  }

  synchronized void remove(Watcher watcher) {
    Set<Watcher> others = byRange.obtain(watcher.range, RangeWatchers::new).watchers;
    if (others.remove(watcher)) watcherCount--;
    if (others.isEmpty()) byRange.remove(watcher.range);
    watched = !byRange.isEmpty();
    if (watcher.unread != null) watcher.stream.behind.remove(watcher);
    watcher.unread = null;
  }

  /** Adds to what the watcher has to read. */
  synchronized void tell(Watcher watcher, long from, long through) {
    var span = new Span(Math.max(from, watcher.startRevision), through);
    if (span.from() > through) return;
    if (watcher.unread == null) {
      watcher.stream.behind.add(watcher);
      if (watcher.stream.behind.size() == 1) watcher.stream.wake();
    }
    watcher.unread = span.union(watcher.unread);
  }

  private void schedule() {
    if (!scheduled.getAndSet(true)) executor.execute(this::takeTurn);
  }

  private synchronized void takeTurn() {
    long wanted = views.latest().revision();
    toldThisTurn = 0;
    follow();
    long pause = Math.min(toldThisTurn / WATCHERS_PER_PAUSED_MILLI, MAX_PAUSE_MILLIS);
    // Never with a backlog, which would grow without end.
    if (pause > 0 && told >= wanted) {
      afterMillis.apply(pause).execute(this::takeTurn);
      return;
    }
    scheduled.set(false);
    if (watched && told < views.latest().revision()) schedule();
  }

  private synchronized void follow() {
    if (!watched || told >= views.latest().revision()) return;
    long from = told + 1;
    StoreView view = views.holding(from, Long.MIN_VALUE);
    if (from < view.compactRevision()) {
      // A snapshot skipped history that nobody here has seen. Each watcher finds that out by
      // reading.
      told = view.compactRevision() - 1;
      byRange.forEach(
          sameRange -> sameRange.watchers.forEach(watcher -> tell(watcher, from, told)));
    } else {
      told = match(view, from);
    }
  }

  /** Returns the last revision looked at. */
  private long match(StoreView view, long from) {
    var matched = new ArrayList<RangeWatchers>();
    long through = view.revision();
    long previous = 0;
    int seen = 0;
    for (Iterator<KeyChange> changes = view.changesFrom(from); changes.hasNext(); seen++) {
      KeyChange change = changes.next();
      if (seen >= CHANGES_PER_TURN && change.revision() != previous) {
        through = previous;
        break;
      }
      previous = change.revision();
      byRange.forEachOver(
          change,
          sameRange -> {
            if (sameRange.last < from) {
              sameRange.first = change.revision();
              matched.add(sameRange);
            }
            sameRange.last = change.revision();
          });
    }
    for (RangeWatchers sameRange : matched) {
      sameRange.watchers.forEach(watcher -> tell(watcher, sameRange.first, sameRange.last));
      toldThisTurn += sameRange.watchers.size();
    }
    return through;
  }

  /** Has the task run once the watchers have been told of more, if there is more to tell. */
  void afterFollowing(Runnable task) {
    executor.execute(
        () -> {
          follow();
          task.run();
        });
  }
}
