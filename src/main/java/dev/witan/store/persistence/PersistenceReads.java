package dev.witan.store.persistence;

import static java.util.Objects.requireNonNull;

import com.google.protobuf.UnsafeByteOperations;
import dev.witan.store.machine.MachineErrors;
import dev.witan.store.machine.MachineStates;
import dev.witan.store.rows.RowView;
import dev.witan.wire.Result;
import dev.witan.wire.store.EventPlace;
import dev.witan.wire.store.JournalHead;
import dev.witan.wire.v1.EventsPage;
import dev.witan.wire.v1.FindSavedRequest;
import dev.witan.wire.v1.FindSavedResponse;
import dev.witan.wire.v1.ListIdsRequest;
import dev.witan.wire.v1.ListIdsResponse;
import dev.witan.wire.v1.PersistedEvent;
import dev.witan.wire.v1.ReadEventsRequest;
import dev.witan.wire.v1.ReadPartRequest;
import dev.witan.wire.v1.ReadPartResponse;
import dev.witan.wire.v1.Saved;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import java.util.function.LongFunction;
import java.util.function.Predicate;
import java.util.function.ToIntFunction;

/** Reads one bounded page at a time, from a view whose rows are retained. */
public final class PersistenceReads {
  private static final int PAGE_ROWS = 2048;
  private static final int PAGE_BYTES = 128 << 10;

  private PersistenceReads() {}

  public static Result<EventsPage> events(MachineStates states, ReadEventsRequest request) {
    ReadEventsRequest.Slices slices = request.getSlices();
    if (request.getAfter() < 0 || request.getThrough() < 0)
      return invalid("sequence numbers and offsets are never negative");
    if (slices.getMin() < 0
        || slices.getMin() > slices.getMax()
        || slices.getMax() >= PersistenceRules.SLICES)
      return invalid(
          "there are no slices from %d to %d: give a range within 0 to %d"
              .formatted(slices.getMin(), slices.getMax(), PersistenceRules.SLICES - 1));
    Predicate<String> inSlices =
        id ->
            PersistenceRules.sliceOf(id) >= slices.getMin()
                && PersistenceRules.sliceOf(id) <= slices.getMax();
    return switch (request.getSourceCase()) {
      case PERSISTENCE_ID ->
          named("persistence id", request.getPersistenceId())
              .map(id -> ofId(states.rows(), id, request));
      case SLICES ->
          named("entity type", slices.getEntityType())
              .map(
                  type ->
                      ofIndex(states, PersistenceKeys.Index.ENTITY_TYPE, type, inSlices, request));
      case TAG ->
          named("tag", request.getTag())
              .map(tag -> ofIndex(states, PersistenceKeys.Index.TAG, tag, id -> true, request));
      case SOURCE_NOT_SET -> invalid("give a persistence id, slices or a tag");
    };
  }

  public static ListIdsResponse ids(MachineStates states, ListIdsRequest request) {
    byte[] last = PersistenceKeys.head(request.getAfter());
    var heads =
        states
            .rows()
            .scan(
                request.getAfter().isEmpty() ? last : PersistenceKeys.after(last),
                PersistenceKeys.HEADS_END,
                PAGE_ROWS);
    var page = ListIdsResponse.newBuilder();
    for (int bytes = 0;
        bytes < PAGE_BYTES && page.getPersistenceIdsCount() < PAGE_ROWS && heads.hasNext(); ) {
      byte[] key = heads.next().getKey();
      // Pekko allows no empty id, and one as the last of a page would begin the list again.
      if (!Arrays.equals(key, last)) page.addPersistenceIds(PersistenceKeys.idOfHead(key));
      bytes += key.length;
    }
    return page.build();
  }

  public static Result<FindSavedResponse> saved(MachineStates states, FindSavedRequest request) {
    return named("persistence id", request.getPersistenceId())
        .map(
            id -> {
              RowView rows = states.rows();
              var response = FindSavedResponse.newBuilder();
              if (request.hasSnapshots()) findSnapshots(rows, request, response);
              else
                response.addFound(
                    PersistenceEdit.parse(Saved.parser(), rows.get(PersistenceKeys.state(id))));
              if (request.getLoad() && response.getFoundCount() > 0)
                response.setFirstPart(
                    part(rows, id, response.getFound(0).getSerial(), 0).getContent());
              return response.build();
            });
  }

  public static Result<ReadPartResponse> part(MachineStates states, ReadPartRequest request) {
    return named("persistence id", request.getPersistenceId())
        .map(id -> part(states.rows(), id, request.getSerial(), request.getIndex()));
  }

  private static ReadPartResponse part(RowView rows, String id, long serial, int index) {
    byte[] part = rows.get(PersistenceKeys.part(id, serial, index));
    return part == null
        ? ReadPartResponse.newBuilder().setGone(true).build()
        : ReadPartResponse.newBuilder().setContent(UnsafeByteOperations.unsafeWrap(part)).build();
  }

