package dev.witan.member;

import dev.witan.store.Store;
import dev.witan.store.StoreView;
import java.util.ArrayDeque;
import java.util.Deque;

/**
 * The latest view, and for a moment the ones just before compactions, so that a watcher who keeps
 * up is never cut off by one. All watchers share them, and so no slow one pins any.
 */
final class RecentViews {
  static final long GRACE_MILLIS = 2000;
  private static final int MAX_KEPT = 64;

  private record Kept(StoreView view, long until, long freedBefore) {}

  private final Deque<Kept> kept = new ArrayDeque<>();
  private volatile StoreView latest = new Store().view();

  /** What the store has let go so far. The views from before still hold it. */
  private long freed;

  StoreView latest() {
    return latest;
  }

  synchronized void add(StoreView view, long now) {
    if (view.compactRevision() != latest.compactRevision()) {
      if (kept.size() == MAX_KEPT) kept.removeLast();
      kept.addFirst(new Kept(latest, now + GRACE_MILLIS, freed));
    }
    freed += Math.max(0, latest.bytes() - view.bytes());
    latest = view;
  }

  /** The limit is on the store and these views together, since fast writers compact often. */
  synchronized void expire(long now, long maxBytes) {
    kept.removeIf(
        old -> old.until() <= now || latest.bytes() + freed - old.freedBefore() > maxBytes);
  }

  /**
   * The newest view that holds the revision and the values it replaced, or else the latest.
   *
   * @param compacted rules out the views from before this compaction
   */
  synchronized StoreView holding(long revision, long compacted) {
    if (revision > latest.compactRevision()) return latest;
    for (Kept old : kept) {
      StoreView view = old.view();
      if (view.compactRevision() >= compacted
          && view.compactRevision() < revision
          && revision <= view.revision()) return view;
    }
    return latest;
  }
}
