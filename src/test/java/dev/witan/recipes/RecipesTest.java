package dev.witan.recipes;

import static dev.witan.support.Asks.PATIENCE;
import static dev.witan.support.Asks.done;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.util.concurrent.Uninterruptibles;
import com.typesafe.config.ConfigFactory;
import dev.witan.Witan;
import dev.witan.api.Claim;
import dev.witan.api.Failed;
import dev.witan.api.KeyValue;
import dev.witan.api.Keys;
import dev.witan.api.Op;
import dev.witan.api.Settings;
import dev.witan.api.Transaction;
import dev.witan.api.Watches;
import dev.witan.plain.WitanClient;
import dev.witan.testkit.TestCluster;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.stream.IntStream;
import org.apache.pekko.actor.CoordinatedShutdown;
import org.apache.pekko.actor.testkit.typed.javadsl.ActorTestKit;
import org.apache.pekko.actor.testkit.typed.javadsl.TestProbe;
import org.apache.pekko.actor.typed.javadsl.Behaviors;
import org.apache.pekko.discovery.Discovery;
import org.apache.pekko.discovery.Lookup;
import org.apache.pekko.discovery.ServiceDiscovery;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The forms for actors, and clients with systems of their own. */
class RecipesTest {
  private static final Duration LONG = Duration.ofHours(1);

  @AutoClose private static final TestCluster cluster = TestCluster.start(1);

  @AutoClose("shutdownTestKit")
  private final ActorTestKit kit =
      ActorTestKit.create(
          ConfigFactory.parseMap(
                  Map.of(
                      "pekko.discovery.method",
                      "witan",
                      "pekko.discovery.witan.client.endpoints",
                      cluster.endpoints()))
              .withFallback(ConfigFactory.defaultReference()));

  private final Recipes recipes = Recipes.of(Witan.connect(kit.system(), cluster.clientSettings()));
  @AutoClose private final WitanClient client = WitanClient.of(cluster.member(0).embedded());
  private final String name = UUID.randomUUID().toString();

  @Test
  void aLockedJobReportsHowItEnded() {
    TestProbe<LockOutcome> outcomes = kit.createTestProbe();
    LockSpec lock = LockSpec.exclusive(name);
    try (HeldLock unused = client.lock(lock, Duration.ZERO)) {
      kit.spawn(
          recipes.whileLocked(lock, Duration.ZERO, claim -> Behaviors.empty(), outcomes.ref()));
      assertThat(
              outcomes
                  .expectMessageClass(LockOutcome.NotAcquired.class, PATIENCE)
                  .failed()
                  .reason())
          .isEqualTo(Failed.Reason.BUSY);
    }

    kit.spawn(recipes.whileLocked(lock, LONG, claim -> Behaviors.stopped(), outcomes.ref()));

    outcomes.expectMessage(PATIENCE, new LockOutcome.Finished());
    assertThat(client.range(Keys.prefix(name)).count()).isZero();
  }

  @Test
  void aJobThatFailsIsRunAgainUnderAHigherToken() {
    TestProbe<Long> tokens = kit.createTestProbe();
    kit.spawn(
        recipes.whileElected(
            LockSpec.election(name, "ada"),
            claim -> {
              tokens.ref().tell(claim.fencingToken());
              throw new IllegalStateException("as the test intends");
            }));

    assertThat(tokens.receiveSeveralMessages(2, PATIENCE)).isSorted().doesNotHaveDuplicates();
  }

  @Test
  void aShutdownHandsOverAndUnregistersWithoutWaitingForTheLease() {
    TestProbe<Claim> began = kit.createTestProbe();
    kit.spawn(
        recipes.whileElected(
            LockSpec.election(name, "ada").withTtl(LONG),
            claim -> {
              began.ref().tell(claim);
              return Behaviors.empty();
            }));
    kit.spawn(recipes.register(ServiceInstance.of(name, "ada", 80).withTtl(LONG)));
    began.receiveMessage(PATIENCE);
    cluster.await("the entry", () -> !client.lookup(name).isEmpty());

    done(CoordinatedShutdown.get(kit.system()).runAll(CoordinatedShutdown.unknownReason()));

    assertThat(client.leader(name)).isEmpty();
    assertThat(client.lookup(name)).isEmpty();
  }

