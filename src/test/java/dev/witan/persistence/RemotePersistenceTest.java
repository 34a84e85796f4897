package dev.witan.persistence;

import static dev.witan.persistence.Services.remote;
import static dev.witan.support.Waits.get;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.witan.api.Keys;
import dev.witan.cli.Cli;
import dev.witan.support.Waits;
import dev.witan.testkit.Inside;
import dev.witan.testkit.TestCluster;
import dev.witan.testkit.TestMember;
import java.time.Instant;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.IntStream;
import org.apache.pekko.actor.typed.ActorRef;
import org.apache.pekko.actor.typed.ActorSystem;
import org.apache.pekko.actor.typed.Props;
import org.apache.pekko.actor.typed.javadsl.AskPattern;
import org.apache.pekko.persistence.journal.EventAdapter;
import org.apache.pekko.persistence.journal.EventSeq;
import org.apache.pekko.persistence.journal.Tagged;
import org.apache.pekko.persistence.query.EventEnvelope;
import org.apache.pekko.persistence.query.Offset;
import org.apache.pekko.persistence.query.PersistenceQuery;
import org.apache.pekko.persistence.state.DurableStateStoreRegistry;
import org.apache.pekko.persistence.state.exception.DeleteRevisionException;
import org.apache.pekko.persistence.state.javadsl.DurableStateUpdateStore;
import org.apache.pekko.persistence.state.javadsl.GetObjectResult;
import org.apache.pekko.persistence.typed.PersistenceId;
import org.apache.pekko.persistence.typed.state.javadsl.CommandHandler;
import org.apache.pekko.persistence.typed.state.javadsl.DurableStateBehavior;
import org.apache.pekko.stream.javadsl.Sink;
import org.apache.pekko.stream.javadsl.Source;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** The plugins against members that know nothing of them, over gRPC. */
@Tag("slow")
class RemotePersistenceTest {
  /** Stores a number as tagged text, and reads it back as two events. */
  public static final class Digits implements EventAdapter {
    @Override
    public String manifest(Object event) {
      return "digits";
    }

    @Override
    public Object toJournal(Object event) {
      return new Tagged(event.toString(), Set.of("numbers"));
    }

    @Override
    public EventSeq fromJournal(Object event, String manifest) {
      return manifest.equals("digits")
          ? EventSeq.create(manifest, Integer.valueOf((String) event))
          : EventSeq.single(event);
    }
  }

  /** Runs a step of the test as the first event is replayed. */
  public static final class Interruption
      implements org.apache.pekko.persistence.journal.ReadEventAdapter {
    static final AtomicReference<Runnable> STEP = new AtomicReference<>(() -> {});

    @Override
    public EventSeq fromJournal(Object event, String manifest) {
      STEP.getAndSet(() -> {}).run();
      return EventSeq.single(event);
    }
  }

  /** A snapshot that runs the same step as it is read. */
  private record Slow() implements java.io.Serializable {
    private Object readResolve() {
      Interruption.STEP.getAndSet(() -> {}).run();
      return this;
    }
  }

  public static final class Refusal
      implements org.apache.pekko.persistence.journal.WriteEventAdapter {
    @Override
    public String manifest(Object event) {
      return "";
    }

    @Override
    public Object toJournal(Object event) {
      throw new IllegalArgumentException("as the test intends");
    }
  }

  private static final class Basket extends DurableStateBehavior<Cart.Add, String> {
    Basket() {
      super(PersistenceId.of("Basket", "1"));
    }

    @Override
    public String emptyState() {
      return "";
    }

    @Override
    public CommandHandler<Cart.Add, String> commandHandler() {
      return (state, add) ->
          Effect()
              .persist(state + String.join("", add.items()))
              .thenRun((String now) -> add.replyTo().tell(List.of(now)));
    }
  }

  private static TestCluster store;

  @RegisterExtension final Services services = new Services();

  @BeforeAll
  static void start() {
    store = Inside.quick(1).start();
  }

  @AfterAll
  static void stop() {
    store.close();
  }

  @Test
  void theSlowerOfTwoWritersFailsAndStops() {
    var system = services.start(remote(store.endpoints()));
    Diary ada = Diary.open(system, "split");
    Diary bo = Diary.open(services.start(remote(store.endpoints())), "split");
    Diary cy = Diary.open(system, "split");

    assertThat(bo.persist("a", "b")).isEqualTo("ok");
    assertThat(ada.persist("c"))
        .startsWith("failed")
        .contains("SecondWriterException", "the next sequence number is 3");
    assertThat(Diary.open(system, "split").recovered()).containsExactly("a", "b");
    assertThat(bo.deleteEvents()).startsWith("DeleteMessagesSuccess");

    assertThat(cy.persist("d")).contains("SecondWriterException");
  }

