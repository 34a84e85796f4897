package dev.witan.client;

import dev.witan.api.KeyValue;
import dev.witan.api.Keys;
import dev.witan.api.Watches;
import dev.witan.client.grpc.Backend;
import dev.witan.client.grpc.Resuming;
import dev.witan.client.grpc.WatchPlace;
import dev.witan.wire.etcd.Event;
import dev.witan.wire.etcd.WatchCreateRequest;
import dev.witan.wire.etcd.WatchResponse;
import java.util.ArrayList;
import java.util.List;
import org.apache.pekko.stream.javadsl.Source;

/** One watch of the actor protocol, across any number of streams. */
final class WatchCursor {
  private final WatchPlace place;
  private boolean started;

  /**
   * The latest revision with events, how many of them were passed on, and how many this stream has
   * brought.
   */
  private long revision;

  private long passedOn;
  private long brought;

  /** In fragments, a huge revision is never whole on the heap. */
  private WatchCursor(Keys keys, long fromRevision) {
    place =
        new WatchPlace(
            WatchCreateRequest.newBuilder()
                .setKey(KvWire.bytes(keys.first()))
                .setRangeEnd(KvWire.bytes(keys.end()))
                .setStartRevision(fromRevision)
                .setFragment(true)
                .build());
  }

  /** {@link Watches.Started}, then the changes. It can be run once. */
  static Source<Watches.Event, ?> events(Backend backend, Keys keys, long fromRevision) {
    var cursor = new WatchCursor(keys, fromRevision);
    return Resuming.stream(backend, () -> cursor.place.open(backend).map(cursor::advance))
        .mapConcat(events -> events);
  }

  private synchronized List<Watches.Event> advance(WatchResponse response) {

    var events = new ArrayList<Watches.Event>();
    if (response.getCreated() && !started) {
      events.add(new Watches.Started(place.next()));
      started = true;
    }
    if (response.getCreated()) brought = 0;
    for (Event event : response.getEventsList()) {
      if (!isNew(event)) continue;
      KeyValue entry = KvWire.entry(event.getKv());
      events.add(
          event.getType() == Event.EventType.DELETE
              ? new Watches.Removed(entry.key(), entry.modRevision())
              : new Watches.Written(entry));
    }
    return events;
  }

  /** A stream that broke between fragments resumes at the start of their revision. */
  private boolean isNew(Event event) {
    if (event.getKv().getModRevision() != revision) {
      revision = event.getKv().getModRevision();
      passedOn = 0;
      brought = 0;
    }
    if (++brought <= passedOn) return false;
    passedOn = brought;
    return true;
  }
}
