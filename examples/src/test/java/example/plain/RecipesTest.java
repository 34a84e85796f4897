package example.plain;

import static org.assertj.core.api.Assertions.assertThat;

import com.typesafe.config.ConfigFactory;
import dev.witan.Witan;
import dev.witan.api.Codec;
import dev.witan.api.KeyValue;
import dev.witan.api.Keys;
import dev.witan.api.Op;
import dev.witan.api.Transaction;
import dev.witan.api.Watches;
import dev.witan.api.WitanException;
import dev.witan.plain.WitanClient;
import dev.witan.recipes.ElectedTask;
import dev.witan.recipes.HeldLock;
import dev.witan.recipes.LiveView;
import dev.witan.recipes.LockOutcome;
import dev.witan.recipes.LockSpec;
import dev.witan.recipes.PrefixSnapshot;
import dev.witan.recipes.Recipes;
import dev.witan.recipes.Registration;
import dev.witan.recipes.ServiceInstance;
import dev.witan.recipes.Subscription;
import dev.witan.testkit.TestCluster;
import example.bank.Account;
import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import java.net.InetSocketAddress;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.apache.pekko.actor.testkit.typed.javadsl.ActorTestKit;
import org.apache.pekko.actor.testkit.typed.javadsl.TestProbe;
import org.apache.pekko.actor.typed.ActorRef;
import org.apache.pekko.actor.typed.Behavior;
import org.apache.pekko.actor.typed.javadsl.Behaviors;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** A tour of the plain client and the recipes. */
class RecipesTest {
  private static final Duration PATIENCE = Duration.ofSeconds(30);

  @AutoClose
  private static final TestCluster cluster =
      TestCluster.builder().size(1).machines(Account.TYPE).start();

  @AutoClose private final WitanClient witan = WitanClient.connect(cluster.clientSettings());

  @Test
  void theMainDoesItsFourJobs() throws InterruptedException {
    PrintStream console = System.out;
    var printed = new ByteArrayOutputStream();
    System.setOut(new PrintStream(printed, true, StandardCharsets.UTF_8));
    try {
      FourJobs.main(cluster.endpoints().toArray(String[]::new));
    } finally {
      System.setOut(console);
    }

    assertThat(printed.toString(StandardCharsets.UTF_8))
        .containsSubsequence("hello", "token", "Cached: hello");
  }

  @Test
  void aFailureSaysWhetherToTryAgain() {
    String outcome = "stored";
    try {
      witan.put("/sessions/ada", "open", 12345);
    } catch (WitanException e) {
      outcome = e.reason() + (e.mayHaveHappened() ? ", and it may be stored" : ", and it is not");
    }

    assertThat(outcome).isEqualTo("LEASE_GONE, and it is not");
  }

  @Test
  void aLockFencesItsWrites() {
    try (HeldLock lock = witan.lock("invoices", Duration.ofSeconds(10))) {
      var next = Transaction.when(lock.claim().stillHeld()).then(Op.put("/last-invoice", "17"));
      if (!witan.txn(next).held()) throw new IllegalStateException("The lock was lost");
    }

    assertThat(witan.get("/last-invoice")).map(KeyValue::text).hasValue("17");
  }

  @Test
  void aSemaphoreHasItsPermits() {
    LockSpec uploads = LockSpec.semaphore("uploads", 2).withTtl(Duration.ofSeconds(30));
    try (HeldLock first = witan.lock(uploads, PATIENCE);
        HeldLock second = witan.lock(uploads, PATIENCE)) {
      assertThat(second.fencingToken()).isGreaterThan(first.fencingToken());
      assertThat(witan.tryLock(uploads, Duration.ZERO)).isEmpty();
    }
  }

  @Test
  void theElectedNodeSweeps() {
    ElectedTask sweeper =
        witan.whileElected(
            "sweeper",
            "node1",
            claim -> {
              while (true) {
                witan.txn(Transaction.when(claim.stillHeld()).then(Op.put("/swept", "by node1")));
                Thread.sleep(60_000);
              }
            });

    cluster.await("a sweep", () -> witan.get("/swept").isPresent());
    sweeper.close();
    assertThat(witan.leader("sweeper")).isEmpty();
  }

  @Test
  void aViewFollowsItsPrefix() {
    witan.put("/flags/beta", "on");

    LiveView flags = witan.view("/flags/");
    boolean beta = flags.get("/flags/beta").isPresent() && !flags.isStale();

    assertThat(beta).isTrue();
    witan.delete("/flags/beta");
    cluster.await("the flag to go", () -> flags.snapshot().entries().isEmpty());
  }

  @Test
  void aWatchGivesWholeRevisions() {
    List<List<Watches.Change>> transactions = new CopyOnWriteArrayList<>();
    Subscription orders =
        witan.watch(
            Keys.prefix("/orders/"),
            update -> {
              if (update instanceof Watches.Revision whole) transactions.add(whole.changes());
            });

    witan.txn(Transaction.of(Op.put("/orders/1", "paid"), Op.put("/orders/2", "paid")));

    cluster.await("the transaction", () -> !transactions.isEmpty());
    orders.close();
    assertThat(transactions.get(0)).hasSize(2);
  }

  @Test
  void aServiceIsFound() {
    Registration entry = witan.register(ServiceInstance.of("orders", "10.0.0.7", 8080));
    List<InetSocketAddress> instances = witan.lookup("orders");

    entry.close();
    assertThat(instances).containsExactly(InetSocketAddress.createUnresolved("10.0.0.7", 8080));
  }

  @Test
  void aCounterCountsAndAnAccountTakesADeposit() {
    long visits = witan.update("/visits", Codec.LONG, 0L, count -> count + 1);
    Account.Balance balance = witan.entity(Account.TYPE, "ada").submit(new Account.Deposit(5));

    assertThat(visits).isEqualTo(1);
    assertThat(balance.available()).isEqualTo(5);
  }

  @Test
  void anActorRunsAJobUnderALockAndSeesItsResult() {
    ActorTestKit kit = ActorTestKit.create(ConfigFactory.defaultReference());
    try {
      TestProbe<LockOutcome> outcomes = kit.createTestProbe();
      TestProbe<PrefixSnapshot> snapshots = kit.createTestProbe();
      kit.spawn(
          migration(
              Witan.connect(kit.system(), cluster.clientSettings()),
              outcomes.ref(),
              snapshots.ref()));

      outcomes.expectMessage(PATIENCE, new LockOutcome.Finished());
      assertThat(snapshots.receiveMessage(PATIENCE).isStale()).isFalse();
    } finally {
      kit.shutdownTestKit();
    }
  }

  private static Behavior<Void> migration(
      Witan witan, ActorRef<LockOutcome> replyTo, ActorRef<PrefixSnapshot> reader) {
    return Behaviors.setup(
        context -> {
          Recipes recipes = Recipes.of(witan);
          LockSpec schema = LockSpec.exclusive("schema");
          Duration wait = Duration.ofMinutes(1);
          context.spawn(recipes.whileLocked(schema, wait, claim -> migrate(), replyTo), "lock");
          context.spawn(recipes.view("/flags/", reader), "flags");
          context.spawn(recipes.register(ServiceInstance.of("shop", "10.0.0.7", 8080)), "entry");
          return Behaviors.empty();
        });
  }

  private static Behavior<Void> migrate() {
    return Behaviors.stopped();
  }
}
