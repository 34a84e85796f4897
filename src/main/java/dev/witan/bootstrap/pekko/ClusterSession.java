package dev.witan.bootstrap.pekko;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.mapping;
import static java.util.stream.Collectors.toSet;

import com.google.common.collect.Comparators;
import com.google.common.collect.Sets;
import com.google.common.util.concurrent.Uninterruptibles;
import dev.witan.bootstrap.pekko.PeerDirectory.KnownPeers;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.SortedSet;
import java.util.TreeMap;
import java.util.concurrent.CountDownLatch;
import org.apache.pekko.actor.AbstractActor;
import org.apache.pekko.actor.ActorSystem;
import org.apache.pekko.actor.Props;
import org.apache.pekko.actor.typed.javadsl.Receive;
import org.apache.pekko.cluster.Cluster;
import org.apache.pekko.cluster.ClusterEvent.CurrentClusterState;
import org.apache.pekko.cluster.Member;
import org.apache.pekko.cluster.MemberStatus;
import org.apache.pekko.remote.UniqueAddress;
import org.apache.pekko.remote.artery.QuarantinedEvent;
import org.apache.pekko.remote.artery.ThisActorSystemQuarantinedEvent;
import org.slf4j.LoggerFactory;

/**
 * One actor system's time in the Pekko cluster, until it must be replaced. One thread drives it.
 */
final class ClusterSession implements AutoCloseable {
  private static final Duration SHORTEST_PAUSE = Duration.ofMillis(300);
  private static final Duration LONGEST_PAUSE_IN_DOUBT = Duration.ofSeconds(2);
  private static final Duration LONGEST_PAUSE = Duration.ofSeconds(5);

  /** A process that was itself paused finds all others unreachable, until their next heartbeat. */
  private static final Duration UNREACHABLE_GRACE = Duration.ofSeconds(2);

  /** For joining, and for another cluster to give way. A busy machine must not use it up. */
  private static final Duration PATIENCE = Duration.ofSeconds(15);

  private static final Duration STOP_TIMEOUT = Duration.ofSeconds(10);
  private static final Duration LEAVE_TIMEOUT = Duration.ofMillis(300);

  private final SeedSelector seeds;
  private final ActorSystem system;
  private final Cluster cluster;
  private final ContactLookups lookups;
  private final ContactProbes probes;
  private final Set<Long> quarantinedBy = Sets.newConcurrentHashSet();

  /** The nodes that are neither down nor removed. */
  private Map<ContactPoint, Member> present = Map.of();

  private Set<ContactPoint> listed = Set.of();
  private long changedAt = System.nanoTime();
  private boolean wasMember;
  private final ConditionTimer<Member> unreachable = new ConditionTimer<>();
  private final ConditionTimer<ContactPoint> inOtherClusters = new ConditionTimer<>();
  private final ConditionTimer<ClusterSession> joining = new ConditionTimer<>();

  private ClusterSession(
      ClusterSystemFactory factory, ContactPoint self, SeedSelector seeds, ActorSystem system) {
    this.seeds = seeds;
    this.system = system;
    cluster = Cluster.get(system);
    lookups = new ContactLookups(system, factory.discovery().source(), self);
    probes = new ContactProbes(system, factory);
    system
        .getEventStream()
        .subscribe(
            system.actorOf(
                Props.create(
                    QuarantineListener.class, () -> new QuarantineListener(quarantinedBy))),
            ThisActorSystemQuarantinedEvent.class);
    lookups.advance(SHORTEST_PAUSE);
  }

  /** Blocks until both ports are open. A failure leaves nothing open. */
  static ClusterSession open(ClusterSystemFactory factory) throws IOException {
    ContactPoint self = factory.claim();
    var seeds = new SeedSelector(self);
    ActorSystem system = factory.startSystem(self, seeds);
    try {
      var session = new ClusterSession(factory, self, seeds, system);
      factory.startBootstrap(system);
      return session;
    } catch (RuntimeException e) {
      terminate(system);
      throw e;
    }
  }

