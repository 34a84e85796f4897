package example;

import static org.assertj.core.api.Assertions.assertThat;

import dev.witan.Witan;
import dev.witan.api.Ack;
import dev.witan.api.Claim;
import dev.witan.api.ClientSettings;
import dev.witan.api.Command;
import dev.witan.api.Condition;
import dev.witan.api.Keys;
import dev.witan.api.Kv;
import dev.witan.api.Leases;
import dev.witan.api.Locks;
import dev.witan.api.Op;
import dev.witan.api.Transaction;
import dev.witan.api.Watches;
import dev.witan.testkit.TestCluster;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletionStage;
import org.apache.pekko.actor.testkit.typed.javadsl.ActorTestKit;
import org.apache.pekko.actor.testkit.typed.javadsl.TestProbe;
import org.apache.pekko.actor.typed.ActorRef;
import org.apache.pekko.actor.typed.ActorSystem;
import org.apache.pekko.stream.javadsl.Sink;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** A tour of the commands that the service does not use, over a connection to a remote cluster. */
class ProtocolTest {
  private static ActorTestKit kit;
  private static ActorSystem<Void> system;
  private static TestCluster cluster;
  private static Witan witan;

  @BeforeAll
  static void start() {
    kit = ActorTestKit.create();
    system = kit.system();
    cluster = TestCluster.start(3);

    ClientSettings settings = cluster.clientSettings();
    witan = Witan.connect(system, settings.withTimeout(Duration.ofSeconds(20)));
  }

  @AfterAll
  static void stop() {
    kit.shutdownTestKit();
    cluster.close();
  }

  @Test
  void aGetFindsWhatWasPut() {
    TestProbe<Kv.PutReply> writer = kit.createTestProbe();
    witan.ref().tell(new Kv.Put("/greeting", "hello", writer.ref()));
    writer.expectMessageClass(Kv.Stored.class);

    TestProbe<Kv.GetReply> reader = kit.createTestProbe();
    witan.ref().tell(new Kv.Get("/greeting", reader.ref()));
    assertThat(reader.expectMessageClass(Kv.Found.class).text()).isEqualTo("hello");
  }

  @Test
  void aTransactionCreatesAKeyOnce() {
    TestProbe<Kv.TxnReply> probe = kit.createTestProbe();
    var createOnce =
        Transaction.when(Condition.absent("/owner"))
            .then(Op.put("/owner", "ada"))
            .otherwise(Op.get("/owner"));

    witan.ref().tell(new Kv.Txn(createOnce, probe.ref()));
    assertThat(probe.expectMessageClass(Kv.Committed.class).held()).isTrue();
    witan.ref().tell(new Kv.Txn(createOnce, probe.ref()));
    assertThat(probe.expectMessageClass(Kv.Committed.class).held()).isFalse();
  }

  @Test
  void aWatchTakesUpWhereARangeLeftOff() {
    put("/flags/old");
    TestProbe<Kv.RangeReply> probe = kit.createTestProbe();
    witan.ref().tell(new Kv.Range(Keys.prefix("/flags/"), probe.ref()));
    Kv.Page page = probe.expectMessageClass(Kv.Page.class);
    put("/flags/a");
    put("/flags/b");

    CompletionStage<List<String>> changed =
        witan
            .watch(Keys.prefix("/flags/"), page.revision() + 1)
            .map(Watches.Change::keyText)
            .take(2)
            .runWith(Sink.seq(), system);

    assertThat(changed)
        .succeedsWithin(Duration.ofSeconds(30))
        .isEqualTo(List.of("/flags/a", "/flags/b"));
  }

  @Test
  void aLockHasOneHolderAtATime() {
    ActorRef<Command> ref = witan.ref();
    TestProbe<Locks.AcquireReply> probe = kit.createTestProbe();
    long ada = holdLease();
    long bo = holdLease();

    ref.tell(new Locks.Acquire("printer", ada, Duration.ZERO, probe.ref()));
    Claim claim = probe.expectMessageClass(Locks.Acquired.class).claim();
    ref.tell(new Locks.Acquire("printer", bo, Duration.ZERO, probe.ref()));
    probe.expectMessage(new Locks.Busy());

    ref.tell(new Locks.Acquire("printer", bo, Duration.ofMinutes(1), probe.ref()));
    ref.tell(new Locks.Release(claim, kit.<Ack>createTestProbe().ref()));
    assertThat(probe.expectMessageClass(Locks.Acquired.class).claim().lease()).isEqualTo(bo);
  }

  private static void put(String key) {
    TestProbe<Kv.PutReply> probe = kit.createTestProbe();
    witan.ref().tell(new Kv.Put(key, "on", probe.ref()));
    probe.expectMessageClass(Kv.Stored.class);
  }

  private static long holdLease() {
    TestProbe<Leases.Lost> holder = kit.createTestProbe();
    TestProbe<Leases.LeaseReply> probe = kit.createTestProbe();
    witan.ref().tell(new Leases.Hold(Duration.ofSeconds(30), holder.ref(), probe.ref()));
    return probe.expectMessageClass(Leases.Granted.class).lease();
  }
}