  @Test
  void anEventThatCannotBeStoredHarmsNoOther() {
    var system = services.start(remote(store.endpoints()));
    Diary diary = Diary.open(system, "faulty");

    assertThat(diary.persist("lost with it", new Object())).isEqualTo("rejected");
    assertThat(diary.persist("kept")).isEqualTo("ok");
    assertThat(diary.saveSnapshot("saved")).startsWith("SaveSnapshotSuccess");
    assertThat(diary.saveSnapshot(new Object())).startsWith("SaveSnapshotFailure");
    assertThat(diary.persist("lost too", new byte[2 << 20]))
        .startsWith("failed")
        .contains("max-request-bytes");

    assertThat(Diary.open(system, "faulty").recovered()).containsExactly("saved");
    assertThat(all(system, queries(system).currentEventsByPersistenceId("faulty", 0, 9)))
        .map(EventEnvelope::event)
        .containsExactly("kept");
  }

  @Test
  void adaptersAndTagsWorkInRecoveryAndInTheQueriesOfBothLanguages() {
    var system =
        services.start(
            remote(store.endpoints()),
            """
            witan-persistence.journal {
              event-adapters.digits = "%s"
              event-adapter-bindings { "java.lang.Integer" = digits, "java.lang.String" = digits }
            }
            """
                .formatted(Digits.class.getName()));
    Diary diary = Diary.open(system, "Sum|1");
    var byId =
        queries(system)
            .eventsByPersistenceId("Sum|1", 2, 3)
            .map(EventEnvelope::event)
            .runWith(Sink.seq(), system);
    var byTag =
        queries(system)
            .eventsByTag("numbers", Offset.noOffset())
            .take(4)
            .runWith(Sink.seq(), system);

    assertThat(List.of(diary.persist(1L, 2), diary.persist(3L), diary.persist(4)))
        .containsOnly("ok");

    assertThat(Diary.open(system, "Sum|1").recovered())
        .containsExactly(1L, "digits", 2, 3L, "digits", 4);
    assertThat(get(byId)).containsExactly("digits", 2, 3L);
    assertThat(get(byTag)).map(EventEnvelope::event).containsExactly("digits", 2, "digits", 4);
    WitanScalaReadJournal scala = PersistenceQuery.get(system).readJournalFor(WitanReadJournal.ID);
    int slice = scala.sliceForPersistenceId("Sum|1");
    assertThat(
            all(
                system,
                scala
                    .currentEventsBySlices("Sum", slice, slice, get(byTag).get(0).offset())
                    .asJava()))
        .allMatch(each -> each.slice() == slice && each.entityType().equals("Sum"))
        .map(each -> each.event())
        .containsExactly(3L, "digits", 4);
    assertThatThrownBy(
            () -> all(system, queries(system).eventsBySlices("Sum", 0, 1024, Offset.noOffset())))
        .hasMessageContaining("within 0 to 1023");
    var third = get(queries(system).<Long>loadEnvelope("Sum|1", 3));
    assertThat(third.event()).isEqualTo(3L);
    assertThat(get(queries(system).timestampOf("Sum|1", 3)))
        .hasValue(Instant.ofEpochMilli(third.timestamp()));
    assertThat(get(queries(system).timestampOf("Sum|1", 5))).isEmpty();
    assertThat(diary.deleteEvents()).startsWith("DeleteMessagesSuccess");
    assertThat(all(system, queries(system).eventsByPersistenceId("Sum|1", 0, 4))).isEmpty();
    assertThat(all(system, queries(system).currentPersistenceIds())).contains("Sum|1").isSorted();
  }

  @Test
  void aSnapshotAndAStateMayBeLargerThanARequest() {
    var system = services.start(remote(store.endpoints()));
    byte[] large = new byte[5 << 20];
    new Random(1).nextBytes(large);
    Diary diary = Diary.open(system, "large");
    assertThat(diary.persist("before")).isEqualTo("ok");

    double before = store.leader().metric("witan_persistence_saved_bytes");
    assertThat(diary.saveSnapshot(large)).startsWith("SaveSnapshotSuccess");
    get(states(system).upsertObject("large", 1, large, ""));

    assertThat(Diary.open(system, "large").recovered()).containsExactly(large);
    assertThat((byte[]) get(states(system).getObject("large")).value().orElseThrow())
        .isEqualTo(large);
    assertThat(store.leader().metric("witan_persistence_saved_bytes"))
        .isGreaterThan(2.0 * large.length);
    assertThat(diary.deleteSnapshots()).startsWith("DeleteSnapshotsSuccess");
    get(states(system).deleteObject("large", 2));
    assertThat(store.leader().metric("witan_persistence_saved_bytes")).isLessThan(before + 1000);
    assertThat(Diary.open(system, "large").recovered()).containsExactly("before");
  }

