package dev.witan.persistence;

import com.google.common.collect.Lists;
import dev.witan.store.persistence.PersistenceRules;
import dev.witan.wire.v1.PersistedEvent;
import java.util.List;
import org.apache.pekko.persistence.PersistentRepr;
import org.apache.pekko.persistence.journal.EventAdapters;
import org.apache.pekko.persistence.query.EventEnvelope;
import org.apache.pekko.persistence.query.Offset;
import scala.Option;
import scala.jdk.javaapi.CollectionConverters;

/** Makes what a query gives of a stored event: none, one or several, as its adapter says. */
record Envelopes(Payloads payloads, EventAdapters adapters) {
  List<EventEnvelope> plain(PersistedEvent stored) {
    PersistentRepr event = payloads.eventOf(stored);
    Offset offset = Offset.sequence(stored.getOffset());
    return Lists.transform(
        adapted(event),
        each ->
            new EventEnvelope(
                offset,
                event.persistenceId(),
                event.sequenceNr(),
                each,
                event.timestamp(),
                event.metadata()));
  }

  @SuppressWarnings("unchecked") // Pekko's queries take the caller's word for the type.
  <E> List<org.apache.pekko.persistence.query.typed.EventEnvelope<E>> sliced(
      PersistedEvent stored) {
    String id = stored.getPersistenceId();
    return Lists.transform(
        plain(stored),
        each ->
            new org.apache.pekko.persistence.query.typed.EventEnvelope<>(
                each.offset(),
                id,
                each.sequenceNr(),
                Option.apply((E) each.event()),
                each.timestamp(),
                each.eventMetadata(),
                PersistenceRules.entityTypeOf(id),
                PersistenceRules.sliceOf(id)));
  }

  private List<Object> adapted(PersistentRepr event) {
    return CollectionConverters.asJava(
        adapters
            .get(event.payload().getClass())
            .fromJournal(event.payload(), event.manifest())
            .events());
  }
}
