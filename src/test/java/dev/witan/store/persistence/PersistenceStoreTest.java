package dev.witan.store.persistence;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.base.Ascii;
import com.google.common.collect.Iterators;
import com.google.common.collect.Lists;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import com.google.protobuf.ByteString;
import dev.witan.store.Store;
import dev.witan.store.kv.StoreView;
import dev.witan.store.machine.MachineStates;
import dev.witan.store.machine.MachineSummaries;
import dev.witan.store.rows.RowView;
import dev.witan.support.MemoryEngine;
import dev.witan.support.Stores;
import dev.witan.support.Users;
import dev.witan.wire.store.Command;
import dev.witan.wire.store.PersistenceState;
import dev.witan.wire.v1.EventContent;
import dev.witan.wire.v1.EventsPage;
import dev.witan.wire.v1.FindSavedRequest;
import dev.witan.wire.v1.FindSavedResponse;
import dev.witan.wire.v1.PersistChange;
import dev.witan.wire.v1.PersistRequest;
import dev.witan.wire.v1.PersistResponse;
import dev.witan.wire.v1.PersistedEvent;
import dev.witan.wire.v1.ReadEventsRequest;
import dev.witan.wire.v1.ReadPartRequest;
import dev.witan.wire.v1.Saved;
import dev.witan.wire.v1.Serialized;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class PersistenceStoreTest {
  private static final String CART = "cart|1";
  private static final long MINUTE = 60_000;

  /** It flushes its rows after every entry. */
  private Store store = new Store(new MemoryEngine(), 0);

  private long time = 1_800_000_000_000L;
  private long writeIds;

  @Test
  void aRetryIsAcknowledgedAndStoresNothingMore() {
    PersistChange first = append(CART, "ada", 1, 2);

    assertThat(apply(first, first)).containsExactly("ok", "ok");

    assertThat(numbers(CART)).containsExactly(1L, 2L);
    assertThat(state().getEvents()).isEqualTo(2);
  }

  @Test
  void aSecondWriterIsRefusedEvenAfterAllEventsAreDeleted() {
    apply(append(CART, "ada", 1, 2));

    assertThat(
            apply(
                append(CART, "bo", 1, 2),
                append(CART, "ada", 2, 1),
                append(CART, "bo", 4, 1),
                append("cart|2", "bo", 1, 1)))
        .containsExactly("conflict", "conflict", "conflict", "ok");
    apply(change(CART).setDeleteEvents(Long.MAX_VALUE).build());
    assertThat(apply(append(CART, "bo", 1, 1), append(CART, "bo", 3, 1)))
        .containsExactly("conflict", "ok");
    assertThat(apply(append(CART, "ada", 4, 1)))
        .as("the writer that was replaced")
        .containsExactly("conflict");
    assertThat(numbers(CART)).containsExactly(3L);
  }

  @Test
  void manyEventsVanishAtOnceAndAreFreedOverManyEntries() {
    for (int first = 1; first < 10_000; first += 2000) apply(append(CART, "ada", first, 2000));
    assertThat(page(ofId(CART)).getEventsCount()).isLessThan(10_000);

    assertThat(send(change(CART).setDeleteEvents(9_999).build()).getMoreToFree()).isTrue();

    assertThat(state().getEvents()).isBetween(5_000L, 9_999L);
    assertThat(numbers(CART)).containsExactly(10_000L);
    assertThat(all(ofSlices(0, 1023)))
        .map(PersistedEvent::getSequenceNumber)
        .containsExactly(10_000L);
    // Whoever deleted them has gone, and others' writes finish the work.
    for (int number = 1; number <= 4; number++) apply(append("cart|2", "bo", number, 1));
    assertThat(state().getEvents()).isEqualTo(5);
    assertThat(state().getDiscardedRows().getRows()).isZero();
  }

  @Test
  void aSnapshotIsSeenOnlyWholeAndALateCopyOfAPartCannotHarmIt() {
    PersistChange base = change(CART).build();
    apply(part(base, 0), part(base, 1), part(base, 1));
    assertThat(snapshots(CART)).isEmpty();
    assertThat(apply(part(base, 3), saveSnapshot(base, 7, 3))).containsExactly("failed", "failed");

    assertThat(apply(saveSnapshot(base, 7, 2), saveSnapshot(base, 7, 2)))
        .containsExactly("ok", "ok");
    long saved = state().getSavedRows().getBytes();
    apply(part(base, 0));
    time += 11 * MINUTE;
    apply(change(CART).build());

    assertThat(state().getSavedRows().getBytes()).isEqualTo(saved);
    assertThat(contentOf(CART, snapshots(CART).get(0))).isEqualTo("part 0part 1last");
  }

  @Test
  void thePartsOfAnUploadThatStopsAreFreed() {
    PersistChange silent = change(CART).build();
    PersistChange abandoned = change(CART).build();
    apply(part(silent, 0), part(abandoned, 0), abandoned.toBuilder().setAbandon(true).build());
    time += 9 * MINUTE;
    assertThat(apply(part(silent, 1))).containsExactly("ok");
    time += 9 * MINUTE;
    assertThat(apply(part(silent, 2))).containsExactly("ok");

    time += 10 * MINUTE;
    apply(change("another").build());

    assertThat(states().rowBytes()).isZero();
    assertThat(apply(saveSnapshot(silent, 1, 3))).containsExactly("failed");
  }

  @Test
  void aStateTakesOnlyItsNextRevisionEvenAfterItsDeletion() {
    PersistChange first = saveState(CART, 1);
    assertThat(apply(saveState(CART, 2), first, first, saveState(CART, 1)))
        .containsExactly("conflict", "ok", "ok", "conflict");

    PersistChange deletion = change(CART).setDeleteState(2).build();
    assertThat(apply(change(CART).setDeleteState(1).build(), deletion, deletion))
        .containsExactly("conflict", "ok", "ok");

    assertThat(state().getStates()).isZero();
    assertThat(apply(saveState(CART, 1), saveState(CART, 2), saveState(CART, 3)))
        .containsExactly("conflict", "conflict", "ok");
  }

  @Test
  void aSearchAmongManySnapshotsGoesOnWhereItStopped() {
    send(
        LongStream.rangeClosed(1, 2100)
            .mapToObj(number -> saveSnapshot(change(CART).build(), number, 0))
            .toArray(PersistChange[]::new));

    FindSavedResponse first =
        PersistenceReads.saved(states(), search(CART, Long.MAX_VALUE)).orThrow();
    FindSavedResponse rest =
        PersistenceReads.saved(states(), search(CART, first.getContinueAt())).orThrow();

    assertThat(rest.getFoundList()).isNotEmpty();
    assertThat(rest.hasContinueAt()).isFalse();
    assertThat(
            Stream.of(first, rest)
                .flatMap(page -> page.getFoundList().stream())
                .map(Saved::getNumber)
                .toList())
        .isEqualTo(LongStream.range(0, 2100).mapToObj(i -> 2100 - i).toList());
  }

  @Test
  void eachChangeOfARequestIsJudgedByItself() {
    Users.rootAndApp().forEach(store::applyUnanswered);
    Users.confined("shop", "/witan/persistence/shop/").forEach(store::applyUnanswered);
    Command.Builder command =
        command(
            append("bank/1", "ada", 1, 1),
            append("shop/" + "x".repeat(1024), "ada", 1, 1),
            append("shop/1", "ada", 1, 1));

    var response =
        (PersistResponse)
            Stores.whole(store.apply(command.setCaller(Users.caller("shop")).build())).orThrow();

    assertThat(outcomes(response)).containsExactly("denied", "failed", "ok");
    assertThat(state().getPersistenceIds()).isEqualTo(1);
  }

  @Test
  void aRestoredClusterUsesNoOffsetAgainEvenIfItsBackupHadNoEvent() {
    store.beginAt(time * 1000);
    assertThat(MachineSummaries.ofPersistence(states().head())).isEmpty();

    apply(append(CART, "ada", 1, 1));

    assertThat(all(ofSlices(0, 1023)))
        .map(PersistedEvent::getOffset)
        .containsExactly(time * 1000 + 1);
  }

  @Test
  void randomChangesMatchAModelInAStoreThatIsSavedAndLoadedOnTheWay() {
    var random = new Random(18);
    var kept = new ArrayList<Map.Entry<String, Long>>();
    var highest = new HashMap<String, Long>();
    for (int step = 1; step <= 400; step++) {
      String id = "cart|" + random.nextInt(6);
      long next = highest.getOrDefault(id, 0L) + 1;
      time += random.nextInt(2) * MINUTE;
      PersistChange base = change(id).build();
      switch (random.nextInt(7)) {
        case 0 -> {
          long through = random.nextLong(next + 1);
          apply(base.toBuilder().setDeleteEvents(through).build());
          kept.removeIf(event -> event.getKey().equals(id) && event.getValue() <= through);
        }
        case 1 ->
            apply(part(base, 0), saveSnapshot(base, random.nextInt(4), 1 + random.nextInt(2)));
        case 2 ->
            snapshots(id)
                .forEach(
                    old ->
                        apply(
                            base.toBuilder()
                                .setWriteId(old.getWriteId())
                                .setDeleteSnapshot(old.getNumber())
                                .build()));
        default -> {
          int count = 1 + random.nextInt(3);
          assertThat(apply(append(id, "writer " + step, next, count))).containsExactly("ok");
          LongStream.range(next, next + count).forEach(number -> kept.add(Map.entry(id, number)));
          highest.put(id, next + count - 1);
        }
      }
      if (step % 50 != 0) continue;

      StoreView before = store.view();
      int hash = before.hash();
      assertThat(Stores.saved(before).size())
          .isCloseTo((int) states().rowBytes(), org.assertj.core.data.Offset.offset(200));
      store = step % 100 == 0 ? Stores.copyOf(before) : Stores.image(before).load();
      assertThat(store.view().hash()).isEqualTo(hash);
      assertThat((long) Iterators.size(states().rows().scanFrom(RowView.START)))
          .isEqualTo(
              state().getEventRows().getRows()
                  + state().getSavedRows().getRows()
                  + state().getDiscardedRows().getRows());
      assertThat(state().getSnapshots())
          .isEqualTo(IntStream.range(0, 6).map(i -> snapshots("cart|" + i).size()).sum());
      assertThat(places(ReadEventsRequest.newBuilder().setTag("sale"))).isEqualTo(kept);
      int slice = PersistenceRules.sliceOf(id);
      assertThat(places(ofSlices(slice, slice)))
          .isEqualTo(kept.stream().filter(event -> event.getKey().equals(id)).toList());
    }
  }

  private PersistChange.Builder change(String id) {
    return PersistChange.newBuilder().setPersistenceId(id).setWriteId(++writeIds);
  }

  private PersistChange append(String id, String writer, long first, int count) {
    var event =
        EventContent.newBuilder()
            .setPayload(Serialized.getDefaultInstance())
            .addTags("sale")
            .addTags("sale");
    var append = PersistChange.Append.newBuilder().setWriter(writer).setFirstSequenceNumber(first);
    return change(id)
        .setAppend(append.addAllEvents(Collections.nCopies(count, event.build())))
        .build();
  }

  private static PersistChange part(PersistChange base, int index) {
    var part =
        PersistChange.Part.newBuilder()
            .setIndex(index)
            .setContent(ByteString.copyFromUtf8("part " + index));
    return base.toBuilder().setPart(part).build();
  }

  private static PersistChange saveSnapshot(PersistChange base, long number, int earlierParts) {
    return base.toBuilder().setSaveSnapshot(save(number).setEarlierParts(earlierParts)).build();
  }

  private PersistChange saveState(String id, long revision) {
    return change(id).setSaveState(save(revision)).build();
  }

  private static PersistChange.Save.Builder save(long number) {
    return PersistChange.Save.newBuilder()
        .setNumber(number)
        .setLastPart(ByteString.copyFromUtf8("last"));
  }

  private Command.Builder command(PersistChange... changes) {
    return Command.newBuilder()
        .setPersist(
            PersistRequest.newBuilder().addAllChanges(List.of(changes)).setTimeMillis(time));
  }

  @CanIgnoreReturnValue
  private PersistResponse send(PersistChange... changes) {
    var response = (PersistResponse) Stores.whole(store.apply(command(changes).build())).orThrow();
    store.collect();
    return response;
  }

  @CanIgnoreReturnValue
  private List<String> apply(PersistChange... changes) {
    return outcomes(send(changes));
  }

  private static List<String> outcomes(PersistResponse response) {
    return response.getResultsList().stream()
        .map(
            result ->
                result.getSerializedSize() == 0
                    ? "ok"
                    : Ascii.toLowerCase(result.getRefusalCase().name()))
        .toList();
  }

  private MachineStates states() {
    return store.view().machines();
  }

  private PersistenceState state() {
    return states().head().getPersistence();
  }

  private static ReadEventsRequest.Builder ofId(String id) {
    return ReadEventsRequest.newBuilder().setPersistenceId(id);
  }

  private static ReadEventsRequest.Builder ofSlices(int min, int max) {
    return ReadEventsRequest.newBuilder()
        .setSlices(
            ReadEventsRequest.Slices.newBuilder().setEntityType("cart").setMin(min).setMax(max));
  }

  private EventsPage page(ReadEventsRequest.Builder request) {
    return PersistenceReads.events(states(), request.build()).orThrow();
  }

  private List<PersistedEvent> all(ReadEventsRequest.Builder request) {
    var events = new ArrayList<PersistedEvent>();
    EventsPage page;
    do {
      page = page(request);
      events.addAll(page.getEventsList());
      request.setAfter(page.getAfter());
    } while (page.getAfter() < page.getHighest());
    return events;
  }

  private List<Long> numbers(String id) {
    return Lists.transform(all(ofId(id)), PersistedEvent::getSequenceNumber);
  }

  private List<Map.Entry<String, Long>> places(ReadEventsRequest.Builder request) {
    return Lists.transform(
        all(request), event -> Map.entry(event.getPersistenceId(), event.getSequenceNumber()));
  }

  private static FindSavedRequest search(String id, long max) {
    var wanted = FindSavedRequest.Snapshots.newBuilder().setMaxSequenceNumber(max);
    return FindSavedRequest.newBuilder().setPersistenceId(id).setSnapshots(wanted).build();
  }

  private List<Saved> snapshots(String id) {
    return PersistenceReads.saved(states(), search(id, Long.MAX_VALUE)).orThrow().getFoundList();
  }

  private String contentOf(String id, Saved saved) {
    var part = ReadPartRequest.newBuilder().setPersistenceId(id).setSerial(saved.getSerial());
    return IntStream.range(0, saved.getParts())
        .mapToObj(
            index ->
                PersistenceReads.part(states(), part.setIndex(index).build())
                    .orThrow()
                    .getContent()
                    .toStringUtf8())
        .collect(joining());
  }
}