  @Test
  void discoveryFindsWhatIsRegistered() {
    ServiceDiscovery discovery = Discovery.get(kit.system()).discovery();
    var unusedPlain = client.register(ServiceInstance.of(name, "orders-0", 80));
    var unusedNamed = client.register(ServiceInstance.of(name + ".management", "10.0.0.1", 7626));

    assertThat(done(discovery.lookup(name, PATIENCE)).getAddresses())
        .map(target -> target.host() + ":" + target.getPort().orElseThrow())
        .containsExactly("orders-0:80");
    assertThat(
            done(discovery.lookup(Lookup.create(name).withPortName("management"), PATIENCE))
                .getAddresses())
        .map(target -> target.getAddress().orElseThrow().getHostAddress())
        .containsExactly("10.0.0.1");
    assertThat(done(discovery.lookup("nobody", PATIENCE)).getAddresses()).isEmpty();
  }

  @Test
  void aRevisionInManyFragmentsReachesAFollowerWhole() {
    String prefix = name + "x".repeat(8000);
    for (int batch = 0; batch < 4; batch++) {
      String under = prefix + batch;
      client.txn(
          Transaction.of(
              IntStream.range(0, 100).mapToObj(i -> Op.put(under + i, "")).toArray(Op[]::new)));
    }
    TestProbe<Watches.Update> follower = kit.createTestProbe();
    cluster.client().ref().tell(new Watches.Follow(Keys.prefix(name), 0, follower.ref()));
    follower.expectMessageClass(Watches.Started.class, PATIENCE);
    follower.expectMessage(PATIENCE, new Watches.Current());

    client.delete(Keys.prefix(name));

    assertThat(follower.expectMessageClass(Watches.Revision.class, PATIENCE).changes())
        .hasSize(400);
  }

  @Test
  void aRangeLargerThanOneAnswerIsReadAndClosingLeavesALockToItsHolder() {
    for (int i = 0; i < 8; i++) client.put(name + i, "x".repeat(40_000));
    HeldLock lock;
    try (WitanClient own =
        WitanClient.connect(cluster.clientSettings().withMessageLimits(100_000, 100_000))) {
      assertThat(own.range(Keys.prefix(name)).entries()).hasSize(8);
      lock = own.lock(LockSpec.exclusive(name).withTtl(LONG), Duration.ZERO);
    }

    assertThat(done(lock.lost())).contains("closed");
    lock.close();
    assertThat(client.tryLock(LockSpec.exclusive(name), Duration.ZERO)).isEmpty();
  }

  @Test
  void aListenerMayCloseTheClientOfTheTaskThatOwnsIt() {
    WitanClient own = WitanClient.connect(cluster.clientSettings());
    var opened = new CountDownLatch(1);
    var closed = new CompletableFuture<Boolean>();
    var unused =
        own.whileElected(
            name,
            "ada",
            claim -> {
              try (LiveView view =
                  own.view(
                      name + "-flags",
                      snapshot -> {
                        Uninterruptibles.awaitUninterruptibly(opened);
                        own.close();
                        closed.complete(true);
                      })) {
                opened.countDown();
                new CountDownLatch(1).await();
              }
            });

    assertThat(done(closed)).isTrue();
  }

  @Test
  void aClientThatClosesLeavesTheQueuesThatItWaitsIn() {
    try (HeldLock unused = client.lock(name, Duration.ZERO)) {
      try (WitanClient own = WitanClient.connect(cluster.clientSettings())) {
        var unusedTask = own.whileElected(LockSpec.election(name, "bo").withTtl(LONG), claim -> {});
        var unusedLock = own.async().lock(LockSpec.exclusive(name).withTtl(LONG), LONG);
        cluster.await("both to wait", () -> client.range(Keys.prefix(name)).count() == 3);
      }

      assertThat(client.range(Keys.prefix(name)).count()).isEqualTo(1);
    }
  }

  @Test
  void aViewOfAClusterThatIsFoundedAnewReadsAgain() {
    try (TestCluster lone = TestCluster.start(1);
        WitanClient own = WitanClient.connect(lone.clientSettings())) {
      for (int i = 0; i < 5; i++) own.put("old", "");
      LiveView view = own.view("");

      lone.member(0).terminate();
      lone.member(0).restart();

      lone.await("the old key to go", () -> view.snapshot().entries().isEmpty());
    }
  }

  @Test
  void aClientRunsAMemberOfItsOwnAndStopsIt(@TempDir Path data) {
    Settings settings = Settings.defaults().with("data-dir", data.toString());
    try (WitanClient first = WitanClient.start(settings)) {
      first.put("kept", "yes");
    }

    try (WitanClient second = WitanClient.start(settings)) {
      assertThat(second.get("kept").map(KeyValue::text)).hasValue("yes");
    }
  }
}