  /** Does what is due. It gives a reason once this system is of no more use. */
  Optional<String> advance() {
    if (cluster.isTerminated() || system.whenTerminated().isCompleted())
      return Optional.of("the others took this process for dead");
    CurrentClusterState state = cluster.state();
    observe(state);
    boolean member = present.containsValue(cluster.selfMember());
    if (wasMember && !member) return Optional.of("the others took this process for dead");
    wasMember = member;

    boolean settled =
        present.keySet().equals(listed)
            && state.getUnreachable().isEmpty()
            && state.members().forall(each -> each.status().equals(MemberStatus.up()));
    Duration pause = pause(settled && lookups.doubts().isEmpty());
    lookups.advance(pause);
    seeds.show(lookups.contacts());
    probes.advance(settled ? Set.of() : Sets.union(listed, present.keySet()), pause);

    if (!joining.over(PATIENCE, seeds.hasDecided() && !member ? Set.of(this) : Set.of()).isEmpty())
      return Optional.of(
          "joining took too long. Check that the others' --discovery-cluster-port can be reached");
    if (!member) return Optional.empty();
    if (present.values().stream().map(ClusterSession::uid).anyMatch(quarantinedBy::contains))
      return Optional.of("another process has quarantined this one");
    downTheDead(state);
    return precedingCluster().map(contact -> "the process at " + contact + " meets elsewhere");
  }

  KnownPeers knownPeers() {
    var doubts = new ArrayList<>(lookups.doubts());
    // From the lookups themselves, since `listed` follows them a step behind.
    Sets.difference(lookups.contacts(), present.keySet()).stream()
        .collect(
            groupingBy(this::whyNot, TreeMap::new, mapping(ContactPoint::toString, joining(", "))))
        .forEach((why, contacts) -> doubts.add("Yet to meet %s: %s".formatted(contacts, why)));
    return new KnownPeers(
        present.values().stream()
            .flatMap(each -> AnnouncedRoles.of(each.getRoles()).stream())
            .map(AnnouncedRoles::announcement)
            .toList(),
        doubts);
  }

  private String whyNot(ContactPoint contact) {
    return probes.answer(contact).orElse(null) instanceof ContactProbes.Failed failed
        ? failed.reason()
        : "joining is under way. If that lasts, check that --discovery-cluster-port is open both ways.";
  }

  private void observe(CurrentClusterState state) {
    var now = new TreeMap<ContactPoint, Member>();
    for (Member each : state.getMembers()) {
      if (each.status().equals(MemberStatus.down())) continue;
      // Two nodes at one contact point have different cluster ports. The younger has replaced the
      // other.
      AnnouncedRoles.of(each.getRoles())
          .ifPresent(roles -> now.merge(roles.contact(), each, this::dropTheOlder));
    }
    now.forEach(
        (contact, each) -> {
          if (!each.equals(present.get(contact))) probes.forget(contact);
        });
    if (!now.equals(present) || !lookups.contacts().equals(listed)) changedAt = System.nanoTime();
    present = now;
    listed = lookups.contacts();
  }

  private Member dropTheOlder(Member one, Member other) {
    if (one.upNumber() == other.upNumber()) return other.equals(cluster.selfMember()) ? other : one;
    boolean oneIsOlder = one.upNumber() < other.upNumber();
    cluster.down((oneIsOlder ? one : other).address());
    return oneIsOlder ? other : one;
  }

  /** Short while things change, so that a quiet cluster costs the source little. */
  private Duration pause(boolean sure) {
    Duration unchangedFor = Duration.ofNanos(System.nanoTime() - changedAt);
    return Comparators.min(
        Comparators.max(unchangedFor.dividedBy(4), SHORTEST_PAUSE),
        sure ? LONGEST_PAUSE : LONGEST_PAUSE_IN_DOUBT);
  }