  private static void findSnapshots(
      RowView rows, FindSavedRequest request, FindSavedResponse.Builder response) {
    FindSavedRequest.Snapshots wanted = request.getSnapshots();
    if (wanted.getMaxSequenceNumber() < 0) return;
    String id = request.getPersistenceId();
    var snapshots =
        rows.scan(
            PersistenceKeys.snapshot(id, wanted.getMaxSequenceNumber()),
            PersistenceKeys.after(
                PersistenceKeys.snapshot(id, Math.max(0, wanted.getMinSequenceNumber()))),
            1);
    for (int seen = 0; snapshots.hasNext(); seen++) {
      Saved snapshot = PersistenceEdit.parse(Saved.parser(), snapshots.next().getValue());
      if (seen == PAGE_ROWS) {
        response.setContinueAt(snapshot.getNumber());
        return;
      }
      if (snapshot.getTimeMillis() < wanted.getMinTimeMillis()
          || snapshot.getTimeMillis() > wanted.getMaxTimeMillis()) continue;
      response.addFound(snapshot);
      if (request.getLoad()) return;
    }
  }

  private static EventsPage ofId(RowView rows, String id, ReadEventsRequest request) {
    JournalHead head = headOf(rows, id);
    var page =
        EventsPage.newBuilder()
            .setHighest(head.getHighest())
            .setDeletedThrough(head.getDeletedThrough());
    page.setAfter(Math.max(request.getAfter(), head.getDeletedThrough()));
    return fill(
        page,
        rows,
        request,
        number -> PersistenceKeys.event(id, number),
        row -> {
          page.addEvents(eventOf(id, row));
          return row.length + id.length();
        });
  }

  private static EventsPage ofIndex(
      MachineStates states,
      PersistenceKeys.Index index,
      String name,
      Predicate<String> wanted,
      ReadEventsRequest request) {
    RowView rows = states.rows();
    var deletedThrough = new HashMap<String, Long>();
    var page =
        EventsPage.newBuilder()
            .setHighest(states.head().getPersistence().getLastOffset())
            .setAfter(request.getAfter());
    return fill(
        page,
        rows,
        request,
        offset -> index.key(name, offset),
        row -> {
          EventPlace place = PersistenceEdit.parse(EventPlace.parser(), row);
          String id = place.getPersistenceId();
          // A deleted event stays in the index until it is freed.
          if (!wanted.test(id)
              || place.getSequenceNumber()
                  <= deletedThrough.computeIfAbsent(
                      id, unused -> headOf(rows, id).getDeletedThrough())) return 0;
          byte[] event =
              requireNonNull(rows.get(PersistenceKeys.event(id, place.getSequenceNumber())));
          page.addEvents(eventOf(id, event));
          return event.length + id.length();
        });
  }

  /**
   * Moves the page's {@code after} on over the rows that follow it.
   *
   * @param take is given each row, and returns the bytes that it has added to the page
   */
  private static EventsPage fill(
      EventsPage.Builder page,
      RowView rows,
      ReadEventsRequest request,
      LongFunction<byte[]> keyOf,
      ToIntFunction<byte[]> take) {
    long end =
        request.getThrough() == 0
            ? page.getHighest()
            : Math.min(request.getThrough(), page.getHighest());
    if (page.getAfter() >= end) return page.build();
    var next =
        rows.scan(
            keyOf.apply(page.getAfter() + 1),
            keyOf.apply(end + 1),
            (int) Math.min(PAGE_ROWS, end - page.getAfter() + 1));
    for (int seen = 0, bytes = 0; seen < PAGE_ROWS && bytes < PAGE_BYTES; seen++) {
      if (!next.hasNext()) return page.setAfter(end).build();
      Map.Entry<byte[], byte[]> row = next.next();
      bytes += take.applyAsInt(row.getValue());
      page.setAfter(PersistenceKeys.numberFromEnd(row.getKey(), 1));
    }
    return page.build();
  }

  private static JournalHead headOf(RowView rows, String id) {
    return PersistenceEdit.parse(JournalHead.parser(), rows.get(PersistenceKeys.head(id)));
  }

  private static PersistedEvent.Builder eventOf(String id, byte[] row) {
    return PersistenceEdit.parse(PersistedEvent.parser(), row).toBuilder().setPersistenceId(id);
  }

  private static Result<String> named(String what, String name) {
    return PersistenceRules.faultOfName(what, name)
        .map(PersistenceReads::<String>invalid)
        .orElse(Result.ok(name));
  }

  private static <T> Result<T> invalid(String causeAndRemedy) {
    return Result.failed(MachineErrors.invalid(causeAndRemedy));
  }
}
