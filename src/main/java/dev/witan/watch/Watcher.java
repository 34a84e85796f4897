package dev.witan.watch;

import dev.witan.store.index.KeyRange;
import dev.witan.store.kv.KeyChange;
import dev.witan.store.kv.StoreView;
import dev.witan.wire.etcd.Event;
import dev.witan.wire.etcd.WatchCreateRequest;
import dev.witan.wire.etcd.WatchCreateRequest.FilterType;
import dev.witan.wire.etcd.WatchResponse;
import dev.witan.wire.store.Caller;
import java.util.Iterator;
import org.jspecify.annotations.Nullable;

/** One watch: what it wants, and which stretch of history it has yet to read. */
final class Watcher {
  private static final int CHANGES_PER_READ = 1000;
  private static final int BYTES_PER_READ = 256 << 10;

  /** A read that passes these ends with the revision that it is in, and stays in the store. */
  private static final int MAX_EVENTS_ON_HEAP = 2 * CHANGES_PER_READ;

  private static final int MAX_BYTES_ON_HEAP = 2 * BYTES_PER_READ;

  /** Revisions from and through which history may hold events for a watcher. */
  record Span(long from, long through) {
    Span union(@Nullable Span other) {
      return other == null
          ? this
          : new Span(Math.min(from, other.from), Math.max(through, other.through));
    }
  }

  /**
   * @param events a response that holds them alone, and whose list those built from it share. Null
   *     if they are too many or not all cached
   * @param lastEventRevision 0 if there are none
   */
  record Read(@Nullable WatchResponse events, long lastEventRevision, long nextRevision) {}

  final long id;
  final WatchStream stream;
  final WatchCreateRequest request;
  final KeyRange range;
  final Caller caller;
  final long startRevision;
  final long compactedAtStart;

  /** Null while there is nothing to read. Guarded by {@link WatchRegistry}. */
  @Nullable Span unread;

  boolean heardSinceTick;

  /** The revision of the last event that was queued for it, or 0. */
  long lastEventRevision;

  Watcher(
      long id,
      WatchStream stream,
      WatchCreateRequest request,
      KeyRange range,
      Caller caller,
      StoreView now) {
    this.caller = caller;
    this.id = id;
    this.stream = stream;
    this.request = request;
    this.range = range;
    startRevision =
        request.getStartRevision() > 0 ? request.getStartRevision() : now.revision() + 1;
    compactedAtStart = now.compactRevision();
  }

  /** Reads a bounded part of the span, in whole revisions. */
  Read read(StoreView view, Span span) {
    long through = Math.min(span.through(), view.revision());
    long next = through + 1;
    var events = WatchResponse.newBuilder();
    boolean cached = true;
    int seen = 0;
    int found = 0;
    long bytes = 0;
    long revision = 0;
    long lastEvent = 0;
    for (Iterator<KeyChange> changes = view.changesFrom(span.from()); changes.hasNext(); seen++) {
      KeyChange change = changes.next();
      if (change.revision() > through) break;
      if (change.revision() != revision && (seen >= CHANGES_PER_READ || bytes >= BYTES_PER_READ)) {
        next = change.revision();
        break;
      }
      revision = change.revision();
      if (!wants(change)) continue;
      lastEvent = revision;
      Event event = cached ? change.cachedEvent(request.getPrevKv()) : null;
      cached = event != null;
      if (event != null) events.addEvents(event);
      bytes += event != null ? event.getSerializedSize() : change.eventBytes(request.getPrevKv());
      if (++found > MAX_EVENTS_ON_HEAP || bytes > MAX_BYTES_ON_HEAP)
        return new Read(null, revision, revision + 1);
    }
    return new Read(cached ? events.build() : null, lastEvent, next);
  }

  boolean wants(KeyChange change) {
    return change.isIn(range)
        && !request
            .getFiltersList()
            .contains(change.isDelete() ? FilterType.NODELETE : FilterType.NOPUT);
  }
}
