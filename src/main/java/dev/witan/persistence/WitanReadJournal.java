package dev.witan.persistence;

import static com.google.common.base.Preconditions.checkArgument;

import com.google.common.collect.Iterables;
import dev.witan.client.grpc.Rpc;
import dev.witan.wire.Stages;
import dev.witan.wire.v1.EventsPage;
import dev.witan.wire.v1.ListIdsRequest;
import dev.witan.wire.v1.ListIdsResponse;
import dev.witan.wire.v1.PersistedEvent;
import dev.witan.wire.v1.ReadEventsRequest;
import java.time.Instant;
import java.util.List;
import java.util.NoSuchElementException;
import java.util.Optional;
import java.util.concurrent.CompletionStage;
import org.apache.pekko.NotUsed;
import org.apache.pekko.japi.Pair;
import org.apache.pekko.persistence.Persistence;
import org.apache.pekko.persistence.query.EventEnvelope;
import org.apache.pekko.persistence.query.NoOffset;
import org.apache.pekko.persistence.query.Offset;
import org.apache.pekko.persistence.query.Sequence;
import org.apache.pekko.persistence.query.javadsl.CurrentEventsByPersistenceIdQuery;
import org.apache.pekko.persistence.query.javadsl.CurrentEventsByTagQuery;
import org.apache.pekko.persistence.query.javadsl.CurrentPersistenceIdsQuery;
import org.apache.pekko.persistence.query.javadsl.EventsByPersistenceIdQuery;
import org.apache.pekko.persistence.query.javadsl.EventsByTagQuery;
import org.apache.pekko.persistence.query.typed.javadsl.CurrentEventsBySliceQuery;
import org.apache.pekko.persistence.query.typed.javadsl.EventTimestampQuery;
import org.apache.pekko.persistence.query.typed.javadsl.EventsBySliceQuery;
import org.apache.pekko.persistence.query.typed.javadsl.LoadEventQuery;
import org.apache.pekko.stream.javadsl.Sink;
import org.apache.pekko.stream.javadsl.Source;

/**
 * Queries of the events in Witan's journal. Each offset is a {@link Sequence}, and a query that is
 * given one goes on just after it. Streams go on through a failover, and otherwise fail with a
 * {@link dev.witan.api.WitanException}.
 */
