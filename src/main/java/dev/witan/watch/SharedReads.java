package dev.witan.watch;

import com.google.protobuf.ByteString;
import dev.witan.store.kv.StoreView;
import dev.witan.watch.Watcher.Read;
import dev.witan.watch.Watcher.Span;
import dev.witan.wire.etcd.WatchCreateRequest;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * The latest reads of history, so that watchers who want the same build it once. Those who share a
 * read also go on from the same revision, and so share the next.
 */
final class SharedReads {
  private static final int MAX_KEPT = 8;

  private static final long KEEP_MILLIS = 1000;

  /** All that a read depends on, but for where it ends. Compaction removes previous values. */
  private record Question(
      ByteString key,
      ByteString rangeEnd,
      boolean previous,
      List<Integer> filters,
      long from,
      long compacted) {}

  private final Map<Question, Read> kept = new LinkedHashMap<>();
  private long clearedAt;

  Read read(Watcher watcher, StoreView view, Span span) {
    WatchCreateRequest request = watcher.request;
    var question =
        new Question(
            request.getKey(),
            request.getRangeEnd(),
            request.getPrevKv(),
            request.getFiltersValueList(),
            span.from(),
            view.compactRevision());
    synchronized (this) {
      Read known = kept.get(question);
      // The watcher will be told of what lies past its span, and would then get that twice.
      if (known != null && known.nextRevision() <= span.through() + 1) return known;
    }
    Read read = watcher.read(view, span);
    if (read.nextRevision() > span.from() && read.events() != null) keep(question, read);
    return read;
  }

  /** The events would otherwise keep compacted values on the heap. */
  synchronized void expire(long now) {
    if (Math.abs(now - clearedAt) < KEEP_MILLIS) return;
    clearedAt = now;
    kept.clear();
  }

  private synchronized void keep(Question question, Read read) {
    kept.put(question, read);
    if (kept.size() > MAX_KEPT) kept.remove(kept.keySet().iterator().next());
  }
}
