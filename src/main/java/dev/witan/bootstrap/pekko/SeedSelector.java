package dev.witan.bootstrap.pekko;

import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.SortedMap;
import java.util.SortedSet;
import java.util.TreeMap;
import java.util.TreeSet;
import org.apache.pekko.actor.ActorSystem;
import org.apache.pekko.actor.Address;
import org.apache.pekko.actor.ExtendedActorSystem;
import org.apache.pekko.actor.setup.Setup;
import org.apache.pekko.discovery.Lookup;
import org.apache.pekko.discovery.ServiceDiscovery;
import org.apache.pekko.discovery.ServiceDiscovery.Resolved;
import org.apache.pekko.discovery.ServiceDiscovery.ResolvedTarget;
import org.apache.pekko.management.cluster.bootstrap.ClusterBootstrapSettings;
import org.apache.pekko.management.cluster.bootstrap.JoinDecider;
import org.apache.pekko.management.cluster.bootstrap.JoinDecision;
import org.apache.pekko.management.cluster.bootstrap.JoinOtherSeedNodes;
import org.apache.pekko.management.cluster.bootstrap.JoinSelf$;
import org.apache.pekko.management.cluster.bootstrap.KeepProbing$;
import org.apache.pekko.management.cluster.bootstrap.SeedNodesInformation;
import org.apache.pekko.management.cluster.bootstrap.SeedNodesObservation;
import scala.Option;
import scala.concurrent.Future;
import scala.concurrent.duration.FiniteDuration;
import scala.jdk.javaapi.CollectionConverters;

/**
 * Shows Cluster Bootstrap the contact points, and decides which cluster it joins: that of the
 * lowest contact point that has one. Pekko's own decider takes any, and so would lead a process
 * that gave way back to the cluster that it left.
 */
final class SeedSelector extends Setup {
  /** How long a contact point that has not answered is waited for. */
  private static final Duration MARGIN = Duration.ofMillis(500);

  /** How long each lower contact point gets to form the cluster. Its own lookups may be failing. */
  private static final Duration TURN = Duration.ofSeconds(2);

  private final ContactPoint self;
  private SortedSet<ContactPoint> listed = new TreeSet<>();
  private Set<ContactPoint> answered = Set.of();
  private long changedAt = System.nanoTime();
  private boolean decided;

  SeedSelector(ContactPoint self) {
    this.self = self;
  }

  synchronized void show(SortedSet<ContactPoint> contacts) {
    if (!contacts.equals(listed)) changedAt = System.nanoTime();
    listed = contacts;
  }

  synchronized boolean hasDecided() {
    return decided;
  }

  private synchronized List<ContactPoint> listed() {
    return List.copyOf(listed);
  }

  private synchronized JoinDecision decide(Set<SeedNodesObservation> observations) {
    var seeds = new TreeMap<ContactPoint, Set<Address>>();
    for (SeedNodesObservation seen : observations) {
      var addresses = new HashSet<>(seen.getSeedNodes());
      // The few nodes that it names may all be dead.
      if (!addresses.isEmpty()) addresses.add(seen.sourceAddress());
      ResolvedTarget target = seen.contactPoint();
      seeds.put(new ContactPoint(target.host(), (Integer) target.port().get()), addresses);
    }
    if (!seeds.keySet().equals(answered)) changedAt = System.nanoTime();
    answered = seeds.keySet();
    JoinDecision decision = decide(seeds, Duration.ofNanos(System.nanoTime() - changedAt));
    decided = !(decision instanceof KeepProbing$);
    return decision;
  }

  private JoinDecision decide(SortedMap<ContactPoint, Set<Address>> seeds, Duration unchangedFor) {
    Optional<Map.Entry<ContactPoint, Set<Address>>> lowestCluster =
        seeds.entrySet().stream().filter(each -> !each.getValue().isEmpty()).findFirst();
    if (lowestCluster.isPresent()) {
      boolean noneLower = answered.containsAll(listed.headSet(lowestCluster.get().getKey()));
      return noneLower || unchangedFor.compareTo(MARGIN) > 0
          ? new JoinOtherSeedNodes(lowestCluster.get().getValue())
          : KeepProbing$.MODULE$;
    }
    // Nobody would find a cluster formed by a process that is not listed.
    if (!answered.contains(self)) return KeepProbing$.MODULE$;
    Duration wait =
        TURN.multipliedBy(seeds.headMap(self).size())
            .plus(answered.containsAll(listed) ? Duration.ZERO : MARGIN);
    return unchangedFor.compareTo(wait) >= 0 ? JoinSelf$.MODULE$ : KeepProbing$.MODULE$;
  }

  static Resolved resolved(List<ContactPoint> contacts) {
    List<ResolvedTarget> targets =
        contacts.stream()
            .map(each -> new ResolvedTarget(each.ip(), Option.apply(each.port()), Option.empty()))
            .toList();
    return new Resolved("witan", CollectionConverters.asScala(targets).toList());
  }

  private static SeedSelector of(ActorSystem system) {
    return system.settings().setup().get(SeedSelector.class).orElseThrow();
  }

  /** Named in witan-discovery.conf. */
  record Decider(ActorSystem system, ClusterBootstrapSettings settings) implements JoinDecider {
    @Override
    public Future<JoinDecision> decide(SeedNodesInformation information) {
      return Future.successful(of(system).decide(information.getSeedNodesObservations()));
    }
  }

  /** Named in witan-discovery.conf. It spares the source a second series of lookups. */
  static final class LatestListing extends ServiceDiscovery {
    private final SeedSelector seeds;

    LatestListing(ExtendedActorSystem system) {
      seeds = of(system);
    }

    @Override
    public Future<Resolved> lookup(Lookup lookup, FiniteDuration timeout) {
      return Future.successful(resolved(seeds.listed()));
    }
  }
}
