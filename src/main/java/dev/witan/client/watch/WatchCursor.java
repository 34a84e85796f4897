package dev.witan.client.watch;

import dev.witan.api.Keys;
import dev.witan.api.Read;
import dev.witan.api.Watches;
import dev.witan.client.grpc.Backend;
import dev.witan.client.grpc.KvWire;
import dev.witan.client.grpc.Resuming;
import dev.witan.client.grpc.Retries;
import dev.witan.client.grpc.Rpc;
import dev.witan.client.grpc.WatchPlace;
import dev.witan.wire.etcd.Event;
import dev.witan.wire.etcd.RangeRequest;
import dev.witan.wire.etcd.WatchCreateRequest;
import dev.witan.wire.etcd.WatchResponse;
import java.util.ArrayList;
import java.util.List;
import org.apache.pekko.Done;
import org.apache.pekko.NotUsed;
import org.apache.pekko.stream.javadsl.Source;
import org.apache.pekko.util.ByteString;

/** One watch of the actor protocol, across any number of streams. */
public final class WatchCursor {
  private final WatchPlace place;
  private boolean started;

  /**
   * The latest revision with events, how many of them were passed on, and how many this stream has
   * brought.
   */
  private long revision;

  private long passedOn;
  private long brought;

  private WatchCursor(Keys keys, long fromRevision) {
    place = placeAt(keys, fromRevision);
  }

  /** In fragments, a huge revision is never one message. */
  static WatchPlace placeAt(Keys keys, long fromRevision) {
    return new WatchPlace(
        WatchCreateRequest.newBuilder()
            .setKey(KvWire.bytes(keys.first()))
            .setRangeEnd(KvWire.bytes(keys.end()))
            .setStartRevision(fromRevision)
            .setFragment(true)
            .build());
  }

  /** {@link Watches.Started}, then the changes. It can be run once. */
  public static Source<Watches.Event, ?> events(Backend backend, Keys keys, long fromRevision) {
    var cursor = new WatchCursor(keys, fromRevision);
    return Resuming.stream(backend, () -> cursor.place.open(backend).map(cursor::advance))
        .mapConcat(events -> events);
  }

  /** Emits once the key that was created at this revision is gone, and fails only for good. */
  public static Source<Done, ?> deletion(Retries retries, ByteString key, long createRevision) {
    Backend backend = retries.backend();
    RangeRequest read = KvWire.range(Read.of(Keys.of(key)).withoutValues());
    return Resuming.<Done>rereading(
            backend,
            () ->
                Source.completionStage(retries.repeatable(Rpc.RANGE, read))
                    .flatMapConcat(
                        now ->
                            now.getKvsCount() == 0
                                    || now.getKvs(0).getCreateRevision() != createRevision
                                ? Source.single(Done.done())
                                : events(backend, Keys.of(key), now.getHeader().getRevision() + 1)
                                    .collectType(Watches.Removed.class)
                                    .map(removed -> Done.done())
                                    .mapMaterializedValue(unused -> NotUsed.notUsed())))
        .take(1);
  }

  private synchronized List<Watches.Event> advance(WatchResponse response) {

    var events = new ArrayList<Watches.Event>();
    if (response.getCreated() && !started) {
      events.add(new Watches.Started(place.next()));
      started = true;
    }
    if (response.getCreated()) brought = 0;
    for (Event event : response.getEventsList()) {
      if (isNew(event)) events.add(KvWire.change(event));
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
