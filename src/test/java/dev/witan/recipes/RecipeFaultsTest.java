package dev.witan.recipes;

import static dev.witan.support.Asks.PATIENCE;
import static dev.witan.support.Asks.done;
import static java.util.stream.Collectors.toSet;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.util.concurrent.Uninterruptibles;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.witan.Witan;
import dev.witan.api.ClientSettings;
import dev.witan.api.Codec;
import dev.witan.api.KeyValue;
import dev.witan.api.Keys;
import dev.witan.api.Op;
import dev.witan.api.Transaction;
import dev.witan.api.Watches;
import dev.witan.api.WitanException;
import dev.witan.plain.WitanClient;
import dev.witan.support.Asks;
import dev.witan.testkit.TestCluster;
import dev.witan.testkit.TestMember;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.apache.pekko.Done;
import org.apache.pekko.actor.testkit.typed.javadsl.TestProbe;
import org.apache.pekko.actor.typed.ActorRef;
import org.apache.pekko.actor.typed.Behavior;
import org.apache.pekko.actor.typed.PostStop;
import org.apache.pekko.actor.typed.Props;
import org.apache.pekko.actor.typed.javadsl.Behaviors;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Every recipe at once, in its plain form and for actors, while one fault strikes. */
@Tag("slow")
class RecipeFaultsTest {
  private static final Duration LONG = Duration.ofHours(1);

  enum Fault {
    PARTITION_OF_AN_EMBEDDED_LEADER,
    PAUSE_OF_THE_ONLY_ENDPOINT
  }

  @AutoClose private final TestCluster cluster = TestCluster.start(3);
  private final List<Holding> all = new CopyOnWriteArrayList<>();

  @AfterEach
  void closeClients() {
    all.forEach(Holding::close);
  }

  @ParameterizedTest
  @EnumSource
  void whoeverIsCutOffStopsBeforeAnotherBeginsAndComesBackAfterwards(Fault fault) {
    TestMember lost = cluster.leader();
    boolean pause = fault == Fault.PAUSE_OF_THE_ONLY_ENDPOINT;
    Witan rest = cluster.followers().get(0).embedded();
    var ada = new Holding("ada", pause ? lost.client() : lost.embedded(), Duration.ofSeconds(4));
    ada.awaitEverything();
    var bo = new Holding("bo", rest, LONG);
    var overlaps =
        bo.locks.stream()
            .map(lock -> lock.thenApply(won -> ada.holds(won.claim().name())))
            .toList();

    if (pause) lost.pause();
    else cluster.isolate(lost);

    assertThat(overlaps).map(Asks::done).containsOnly(false);
    bo.awaitEverything();
    assertThat(ada.locks)
        .map(lock -> done(done(lock).lost()))
        .allMatch(why -> why.contains("no renewal"));
    assertThat(ada.outcome.receiveMessage(PATIENCE)).isInstanceOf(LockOutcome.Lost.class);
    cluster.await("only bo to be listed", () -> bo.hosts().equals(Set.of("bo", "bo-actor")));
    cluster.await(
        "ada to know that she is behind",
        () ->
            ada.view.isStale()
                && ada.told.get().isStale()
                && ada.notices.contains(new Watches.Stale()));
    bo.writeBoth("unseen");
    bo.client.compact(bo.writeBoth("latest"));

    if (pause) lost.resume();
    else cluster.heal();

    ada.awaitViewsOf("latest");
    cluster.await("both to be listed", () -> bo.hosts().size() == 4);
    bo.close();
    cluster.await("ada to lead again", () -> ada.jobs.containsAll(Set.of("task", "behavior")));
    assertNothingWentWrong();
  }

  @Test
  void aKilledLeaderCostsAClientThatFailsOverNothing() {
    TestMember leader = cluster.leader();
    var endpoints =
        Stream.concat(Stream.of(leader), cluster.followers().stream()).map(TestMember::endpoint);
    var ada =
        new Holding(
            "ada",
            cluster.client(ClientSettings.of(endpoints.toArray(String[]::new))),
            Duration.ofSeconds(20));
    ada.awaitEverything();
    var bo =
        new Holding(
            "bo",
            cluster.client(ClientSettings.of(cluster.endpoints().toArray(String[]::new))),
            LONG);
    cluster.await("bo to wait", () -> ada.client.range(Keys.prefix("lock/")).count() == 2);

    leader.crash();
    cluster.awaitLeaderOtherThan(leader);

    long counted = ada.counted.get();
    cluster.await("more updates", () -> ada.counted.get() > counted + 5);
    ada.writeBoth("latest");
    ada.awaitViewsOf("latest");
    assertThat(ada.locks).allMatch(lock -> done(lock).isHeld());
    assertThat(ada.jobs).hasSize(3);
    assertThat(ada.hosts()).contains("ada", "ada-actor");
    assertThat(bo.locks).noneMatch(CompletableFuture::isDone);
    ada.locks.forEach(lock -> done(lock).close());
    ada.close();
    bo.awaitEverything();
    assertNothingWentWrong();
  }

  private void assertNothingWentWrong() {
    all.forEach(Holding::close);
    assertThat(all).flatMap(holding -> holding.wrongs).isEmpty();
    long sure = all.stream().mapToLong(holding -> holding.counted.get()).sum();
    long unsure = all.stream().mapToLong(holding -> holding.inDoubt.get()).sum();
    try (WitanClient reader = WitanClient.of(cluster.leader().embedded())) {
      assertThat(Long.valueOf(reader.get("count").orElseThrow().text()))
          .isBetween(sure, sure + unsure);
    }
  }

