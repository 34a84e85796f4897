package dev.witan.persistence;

import static dev.witan.support.Waits.get;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Lists;
import com.google.common.collect.Maps;
import dev.witan.support.Waits;
import dev.witan.testkit.Inside;
import dev.witan.testkit.TestCluster;
import dev.witan.testkit.TestMember;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.stream.IntStream;
import org.apache.pekko.actor.Address;
import org.apache.pekko.actor.typed.ActorSystem;
import org.apache.pekko.cluster.sharding.ShardRegion;
import org.apache.pekko.cluster.sharding.typed.javadsl.ClusterSharding;
import org.apache.pekko.cluster.sharding.typed.javadsl.Entity;
import org.apache.pekko.cluster.sharding.typed.javadsl.EntityTypeKey;
import org.apache.pekko.cluster.typed.Cluster;
import org.apache.pekko.cluster.typed.Join;
import org.apache.pekko.pattern.Patterns;
import org.apache.pekko.persistence.query.Offset;
import org.apache.pekko.persistence.query.typed.EventEnvelope;
import org.apache.pekko.stream.KillSwitches;
import org.apache.pekko.stream.javadsl.Source;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Three nodes of a sharded service, each beside one member. */
@Tag("slow")
class ShardedPersistenceTest {
  private static final String NODE =
      """
      pekko.actor.provider = cluster
      # So a node that is terminated hands nothing over.
      pekko.coordinated-shutdown.run-by-actor-system-terminate = off
      pekko.remote.artery {
        canonical { hostname = "127.0.0.1", port = 0 }
        advanced { shutdown-flush-timeout = 100ms, death-watch-notification-flush-timeout = 100ms }
      }
      pekko.cluster {
        jmx.enabled = off

        gossip-interval = 100ms
        leader-actions-interval = 100ms
        unreachable-nodes-reaper-interval = 100ms
        periodic-tasks-initial-delay = 50ms
        failure-detector { heartbeat-interval = 100ms, acceptable-heartbeat-pause = 1s, expected-response-after = 100ms }
        sharding { retry-interval = 100ms, rebalance-interval = 1h, number-of-shards = 12 }
      }
      """;

  private static final EntityTypeKey<Cart.Add> CART = EntityTypeKey.create(Cart.Add.class, "Cart");
  private static final int CARTS = 24;

  @RegisterExtension final Services services = new Services();

  private final Map<String, Queue<String>> acknowledged = new ConcurrentHashMap<>();
  private final Map<String, Address> homes = new ConcurrentHashMap<>();

  @Test
  void losingANodeAndTheLeaderUnderLoadLosesAndDoublesNoAcknowledgedEvent() {
    try (var store = Inside.quick(3).start()) {
      TestMember leader = store.leader();
      // The first node's queries and writes go to the leader too, so they must fail over.
      ActorSystem<Void> caller = node(store, leader);
      ActorSystem<Void> doomed = node(store, leader);
      List<ActorSystem<Void>> nodes =
          List.of(caller, doomed, node(store, store.followers().get(0)));
      nodes.forEach(node -> Cluster.get(node).manager().tell(Join.create(address(caller))));
      // Until the coordinator knows a node's region, it gives that no shard.
      store.await("the regions", () -> regions(caller) == nodes.size());
      var followed = new ConcurrentLinkedQueue<EventEnvelope<String>>();
      WitanReadJournal queries = RemotePersistenceTest.queries(caller);
      var unused =
          queries
              .<String>eventsBySlices("Cart", 0, 1023, Offset.noOffset())
              .runForeach(followed::add, caller);
      var stop = KillSwitches.shared("load");
      var load =
          Source.fromIterator(() -> IntStream.iterate(0, i -> i + 1).iterator())
              .via(stop.flow())
              .mapAsyncUnordered(CARTS, i -> addPair(caller, "c" + i % CARTS, "item " + i))
              .run(caller);

      awaitMoreInEveryCart(store, 22);
      Address lost = address(doomed);
      assertThat(homes).containsValue(lost);

      doomed.terminate();
      leader.crash();
      get(doomed.getWhenTerminated());
      Cluster.get(caller).manager().tell(new org.apache.pekko.cluster.typed.Down(lost));
      store.await("the carts to move", () -> !homes.containsValue(lost));
      awaitMoreInEveryCart(store, 22);
      stop.shutdown();
      get(load);

      var states = new HashMap<String, List<String>>();
      acknowledged
          .keySet()
          .forEach(cart -> states.put(cart, get(add(caller, cart, List.of(), Waits.PATIENCE))));
      var stored =
          RemotePersistenceTest.all(
              caller, queries.<String>currentEventsBySlices("Cart", 0, 1023, Offset.noOffset()));
      states.forEach(
          (cart, items) -> {
            assertThat(items).doesNotHaveDuplicates().containsAll(acknowledged.get(cart));
            assertThat(Lists.partition(items, 2))
                .allMatch(pair -> pair.equals(pairOf(pair.get(0))));
            assertThat(
                    stored.stream()
                        .filter(event -> event.persistenceId().equals("Cart|" + cart))
                        .map(EventEnvelope::event)
                        .toList())
                .isEqualTo(items);
          });
      store.await("the live query", () -> followed.size() >= stored.size());
      assertThat(List.copyOf(followed)).isEqualTo(stored);
    }
  }

  private ActorSystem<Void> node(TestCluster store, TestMember own) {
    var endpoints = new ArrayList<>(store.endpoints());
    Collections.rotate(endpoints, -endpoints.indexOf(own.endpoint()));
    ActorSystem<Void> node = services.start(NODE, Services.remote(endpoints));
    ClusterSharding.get(node)
        .init(
            Entity.of(
                CART,
                entity -> {
                  homes.put(entity.getEntityId(), address(node));
                  return new Cart(entity.getEntityId());
                }));
    return node;
  }

  private void awaitMoreInEveryCart(TestCluster store, int more) {
    var before = Map.copyOf(Maps.transformValues(acknowledged, Queue::size));
    store.await(
        "more items in every cart",
        () ->
            acknowledged.size() == CARTS
                && acknowledged.entrySet().stream()
                    .allMatch(
                        cart ->
                            cart.getValue().size()
                                >= before.getOrDefault(cart.getKey(), 0) + more));
  }

  /** One that gets no answer is not sent again, so it may be stored once or not at all. */
  private CompletionStage<Boolean> addPair(ActorSystem<?> node, String cart, String item) {
    return add(node, cart, pairOf(item), Duration.ofSeconds(1))
        .handle(
            (items, failure) ->
                failure == null
                    && acknowledged
                        .computeIfAbsent(cart, none -> new ConcurrentLinkedQueue<>())
                        .addAll(pairOf(item)));
  }

  private static List<String> pairOf(String item) {
    return List.of(item, "gift with " + item);
  }

  private static CompletionStage<List<String>> add(
      ActorSystem<?> node, String cart, List<String> items, Duration timeout) {
    return ClusterSharding.get(node)
        .entityRefFor(CART, cart)
        .ask(to -> new Cart.Add(items, to), timeout);
  }

  private static int regions(ActorSystem<?> node) {
    var region =
        org.apache.pekko.cluster.sharding.ClusterSharding.get(node).shardRegion(CART.name());
    return get(
        Patterns.ask(region, ShardRegion.getCurrentRegionsInstance(), Duration.ofSeconds(1))
            .handle(
                (known, unanswered) ->
                    known == null ? 0 : ((ShardRegion.CurrentRegions) known).getRegions().size()));
  }

  private static Address address(ActorSystem<?> node) {
    return Cluster.get(node).selfMember().address();
  }
}
