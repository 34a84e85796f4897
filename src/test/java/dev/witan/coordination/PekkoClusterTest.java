package dev.witan.coordination;

import static dev.witan.coordination.Hosts.keys;
import static dev.witan.coordination.Hosts.lease;
import static dev.witan.coordination.Hosts.remote;
import static dev.witan.support.Waits.get;
import static org.assertj.core.api.Assertions.assertThat;

import dev.witan.Witan;
import dev.witan.api.KeyValue;
import dev.witan.api.Settings;
import dev.witan.support.Ports;
import dev.witan.testkit.TestCluster;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.apache.pekko.actor.Address;
import org.apache.pekko.actor.typed.ActorSystem;
import org.apache.pekko.actor.typed.Behavior;
import org.apache.pekko.actor.typed.PostStop;
import org.apache.pekko.actor.typed.javadsl.Behaviors;
import org.apache.pekko.cluster.MemberStatus;
import org.apache.pekko.cluster.sharding.typed.javadsl.ClusterSharding;
import org.apache.pekko.cluster.sharding.typed.javadsl.Entity;
import org.apache.pekko.cluster.sharding.typed.javadsl.EntityTypeKey;
import org.apache.pekko.cluster.typed.Cluster;
import org.apache.pekko.cluster.typed.ClusterSingleton;
import org.apache.pekko.cluster.typed.Down;
import org.apache.pekko.cluster.typed.Join;
import org.apache.pekko.cluster.typed.SingletonActor;
import org.apache.pekko.remote.RARP;
import org.apache.pekko.remote.transport.ThrottlerTransportAdapter;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;
import scala.jdk.javaapi.FutureConverters;

/** Pekko's own singleton, sharding and resolver, in real clusters on loopback. */
@Tag("slow")
class PekkoClusterTest {
  static final String NODE =
      """
      pekko.actor.provider = cluster
      pekko.remote.artery {
        canonical { hostname = "127.0.0.1", port = 0 }
        advanced { test-mode = on, shutdown-flush-timeout = 100ms, death-watch-notification-flush-timeout = 100ms }
      }
      pekko.cluster {
        jmx.enabled = off
        gossip-interval = 100ms
        leader-actions-interval = 100ms
        unreachable-nodes-reaper-interval = 100ms
        periodic-tasks-initial-delay = 50ms
        failure-detector { heartbeat-interval = 100ms, acceptable-heartbeat-pause = 1s, expected-response-after = 100ms }
        singleton { hand-over-retry-interval = 100ms, min-number-of-hand-over-retries = 5, lease-retry-interval = 100ms }
        sharding { retry-interval = 100ms, lease-retry-interval = 100ms, rebalance-interval = 1h }
      }
      """;
  private static final String SINGLETON = "pekko.cluster.singleton.use-lease = witan-lease";
  private static final String SHARDING =
      """
      pekko.cluster.sharding.use-lease = witan-lease
      # So that both sides of a split try to run the shard.
      pekko.cluster.sharding.coordinator-singleton.use-lease = ""
      """;
  private static final String RESOLVER =
      """
      pekko.cluster.downing-provider-class = org.apache.pekko.cluster.sbr.SplitBrainResolverProvider
      pekko.cluster.split-brain-resolver {
        active-strategy = lease-majority
        stable-after = 1s
        down-all-when-unstable = off
        lease-majority { lease-implementation = witan-lease, acquire-lease-delay-for-minority = 100ms }
      }
      """;
  private static final EntityTypeKey<String> CART =
      EntityTypeKey.create(String.class, "shop cart-v2");

  private static TestCluster store;
  private static String direct;

  @TempDir static Path directory;

  @RegisterExtension final Hosts hosts = new Hosts();

  private final List<String> job = new CopyOnWriteArrayList<>();
  private final List<String> cart = new CopyOnWriteArrayList<>();

  @BeforeAll
  static void start() {
    store = TestCluster.start(1);
    direct = remote(store.member(0).endpoint());
  }

  @AfterAll
  static void stop() {
    store.close();
  }

  @Test
  void aSplitBrainRunsNeitherASingletonNorAnEntityTwice() {
    var bridge = store.member(0).bridge();
    String brief = "witan-lease.heartbeat-timeout = 3s";
    var ada = hosts.start(NODE, SINGLETON, SHARDING, brief, remote(bridge.endpoint()));
    var bo = hosts.start(NODE, SINGLETON, SHARDING, direct);
    join(ada, ada);
    runJob(ada, "ada");
    runCarts(ada, "ada");
    touchCart(ada);
    store.await("the first node to run both", () -> !job.isEmpty() && !cart.isEmpty());
    join(bo, ada);
    runJob(bo, "bo");
    runCarts(bo, "bo");

    // Each side takes the other for dead, as no resolver would.
    partition(ada, bo);
    Cluster.get(ada).manager().tell(new Down(address(bo)));
    Cluster.get(bo).manager().tell(new Down(address(ada)));
    store.await("two clusters", () -> size(ada) == 1 && size(bo) == 1);
    touchCart(bo);
    store.await("the other side to ask", () -> asksForShard(bo) || cart.size() > 1);
    assertThat(List.of(job, cart)).allMatch(List.of("ada starts")::equals);

    bridge.blackhole();
    store.await("both to move", () -> job.contains("bo starts") && cart.contains("bo starts"));
    assertThat(List.of(job, cart))
        .allMatch(List.of("ada starts", "ada stops", "bo starts")::equals);

    // Leaving hands the shard off as a rebalance does, and this node's lease would last minutes.
    Hosts.stop(bo);
    assertThat(keys(store.client(), "shop-s"))
        .extracting(KeyValue::text)
        .doesNotContain(address(bo).hostPort());
    bridge.open();
  }