  /** One process that wants everything. */
  private final class Holding {
    final WitanClient client;
    final List<CompletableFuture<HeldLock>> locks;
    final LiveView view;
    final Set<String> jobs = ConcurrentHashMap.newKeySet();
    final TestProbe<LockOutcome> outcome = TestProbe.create(cluster.system());
    final AtomicReference<PrefixSnapshot> told = new AtomicReference<>();
    final Queue<Watches.Update> notices = new ConcurrentLinkedQueue<>();
    final Queue<String> wrongs = new ConcurrentLinkedQueue<>();
    final AtomicLong counted = new AtomicLong();
    final AtomicLong inDoubt = new AtomicLong();
    private final ActorRef<Done> actors;
    private final CompletableFuture<Void> counting;
    private volatile boolean closed;

    Holding(String name, Witan witan, Duration ttl) {
      client = WitanClient.of(witan);
      boolean first = all.isEmpty();
      locks =
          Stream.of(
                  LockSpec.exclusive("lock"),
                  first ? LockSpec.read("rw") : LockSpec.write("rw"),
                  LockSpec.semaphore("permits", 1))
              .map(lock -> client.async().lock(lock.withTtl(ttl), LONG).toCompletableFuture())
              .toList();
      view = client.view("/pair/", this::check);
      var unusedWatch = client.watch(Keys.prefix("/quiet/"), notices::add);
      var unusedEntry = client.register(ServiceInstance.of("shop", name, 80).withTtl(ttl));
      var unusedTask =
          client.whileElected(
              LockSpec.election("task", name).withTtl(ttl),
              claim -> {
                begin("task");
                try {
                  new CountDownLatch(1).await();
                } finally {
                  jobs.remove("task");
                }
              });
      Recipes recipes = Recipes.of(witan);
      Behavior<Done> parent =
          Behaviors.setup(
              context -> {
                context.spawn(
                    recipes.whileElected(
                        LockSpec.election("behavior", name).withTtl(ttl), claim -> job("behavior")),
                    "elected");
                context.spawn(
                    recipes.whileLocked(
                        LockSpec.exclusive("job").withTtl(ttl),
                        LONG,
                        claim -> job("job"),
                        outcome.ref()),
                    "locked");
                context.spawn(
                    recipes.register(ServiceInstance.of("shop", name + "-actor", 80).withTtl(ttl)),
                    "listed");
                Behavior<PrefixSnapshot> reader =
                    Behaviors.receiveMessage(
                        snapshot -> {
                          check(snapshot);
                          told.set(snapshot);
                          return Behaviors.same();
                        });
                context.spawn(recipes.view("/pair/", context.spawn(reader, "reader")), "view");
                return Behaviors.receiveMessage(stop -> Behaviors.stopped());
              });
      actors = cluster.system().systemActorOf(parent, name, Props.empty());
      counting = CompletableFuture.runAsync(() -> count(recipes), Callbacks.LISTENERS);
      all.add(this);
    }

    void awaitEverything() {
      locks.forEach(Asks::done);
      cluster.await(
          "all jobs and entries",
          () -> jobs.size() == 3 && told.get() != null && hosts().size() >= 2 && counted.get() > 0);
    }

    void awaitViewsOf(String value) {
      Predicate<PrefixSnapshot> shows =
          snapshot ->
              !snapshot.isStale()
                  && snapshot.get("/pair/b").map(KeyValue::text).equals(Optional.of(value));
      cluster.await("current views", () -> shows.test(view.snapshot()) && shows.test(told.get()));
    }

    boolean holds(String lock) {
      return locks.stream()
          .map(Asks::done)
          .anyMatch(held -> held.claim().name().equals(lock) && held.isHeld());
    }

    Set<String> hosts() {
      return client.lookup("shop").stream().map(InetSocketAddress::getHostString).collect(toSet());
    }

    @CanIgnoreReturnValue
    long writeBoth(String value) {
      return client
          .txn(Transaction.of(Op.put("/pair/a", value), Op.put("/pair/b", value)))
          .revision();
    }

    void close() {
      closed = true;
      actors.tell(Done.done());
      client.close();
      done(counting);
    }

    private void count(Recipes recipes) {
      while (!closed) {
        try {
          var unused =
              recipes
                  .update("count", Codec.LONG, 0L, count -> count + 1)
                  .toCompletableFuture()
                  .join();
          counted.incrementAndGet();
        } catch (CompletionException e) {
          if (((WitanException) e.getCause()).mayHaveHappened()) inDoubt.incrementAndGet();
        }
        // A steady trickle leaves the cores to the recipes.
        Uninterruptibles.sleepUninterruptibly(Duration.ofMillis(10));
      }
    }

    private void check(PrefixSnapshot snapshot) {
      if (!snapshot
          .get("/pair/a")
          .map(KeyValue::text)
          .equals(snapshot.get("/pair/b").map(KeyValue::text)))
        wrongs.add("Half a transaction in " + snapshot);
    }

    private void begin(String job) {
      if (all.stream().anyMatch(holding -> holding.jobs.contains(job)))
        wrongs.add("Two ran " + job);
      jobs.add(job);
    }

    private Behavior<Void> job(String name) {
      begin(name);
      return Behaviors.receive(Void.class)
          .onSignal(
              PostStop.class,
              stopped -> {
                jobs.remove(name);
                return Behaviors.same();
              })
          .build();
    }
  }
}