public final class WitanReadJournal
    implements EventsByPersistenceIdQuery,
        CurrentEventsByPersistenceIdQuery,
        EventsBySliceQuery,
        CurrentEventsBySliceQuery,
        EventsByTagQuery,
        CurrentEventsByTagQuery,
        CurrentPersistenceIdsQuery,
        // Pekko Projection's provider for slices refuses a journal without these two.
        EventTimestampQuery,
        LoadEventQuery {
  /** The plugin's id, for {@code PersistenceQuery} and Pekko Projection. */
  public static final String ID = "witan-persistence.query";

  private final StoreLink store;
  private final EventPages pages;
  private final Persistence persistence;
  private final Envelopes envelopes;

  WitanReadJournal(StoreLink store, Persistence persistence, Envelopes envelopes) {
    this.store = store;
    this.persistence = persistence;
    this.envelopes = envelopes;
    pages = new EventPages(store);
  }

  @Override
  public Source<EventEnvelope, NotUsed> eventsByPersistenceId(String id, long from, long to) {
    return to < Math.max(1, from)
        ? Source.empty()
        : plain(pages.live(EventPages.between(id, from, to)));
  }

  @Override
  public Source<EventEnvelope, NotUsed> currentEventsByPersistenceId(
      String id, long from, long to) {
    return to < Math.max(1, from)
        ? Source.empty()
        : plain(pages.current(EventPages.between(id, from, to)));
  }

  @Override
  public <E>
      Source<org.apache.pekko.persistence.query.typed.EventEnvelope<E>, NotUsed> eventsBySlices(
          String entityType, int minSlice, int maxSlice, Offset offset) {
    return events(pages.live(slices(entityType, minSlice, maxSlice, offset)))
        .mapConcat(envelopes::<E>sliced);
  }

  @Override
  public <E>
      Source<org.apache.pekko.persistence.query.typed.EventEnvelope<E>, NotUsed>
          currentEventsBySlices(String entityType, int minSlice, int maxSlice, Offset offset) {
    return events(pages.current(slices(entityType, minSlice, maxSlice, offset)))
        .mapConcat(envelopes::<E>sliced);
  }

  @Override
  public Source<EventEnvelope, NotUsed> eventsByTag(String tag, Offset offset) {
    return plain(pages.live(after(offset).setTag(tag).build()));
  }

  @Override
  public Source<EventEnvelope, NotUsed> currentEventsByTag(String tag, Offset offset) {
    return plain(pages.current(after(offset).setTag(tag).build()));
  }

  /** Those that have had events, even if all are deleted, in the order of their UTF-8 bytes. */
  @Override
  public Source<String, NotUsed> currentPersistenceIds() {
    return Source.<String, List<String>>unfoldAsync(
            "",
            after ->
                store
                    .call(Rpc.LIST_IDS, ListIdsRequest.newBuilder().setAfter(after).build())
                    .<List<String>>thenApply(ListIdsResponse::getPersistenceIdsList)
                    .thenApply(
                        ids ->
                            ids.isEmpty()
                                ? Optional.empty()
                                : Optional.of(Pair.create(Iterables.getLast(ids), ids))))
        .mapConcat(ids -> ids)
        .mapError(Throwable.class, Stages::causeOf);
  }

  @Override
  public CompletionStage<Optional<Instant>> timestampOf(String id, long sequenceNr) {
    return one(id, sequenceNr)
        .map(event -> Instant.ofEpochMilli(event.getTimeMillis()))
        .runWith(Sink.headOption(), persistence.system());
  }

  /** The stage fails with a {@link NoSuchElementException} if there is no such event. */
  @Override
  public <E>
      CompletionStage<org.apache.pekko.persistence.query.typed.EventEnvelope<E>> loadEnvelope(
          String id, long sequenceNr) {
    return one(id, sequenceNr)
        .mapConcat(envelopes::<E>sliced)
        .runWith(Sink.headOption(), persistence.system())
        .thenApply(
            found ->
                found.orElseThrow(
                    () ->
                        new NoSuchElementException(
                            "%s has no event %d. It may have been deleted."
                                .formatted(id, sequenceNr))));
  }

  @Override
  public int sliceForPersistenceId(String persistenceId) {
    return persistence.sliceForPersistenceId(persistenceId);
  }

  @Override
  public List<Pair<Integer, Integer>> sliceRanges(int numberOfRanges) {
    return persistence.getSliceRanges(numberOfRanges);
  }

  private Source<PersistedEvent, NotUsed> one(String id, long sequenceNr) {
    return sequenceNr < 1
        ? Source.empty()
        : events(pages.current(EventPages.between(id, sequenceNr, sequenceNr)));
  }

  private Source<EventEnvelope, NotUsed> plain(Source<EventsPage, ?> read) {
    return events(read).mapConcat(envelopes::plain);
  }

  private static Source<PersistedEvent, NotUsed> events(Source<EventsPage, ?> read) {
    return read.mapError(Throwable.class, Stages::causeOf)
        .mapConcat(EventsPage::getEventsList)
        .mapMaterializedValue(unused -> NotUsed.notUsed());
  }

  private static ReadEventsRequest slices(String entityType, int min, int max, Offset offset) {
    return after(offset)
        .setSlices(
            ReadEventsRequest.Slices.newBuilder().setEntityType(entityType).setMin(min).setMax(max))
        .build();
  }

  private static ReadEventsRequest.Builder after(Offset offset) {
    if (offset instanceof Sequence sequence)
      return ReadEventsRequest.newBuilder().setAfter(sequence.value());
    checkArgument(
        offset.equals(NoOffset.getInstance()),
        "Witan's offsets are sequences, so %s is from another journal. Begin again with no offset.",
        offset);
    return ReadEventsRequest.newBuilder();
  }
}
