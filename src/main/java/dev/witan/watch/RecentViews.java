package dev.witan.watch;

import dev.witan.store.Store;
import dev.witan.store.kv.OpenView;
import dev.witan.store.kv.StoreView;
import java.util.ArrayDeque;
import java.util.Deque;

/**
 * The latest view, and for a moment the ones just before compactions, so that a watcher who keeps
 * up is never cut off by one. All watchers share them, and the store ends them if the heap is
 * short.
 */
final class RecentViews {
  static final long GRACE_MILLIS = 2000;
  private static final int MAX_KEPT = 64;

  private record Kept(OpenView view, long until) {}

  private final Deque<Kept> kept = new ArrayDeque<>();
  private volatile StoreView latest = Store.emptyView();

  StoreView latest() {
    return latest;
  }

  synchronized void add(StoreView view, long now) {
    if (view.compactRevision() != latest.compactRevision()) {
      if (kept.size() == MAX_KEPT) kept.removeLast().view().close();
      latest
          .open(OpenView.Use.GRACE)
          .ifPresent(before -> kept.addFirst(new Kept(before, now + GRACE_MILLIS)));
    }
    latest = view;
  }

  synchronized void expire(long now) {
    while (!kept.isEmpty() && kept.getLast().until() <= now) kept.removeLast().view().close();
  }

  synchronized void forget() {
    expire(Long.MAX_VALUE);
    latest = Store.emptyView();
  }

  /**
   * The newest view that holds the revision and the values it replaced, or else the latest.
   *
   * @param compacted rules out the views from before this compaction
   */
  synchronized StoreView holding(long revision, long compacted) {
    if (revision > latest.compactRevision()) return latest;
    return kept.stream()
        .flatMap(old -> old.view().view().stream())
        .filter(
            view ->
                view.compactRevision() >= compacted
                    && view.compactRevision() < revision
                    && revision <= view.revision())
        .findFirst()
        .orElse(latest);
  }
}