  @Test
  void aValueThatIsReplacedWhileItIsReadComesWhole() {
    DurableStateUpdateStore<Object> writer =
        states(services.start(remote(store.endpoints()), "witan-persistence.batch-bytes = 4KiB"));
    DurableStateUpdateStore<Object> reader = states(services.start(remote(store.endpoints())));
    get(writer.upsertObject("replaced", 1, "a".repeat(1 << 20), ""));

    long before = partsRead();
    var read = reader.getObject("replaced");
    store.await("some of its 256 parts", () -> partsRead() > before);
    get(writer.upsertObject("replaced", 2, "b", ""));

    assertThat(get(read))
        .isIn(
            new GetObjectResult<>(Optional.of("b"), 2),
            new GetObjectResult<>(Optional.of("a".repeat(1 << 20)), 1));
  }

  @Test
  void aRecoveryFailsIfEventsAreDeletedAheadOfIt() {
    Diary former = Diary.open(services.start(remote(store.endpoints())), "overtaken");
    assertThat(former.persistEach(Collections.nCopies(20, "x".repeat(100_000)))).isEqualTo("ok");
    var system =
        services.start(
            remote(store.endpoints()),
            "witan-persistence.journal.event-adapters.stop = \"%s\""
                .formatted(Interruption.class.getName()),
            "witan-persistence.journal.event-adapter-bindings { \"java.lang.String\" = stop }");
    Interruption.STEP.set(former::deleteEvents);

    assertThatThrownBy(() -> Diary.open(system, "overtaken"))
        .hasMessageContaining("deleted while they were being replayed");
  }

  @Test
  void aRecoveryFailsIfItsSnapshotIsOvertakenBeforeItsFirstEvent() {
    Diary former = Diary.open(services.start(remote(store.endpoints())), "late");
    assertThat(former.persist("a")).isEqualTo("ok");
    assertThat(former.saveSnapshot(new Slow())).startsWith("SaveSnapshotSuccess");
    assertThat(former.persist("b")).isEqualTo("ok");
    var system = services.start(remote(store.endpoints()));
    Interruption.STEP.set(
        () -> {
          assertThat(former.saveSnapshot("a and b")).startsWith("SaveSnapshotSuccess");
          assertThat(former.deleteEvents()).startsWith("DeleteMessagesSuccess");
        });

    assertThatThrownBy(() -> Diary.open(system, "late"))
        .hasMessageContaining("deleted while they were being replayed");
    assertThat(Diary.open(system, "late").recovered()).containsExactly("a and b");
  }

  @Test
  void aWriterThatSkipsItsFirstNumberDoesNotFollowAnothers() {
    Diary stale =
        Diary.open(
            services.start(
                remote(store.endpoints()),
                "witan-persistence.journal.event-adapters.refuse = \"%s\""
                    .formatted(Refusal.class.getName()),
                "witan-persistence.journal.event-adapter-bindings { \"java.lang.Integer\" = refuse }"),
            "skipper");
    assertThat(stale.persist(1)).isEqualTo("rejected");
    assertThat(Diary.open(services.start(remote(store.endpoints())), "skipper").persist("a"))
        .isEqualTo("ok");

    assertThat(stale.persist("b")).contains("SecondWriterException");
  }

  @Test
  void aDurableStateChecksItsRevision() {
    var system = services.start(remote(store.endpoints()));
    DurableStateUpdateStore<Object> states = states(system);
    assertThat(fill(system, "a")).containsExactly("a");
    assertThat(fill(system, "b")).containsExactly("ab");

    assertThatThrownBy(() -> get(states.upsertObject("Basket|1", 2, "stale", "")))
        .hasCauseInstanceOf(SecondWriterException.class);
    assertThatThrownBy(() -> get(states.deleteObject("Basket|1", 2)))
        .hasCauseInstanceOf(DeleteRevisionException.class);
    assertThatThrownBy(
            () -> get(states.upsertObject("Basket|1", 3, "after a deletion that failed", "")))
        .hasCauseInstanceOf(SecondWriterException.class);
    assertThat(get(states.getObject("Basket|1")).revision()).isEqualTo(2);
    get(states.deleteObject("Basket|1", 3));

    assertThat(get(states.getObject("Basket|1")))
        .isEqualTo(new GetObjectResult<>(Optional.empty(), 3));
    assertThat(fill(system, "c")).containsExactly("c");
  }

