package dev.witan.persistence;

import dev.witan.store.persistence.PersistenceRules;
import dev.witan.wire.v1.EventContent;
import dev.witan.wire.v1.PersistChange;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import org.apache.pekko.persistence.PersistentRepr;

/** Joins one actor's atomic writes into as few changes as fit into batches. None is ever split. */
final class Appends {
  private final int batchBytes;
  private final Deque<PersistChange.Builder> changes = new ArrayDeque<>(1);
  private long lastWeight;

  Appends(int batchBytes) {
    this.batchBytes = batchBytes;
  }

  void add(PersistentRepr first, List<EventContent> events) {
    PersistChange.Builder change = StoreLink.newChange(first.persistenceId());
    change
        .getAppendBuilder()
        .setFirstSequenceNumber(first.sequenceNr())
        .setWriter(first.writerUuid())
        .addAllEvents(events);
    long weight = PersistenceRules.weightOf(change.build());
    PersistChange.Builder last = changes.peekLast();
    if (last != null && lastWeight + weight <= batchBytes && follows(first, last)) {
      last.getAppendBuilder().addAllEvents(events);
      lastWeight += weight;
    } else {
      changes.add(change);
      lastWeight = weight;
    }
  }

  List<PersistChange> changes() {
    return changes.stream().map(PersistChange.Builder::build).toList();
  }

  private static boolean follows(PersistentRepr event, PersistChange.Builder change) {
    PersistChange.AppendOrBuilder append = change.getAppendOrBuilder();
    return event.persistenceId().equals(change.getPersistenceId())
        && event.writerUuid().equals(append.getWriter())
        && event.sequenceNr() == append.getFirstSequenceNumber() + append.getEventsCount();
  }
}
