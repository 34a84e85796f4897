package dev.witan.store.persistence;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.collect.ImmutableSet;
import dev.witan.store.rows.RowSums;
import dev.witan.wire.store.Discarded;
import dev.witan.wire.store.EventPlace;
import dev.witan.wire.store.JournalHead;
import dev.witan.wire.store.RowTotals;
import dev.witan.wire.v1.ChangeResult;
import dev.witan.wire.v1.EventContent;
import dev.witan.wire.v1.PersistChange;
import dev.witan.wire.v1.PersistedEvent;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** Appends and deletes events. */
record EventWrites(PersistenceEdit edit, Discards discards) {
  ChangeResult append(PersistChange change) {
    PersistChange.Append append = change.getAppend();
    if (append.getEventsCount() == 0) return PersistenceWrites.MADE;
    String id = change.getPersistenceId();
    byte[] key = PersistenceKeys.head(id);
    byte[] row = edit.rows().get(key);
    JournalHead head = PersistenceEdit.parse(JournalHead.parser(), row);
    long first = append.getFirstSequenceNumber();
    long writer = RowSums.hashOf(append.getWriter().getBytes(UTF_8));
    boolean isRetry =
        row != null
            && head.getWriteId() == change.getWriteId()
            && head.getWriter() == writer
            && head.getHighest() == first + append.getEventsCount() - 1;
    if (isRetry) return PersistenceWrites.MADE;
    if (first != head.getHighest() + 1)
      return PersistenceWrites.conflict(
          "the next sequence number is %d, and not %d".formatted(head.getHighest() + 1, first));
    // Pekko skips the number of an event that an adapter refuses, which could be just the one that
    // the successor has used.
    if (row != null && writer == head.getFormerWriter())
      return PersistenceWrites.conflict("another writer has taken over");

    long number = first;
    for (EventContent event : append.getEventsList()) {
      if (event.hasPayload()) add(id, number, append.getWriter(), event);
      number++;
    }
    JournalHead.Builder next =
        head.toBuilder().setHighest(number - 1).setWriteId(change.getWriteId()).setWriter(writer);
    if (writer != head.getWriter()) next.setFormerWriter(head.getWriter());
    edit.replace(totals(edit), key, row, next.build().toByteArray());
    if (row == null) edit.state.setPersistenceIds(edit.state.getPersistenceIds() + 1);
    return PersistenceWrites.MADE;
  }

  /** Readers see none of the events from now on, though freeing them may take many entries. */
  ChangeResult delete(PersistChange change) {
    byte[] key = PersistenceKeys.head(change.getPersistenceId());
    byte[] row = edit.rows().get(key);
    JournalHead head = PersistenceEdit.parse(JournalHead.parser(), row);
    long through = Math.min(change.getDeleteEvents(), head.getHighest());
    if (through <= head.getDeletedThrough()) return PersistenceWrites.MADE;
    edit.replace(
        totals(edit), key, row, head.toBuilder().setDeletedThrough(through).build().toByteArray());
    discards.add(
        Discarded.newBuilder()
            .setPersistenceId(change.getPersistenceId())
            .setNext(head.getDeletedThrough() + 1)
            .setEventsThrough(through));
    return PersistenceWrites.MADE;
  }

  private void add(String id, long number, String writer, EventContent content) {
    edit.state.setEvents(edit.state.getEvents() + 1);
    PersistedEvent event =
        PersistedEvent.newBuilder()
            .setSequenceNumber(number)
            .setOffset(edit.nextOffset())
            .setTimeMillis(edit.time)
            .setWriter(writer)
            .setContent(content)
            .build();
    edit.replace(totals(edit), PersistenceKeys.event(id, number), null, event.toByteArray());
    byte[] place = placeOf(id, event);
    for (byte[] key : indexKeysOf(id, event)) edit.replace(totals(edit), key, null, place);
  }

  /** Removes an event's row and its places in the indexes, and returns what they weighed. */
  static long free(PersistenceEdit edit, String id, Map.Entry<byte[], byte[]> row) {
    PersistedEvent event = PersistenceEdit.parse(PersistedEvent.parser(), row.getValue());
    edit.state.setEvents(edit.state.getEvents() - 1);
    edit.replace(totals(edit), row.getKey(), row.getValue(), null);
    long weight = (long) PersistenceRules.ROW_WEIGHT + row.getKey().length + row.getValue().length;
    byte[] place = placeOf(id, event);
    for (byte[] key : indexKeysOf(id, event)) {
      edit.replace(totals(edit), key, place, null);
      weight += (long) PersistenceRules.ROW_WEIGHT + key.length + place.length;
    }
    return weight;
  }

  private static byte[] placeOf(String id, PersistedEvent event) {
    return EventPlace.newBuilder()
        .setPersistenceId(id)
        .setSequenceNumber(event.getSequenceNumber())
        .build()
        .toByteArray();
  }

  private static List<byte[]> indexKeysOf(String id, PersistedEvent event) {
    var keys = new ArrayList<byte[]>(1);
    keys.add(
        PersistenceKeys.Index.ENTITY_TYPE.key(
            PersistenceRules.entityTypeOf(id), event.getOffset()));
    for (String tag : ImmutableSet.copyOf(event.getContent().getTagsList()))
      keys.add(PersistenceKeys.Index.TAG.key(tag, event.getOffset()));
    return keys;
  }

  private static RowTotals.Builder totals(PersistenceEdit edit) {
    return edit.state.getEventRowsBuilder();
  }
}