  @Test
  void aFullStoreRefusesWritesAndCanBeEmptied() {
    try (var small = Inside.quick(1).setting("quota-backend-bytes", 4 << 20).start()) {
      var system = services.start(remote(small.endpoints()));
      assertThat(Cli.witan("machine list").at(small.leader().endpoint()).ok())
          .doesNotContain("PERSISTENCE");
      long revision = Inside.revision(small.leader());
      Diary diary = Diary.open(system, "long");
      List<String> events =
          IntStream.range(0, 10_000).mapToObj(i -> "%0200d".formatted(i)).toList();
      assertThat(diary.persistEach(events)).isEqualTo("ok");
      assertThat(Diary.open(system, "long").recovered()).isEqualTo(events);
      assertThat(Cli.witan("status").at(small.leader().endpoint()).ok())
          .contains("PERSISTENCE IDS", "10,000");

      assertThat(diary.saveSnapshot(new byte[3 << 20]))
          .startsWith("SaveSnapshotFailure")
          .contains("space exceeded");
      for (int actor = 0; actor < 12; actor++)
        assertThat(Diary.open(system, "other").persist("x"))
            .startsWith("failed")
            .contains("space exceeded");
      assertThat(diary.deleteEvents()).startsWith("DeleteMessagesSuccess");

      assertThat(small.leader().metric("witan_persistence_events")).isZero();
      small.await(
          "the parts to go", () -> small.leader().metric("witan_persistence_saved_bytes") == 0);
      assertThat(Inside.revision(small.leader())).isEqualTo(revision);
    }
  }

  @Test
  void aUserReachesOnlyThePersistenceIdsUnderItsPrefix() {
    try (var guarded = Inside.quick(1).setting("bcrypt-cost", 4).simpleAuth().start()) {
      guarded.addUser("shop", "secret", Keys.prefix("/witan/persistence/Cart|"));
      var system =
          services.start(
              remote(guarded.endpoints()),
              "witan-persistence.client { user = shop, password = secret }");
      WitanReadJournal queries = queries(system);

      assertThat(Diary.open(system, "Cart|1").persist("a")).isEqualTo("ok");
      assertThat(all(system, queries.eventsBySlices("Cart", 0, 1023, Offset.noOffset()).take(1)))
          .hasSize(1);

      for (Source<?, ?> query :
          List.<Source<?, ?>>of(
              queries.currentEventsByPersistenceId("Bank|1", 0, 9),
              queries.eventsBySlices("Bank", 0, 1023, Offset.noOffset()),
              queries.currentEventsBySlices("", 0, 1023, Offset.noOffset()),
              queries.currentEventsByTag("gifts", Offset.noOffset()),
              queries.currentPersistenceIds(),
              Source.completionStage(states(system).getObject("Bank|1")),
              Source.completionStage(states(system).upsertObject("Bank|1", 1, "x", ""))))
        assertThatThrownBy(() -> all(system, query)).hasMessageContaining("permission denied");
    }
  }

  @Test
  void aWriteWhoseAnswerIsLostIsRetriedElsewhereAndStoredOnce() {
    try (var cluster = Inside.quick(3).start()) {
      TestMember leader = cluster.leader();
      TestMember via = cluster.followers().get(0);
      var system = services.start(remote(List.of(via.endpoint(), leader.endpoint())));
      Diary diary = Diary.open(system, "retried");
      assertThat(diary.persist("a")).isEqualTo("ok");
      cluster.partitionOneWay(List.of(leader), List.of(via));

      var answer = diary.beginPersist("b", "c");
      cluster.await("the events", () -> leader.metric("witan_persistence_events") == 3);
      via.crash();

      assertThat(get(answer)).isEqualTo("ok");
      assertThat(Diary.open(system, "retried").recovered()).containsExactly("a", "b", "c");
    }
  }

  private static long partsRead() {
    return store.leader().requests().getOrDefault("witan.v1.Persistence/ReadPart", 0L);
  }

  private static List<String> fill(ActorSystem<?> system, String item) {
    ActorRef<Cart.Add> basket = system.systemActorOf(new Basket(), item, Props.empty());
    return get(
        AskPattern.<Cart.Add, List<String>>ask(
            basket, to -> new Cart.Add(List.of(item), to), Waits.PATIENCE, system.scheduler()));
  }

  static WitanReadJournal queries(ActorSystem<?> system) {
    return PersistenceQuery.get(system)
        .getReadJournalFor(WitanReadJournal.class, WitanReadJournal.ID);
  }

  @SuppressWarnings("unchecked")
  private static DurableStateUpdateStore<Object> states(ActorSystem<?> system) {
    return DurableStateStoreRegistry.get(system)
        .getDurableStateStoreFor(DurableStateUpdateStore.class, "witan-persistence.state");
  }

  static <T> List<T> all(ActorSystem<?> system, Source<T, ?> query) {
    return get(query.runWith(Sink.seq(), system));
  }
}