  @Test
  void theResolverKeepsTheSideThatWinsTheLease() {
    var ada = hosts.start(NODE, RESOLVER, direct);
    var bo = hosts.start(NODE, RESOLVER, direct);
    join(ada, ada);
    join(bo, ada);

    partition(ada, bo);
    store.await("one side to stop", () -> hasStopped(ada) || hasStopped(bo));

    var survivor = hasStopped(ada) ? bo : ada;
    store.await("the other to go on alone", () -> size(survivor) == 1);
    assertThat(Cluster.get(survivor).selfMember().status()).isEqualTo(MemberStatus.up());
    assertThat(keys(store.client(), "shop-pekko-sbr"))
        .extracting(KeyValue::text)
        .containsExactly(address(survivor).hostPort());
  }

  @Test
  void anEmbeddedMemberStopsOnlyAfterTheHostsSingletonHasReleasedItsLease() {
    // The resolver makes its lease before the member can be started.
    var host = hosts.start(NODE, SINGLETON, RESOLVER);
    Settings settings =
        Settings.of(host.settings().config())
            .with("data-dir", directory)
            .with("initial-cluster", "default=http://127.0.0.1:" + Ports.free());
    Witan witan = Witan.start(host, settings);
    var stopped = witan.stopped().thenRun(() -> job.add("Witan stops"));
    join(host, host);
    runJob(host, "ada");
    store.await("the singleton", () -> !job.isEmpty());
    String name = "shop-singleton-pekko://shop/system/singletonManagerjob";
    assertThat(lease(host, name, address(host).hostPort()).fencingToken())
        .hasValue(keys(witan, name).get(0).modRevision());

    Hosts.stop(host);

    get(stopped);
    assertThat(job).containsExactly("ada starts", "ada stops", "Witan stops");
    assertThat(keys(Witan.start(hosts.start(), settings), "")).isEmpty();
  }

  private void runJob(ActorSystem<?> node, String name) {
    ClusterSingleton.get(node).init(SingletonActor.of(noting(name, job), "job"));
  }

  private void runCarts(ActorSystem<?> node, String name) {
    ClusterSharding.get(node).init(Entity.of(CART, entity -> noting(name, cart)));
  }

  private static void touchCart(ActorSystem<?> node) {
    ClusterSharding.get(node).entityRefFor(CART, "1").tell("hello");
  }

  /** The shard's actor exists before it has its lease. */
  private static boolean asksForShard(ActorSystem<?> node) {
    return node.printTree().lines().anyMatch(line -> line.contains("sharding.Shard "));
  }

  private static Behavior<String> noting(String name, List<String> history) {
    return Behaviors.setup(
        context -> {
          history.add(name + " starts");
          return Behaviors.receive(String.class)
              .onAnyMessage(message -> Behaviors.same())
              .onSignal(
                  PostStop.class,
                  signal -> {
                    history.add(name + " stops");
                    return Behaviors.same();
                  })
              .build();
        });
  }

  private static void join(ActorSystem<?> node, ActorSystem<?> seed) {
    Cluster.get(node).manager().tell(Join.create(address(seed)));
    store.await(
        "a node to be up", () -> Cluster.get(node).selfMember().status().equals(MemberStatus.up()));
  }

  /** Artery's test mode drops what is sent, as Pekko's multi-node tests have it do. */
  private static void partition(ActorSystem<?> one, ActorSystem<?> other) {
    for (var pair : List.of(List.of(one, other), List.of(other, one))) {
      var cut =
          new ThrottlerTransportAdapter.SetThrottle(
              address(pair.get(1)),
              ThrottlerTransportAdapter.bothDirection(),
              ThrottlerTransportAdapter.blackholeThrottleMode());
      var transport = ((RARP) RARP.get(pair.get(0))).provider().transport();
      get(FutureConverters.asJava(transport.managementCommand(cut)));
    }
  }

  private static Address address(ActorSystem<?> node) {
    return Cluster.get(node).selfMember().address();
  }

  private static int size(ActorSystem<?> node) {
    return Cluster.get(node).state().members().size();
  }

  private static boolean hasStopped(ActorSystem<?> node) {
    return node.getWhenTerminated().toCompletableFuture().isDone();
  }
}
