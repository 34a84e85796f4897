package dev.witan.client;

import dev.witan.api.KeyValue;
import dev.witan.api.Keys;
import dev.witan.api.Watches;
import dev.witan.wire.RpcError;
import dev.witan.wire.etcd.Event;
import dev.witan.wire.etcd.WatchCreateRequest;
import dev.witan.wire.etcd.WatchProgressRequest;
import dev.witan.wire.etcd.WatchRequest;
import dev.witan.wire.etcd.WatchResponse;
import io.grpc.Status.Code;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.apache.pekko.stream.javadsl.Source;

/**
 * One watch across any number of streams. It remembers where to resume, so that nothing is lost or
 * repeated.
 */
final class WatchCursor {
  /** Keeps the place of a quiet watch ahead of compaction. */
  private static final Duration PROGRESS_INTERVAL = Duration.ofSeconds(1);

  private static final WatchRequest PROGRESS =
      WatchRequest.newBuilder()
          .setProgressRequest(WatchProgressRequest.getDefaultInstance())
          .build();

  private final WatchCreateRequest watch;
  private volatile long next;
  private boolean started;

  private WatchCursor(Keys keys, long fromRevision) {
    watch =
        WatchCreateRequest.newBuilder()
            .setKey(KvWire.bytes(keys.first()))
            .setRangeEnd(KvWire.bytes(keys.end()))
            .build();
    next = fromRevision;
  }

  /** {@link Watches.Started}, then the changes. It can be run once. */
  static Source<Watches.Event, ?> events(Backend backend, Keys keys, long fromRevision) {
    var cursor = new WatchCursor(keys, fromRevision);
    return Resuming.stream(
            backend,
            () ->
                backend.stream(Rpc.WATCH, cursor.requests(backend.failsOver()))
                    .map(cursor::advance))
        .mapConcat(events -> events);
  }

  private Source<WatchRequest, ?> requests(boolean mayResume) {
    var create = watch.toBuilder().setStartRevision(next);
    Source<WatchRequest, ?> first =
        Source.single(WatchRequest.newBuilder().setCreateRequest(create).build());
    return mayResume
        ? first.concat(Source.tick(PROGRESS_INTERVAL, PROGRESS_INTERVAL, PROGRESS))
        : first;
  }

  private synchronized List<Watches.Event> advance(WatchResponse response) {
    if (response.getCanceled()) {
      String reason =
          response.getCompactRevision() != 0
              ? "etcdserver: mvcc: required revision has been compacted"
              : response.getCancelReason();
      throw new Backend.CallException(new RpcError(Code.FAILED_PRECONDITION, reason), true);
    }
    var events = new ArrayList<Watches.Event>();
    if (response.getCreated()) {
      if (next == 0) next = response.getHeader().getRevision() + 1;
      if (!started) events.add(new Watches.Started(next));
      started = true;
    } else if (response.getEventsCount() == 0) {
      next = Math.max(next, response.getHeader().getRevision() + 1);
    }
    // A response holds whole revisions.
    for (Event event : response.getEventsList()) {
      KeyValue entry = KvWire.entry(event.getKv());
      events.add(
          event.getType() == Event.EventType.DELETE
              ? new Watches.Removed(entry.key(), entry.modRevision())
              : new Watches.Written(entry));
      next = entry.modRevision() + 1;
    }
    return events;
  }
}