  /** Until a dead node is down, no node is removed, and so no restarted process gets back in. */
  private void downTheDead(CurrentClusterState state) {
    Set<Member> silent = unreachable.over(UNREACHABLE_GRACE, state.getUnreachable());
    for (Member each : silent)
      if (!each.status().equals(MemberStatus.down())) cluster.down(each.address());
    present.forEach(
        (contact, each) -> {
          if (probes.answer(contact).orElse(null) instanceof ContactProbes.Failed failed
              && failed.refused()) cluster.down(each.address());
        });
    // Pekko removes a downed node only once it is unreachable too, and this event makes it so.
    for (Member each : state.getMembers())
      if (each.status().equals(MemberStatus.down()) && !state.getUnreachable().contains(each))
        system
            .getEventStream()
            .publish(new QuarantinedEvent(new UniqueAddress(each.address(), uid(each))));
  }

  /**
   * A contact point of a cluster to which this one must give way. The cluster with the lowest
   * listed contact point stays. But if the other one cannot see this, waiting for it is in vain.
   */
  private Optional<ContactPoint> precedingCluster() {
    Set<Long> ours = present.values().stream().map(ClusterSession::uid).collect(toSet());
    SortedSet<ContactPoint> contacts = lookups.contacts();
    Set<ContactPoint> elsewhere =
        contacts.stream()
            .filter(contact -> !present.containsKey(contact))
            .filter(
                contact ->
                    probes.answer(contact).orElse(null) instanceof ContactProbes.Nodes nodes
                        && !nodes.uids().isEmpty()
                        && Collections.disjoint(nodes.uids(), ours))
            .collect(toSet());
    Set<ContactPoint> overdue = inOtherClusters.over(PATIENCE, elsewhere);
    return contacts.stream()
        .takeWhile(contact -> !present.containsKey(contact))
        .filter(elsewhere::contains)
        .findFirst()
        .or(() -> overdue.stream().findAny());
  }

  private static long uid(Member member) {
    return member.uniqueAddress().longUid();
  }

  /** Tells the others first, which spares them the wait for missing heartbeats. */
  @Override
  public void close() {
    if (wasMember && present.size() > 1 && !cluster.isTerminated()) {
      cluster.down(cluster.selfAddress());
      long deadline = System.nanoTime() + LEAVE_TIMEOUT.toNanos();
      while (!cluster.isTerminated()
          && !cluster.selfMember().status().equals(MemberStatus.down())
          && System.nanoTime() - deadline < 0)
        Uninterruptibles.sleepUninterruptibly(Duration.ofMillis(5));
    }
    abandon();
  }

  /** Ends as a killed process does. */
  void abandon() {
    terminate(system);
  }

  /**
   * Over TLS, Pekko's remoting has been seen never to finish, and a stop must not wait for that.
   */
  private static void terminate(ActorSystem system) {
    system.terminate();
    var ended = new CountDownLatch(1);
    var unused = system.getWhenTerminated().thenRun(ended::countDown);
    if (!Uninterruptibles.awaitUninterruptibly(ended, STOP_TIMEOUT))
      LoggerFactory.getLogger(ClusterSession.class)
          .warn(
              "Discovery has not stopped in {} s, and is left behind. If its ports stay in use, restart the process.",
              STOP_TIMEOUT.toSeconds());
  }

  /** Notes since when each of some things has been so, without a break. */
  private static final class ConditionTimer<T> {
    private final Map<T, Long> since = new HashMap<>();

    Set<T> over(Duration time, Set<T> current) {
      long now = System.nanoTime();
      since.keySet().retainAll(current);
      return current.stream()
          .filter(each -> now - since.computeIfAbsent(each, unused -> now) > time.toNanos())
          .collect(toSet());
    }
  }

  private static final class QuarantineListener extends AbstractActor {
    private final Set<Long> by;

    QuarantineListener(Set<Long> by) {
      this.by = by;
    }

    @Override
    public Receive createReceive() {
      return receiveBuilder()
          .match(
              ThisActorSystemQuarantinedEvent.class, event -> by.add(event.remoteAddress().uid()))
          .build();
    }
  }
}
