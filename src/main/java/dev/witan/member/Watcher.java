package dev.witan.member;

import dev.witan.store.KeyChange;
import dev.witan.store.KeyRange;
import dev.witan.store.StoreView;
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
  private static final int BYTES_PER_READ = 1 << 20;

  /** Revisions from and through which history may hold events for a watcher. */
  record Span(long from, long through) {
    Span union(@Nullable Span other) {
      return other == null
          ? this
          : new Span(Math.min(from, other.from), Math.max(through, other.through));
    }
  }

  /** The response holds events alone. Those built from it share its list of them. */
  record Read(WatchResponse response, long bytes, long nextRevision) {}

  final long id;
  final WatchStream stream;
  final WatchCreateRequest request;
  final KeyRange range;
  final Caller caller;
  final long startRevision;
  final long compactedAtStart;

  /** Null while there is nothing to read. Guarded by {@link Watches}. */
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
    var events = WatchResponse.newBuilder();
    int seen = 0;
    long bytes = 0;
    long revision = 0;
    for (Iterator<KeyChange> changes = view.changesFrom(span.from()); changes.hasNext(); seen++) {
      KeyChange change = changes.next();
      if (change.revision() > through) break;
      if (change.revision() != revision && (seen >= CHANGES_PER_READ || bytes >= BYTES_PER_READ))
        return new Read(events.build(), bytes, change.revision());
      revision = change.revision();
      if (!range.contains(change)
          || request
              .getFiltersList()
              .contains(change.isDelete() ? FilterType.NODELETE : FilterType.NOPUT)) continue;
      Event event = change.toEvent(request.getPrevKv());
      events.addEvents(event);
      bytes += event.getSerializedSize();
    }
    return new Read(events.build(), bytes, through + 1);
  }
}
