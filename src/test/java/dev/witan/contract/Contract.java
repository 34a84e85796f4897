package dev.witan.contract;

import static dev.witan.support.Asks.PATIENCE;
import static dev.witan.support.Asks.done;
import static org.assertj.core.api.Assertions.assertThat;

import dev.witan.Witan;
import dev.witan.api.Ack;
import dev.witan.api.Command;
import dev.witan.api.Kv;
import dev.witan.api.Leases;
import dev.witan.api.Read;
import dev.witan.support.Asks;
import dev.witan.support.Script;
import dev.witan.support.Tally;
import dev.witan.testkit.TestCluster;
import dev.witan.testkit.TestMember;
import java.time.Duration;
import java.util.UUID;
import java.util.function.Function;
import org.apache.pekko.actor.testkit.typed.javadsl.TestProbe;
import org.apache.pekko.actor.typed.ActorRef;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.EnumSource;

/** Runs each test of a subclass twice: on an embedded member, and over gRPC. */
@ParameterizedClass
@EnumSource(Contract.Door.class)
abstract class Contract {
  enum Door {
    START,
    CONNECT
  }

  static TestCluster cluster;

  @Parameter Door door;

  /** A follower, so that the leader can be lost without it. */
  TestMember via;

  Witan witan;

  /** Of this test alone. */
  final String key = UUID.randomUUID().toString();

  @BeforeAll
  static void start() {
    cluster = TestCluster.builder().machines(Tally.V1, Script.A).start();
  }

  @AfterAll
  static void stop() {
    cluster.close();
  }

  @BeforeEach
  void open() {
    via = cluster.followers().get(0);
    witan = door == Door.START ? via.embedded() : via.bridge().client();
    done(witan.ready());
  }

  @AfterEach
  void mend() {
    cluster.heal();
    via.bridge().open();
    cluster.members().stream().filter(member -> !member.isRunning()).forEach(TestMember::restart);
  }

  /** Cuts the way to the leader for a moment, and has the task done meanwhile. */
  void whileCutOff(Runnable task) {
    if (door == Door.START) cluster.isolate(via);
    else via.bridge().blackhole();
    task.run();
    cluster.heal();
    via.bridge().dropConnections();
    via.bridge().open();
  }

  /** A way in that no fault of {@link #via}'s touches. */
  Witan other() {
    return cluster.leader().embedded();
  }

  <R> R reply(Function<ActorRef<R>, Command> command) {
    return done(witan.ask(command));
  }

  static <T> TestProbe<T> probe() {
    return TestProbe.create(cluster.system());
  }

  static <T, K extends T> K next(TestProbe<T> probe, Class<K> kind) {
    T message = probe.receiveMessage(PATIENCE);
    assertThat(message).isInstanceOf(kind);
    return kind.cast(message);
  }

  static long grant(Witan at, Duration ttl) {
    return Asks.<Leases.LeaseReply, Leases.Granted>ask(
            at, Leases.Granted.class, to -> new Leases.Grant(ttl, to))
        .lease();
  }

  long hold(Duration ttl, TestProbe<Leases.Lost> holder) {
    return Asks.<Leases.LeaseReply, Leases.Granted>ask(
            witan, Leases.Granted.class, to -> new Leases.Hold(ttl, holder.ref(), to))
        .lease();
  }

  static void revoke(Witan at, long lease) {
    assertThat(done(at.<Ack>ask(to -> new Leases.Revoke(lease, to)))).isEqualTo(new Ack.Ok());
  }

  static Kv.Page range(Witan at, Read read) {
    return Asks.<Kv.RangeReply, Kv.Page>ask(at, Kv.Page.class, to -> new Kv.Range(read, to));
  }
}
