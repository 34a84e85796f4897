package dev.witan.bootstrap.rules;

import static java.util.stream.Collectors.joining;

import dev.witan.bootstrap.pekko.PeerDirectory;
import dev.witan.raft.config.Configurations;
import dev.witan.support.Timeline;
import dev.witan.wire.log.Configuration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.BiConsumer;
import java.util.function.BooleanSupplier;

/** The pods of a StatefulSet, and the network between them, in simulated time. */
final class PodSet {
  static final int ELECTION = 1000;
  static final int TICK = 125;
  static final int PATIENCE = 120 * ELECTION;

  /** Where a crash does most harm. */
  enum Step {
    DECIDED_TO_FOUND,
    VOTED,
    GOT_FIRST_ENTRY,
    JOINED,
    SET_ASIDE
  }

  /** Faults planted in the wiring, to show that the checker can fail. */
  enum Bug {
    NONE,
    CALLS_ARE_NOT_HEARD,
    DOUBTS_ARE_DROPPED,
    ASIDE_IS_FORGOTTEN
  }

  final Timeline time;
  final int firstOrdinal;
  final List<Pod> pods;
  final List<Pod> founders;

  /** Has another token, and an address that discovery may list. */
  final Pod stranger;

  final FoundingChecker checker;
  int replicas;
  Bug bug = Bug.NONE;
  BiConsumer<Pod, Step> onStep = (pod, step) -> {};

  PodSet(Timeline time, int founderCount, int mostReplicas) {
    this(time, 0, founderCount, mostReplicas);
  }

  PodSet(Timeline time, int firstOrdinal, int founderCount, int mostReplicas) {
    this.time = time;
    this.firstOrdinal = firstOrdinal;
    pods = names(firstOrdinal, mostReplicas).stream().map(name -> new Pod(this, name)).toList();
    founders = pods.subList(0, founderCount);
    replicas = mostReplicas;
    stranger = new Pod(this, "stranger");
    stranger.token = "theirs";
    checker = new FoundingChecker(this);
  }

  static List<String> names(int firstOrdinal, int count) {
    return new Replicas("witan", firstOrdinal, count).names();
  }

  List<Pod> wanted() {
    return pods.subList(0, replicas);
  }

  Optional<Pod> at(String url) {
    for (Pod pod : pods) {
      if (pod.url.toString().equals(url)) return Optional.of(pod);
    }
    return Optional.of(stranger).filter(pod -> pod.url.toString().equals(url));
  }

  /** A card may outlast its process, as gossip does. A contact point without one is a doubt. */
  PeerDirectory.KnownPeers knownPeersAt(Pod viewer) {
    var cards = new ArrayList<PeerDirectory.Announcement>();
    var doubts = new ArrayList<String>();
    for (Pod pod : pods) {
      if (!viewer.lists(pod)) continue;
      boolean met = pod.isUp() && gets(viewer, pod) && gets(pod, viewer);
      if (met || time.chance(0.5))
        cards.add(new PeerDirectory.Announcement(pod.name, List.of(pod.url)));
      else doubts.add(pod + " has shown no card.");
    }
    if (viewer.lingering.contains(stranger))
      cards.add(new PeerDirectory.Announcement(stranger.name, List.of(stranger.url)));
    return new PeerDirectory.KnownPeers(cards, doubts);
  }

  /** Whether one message arrives. */
  boolean gets(Pod from, Pod to) {
    Pod.Link link = from.linkTo(to);
    return link == Pod.Link.SOUND || (link == Pod.Link.POOR && time.chance(0.7));
  }

  long delay(Pod from, Pod to) {
    return 1L + time.random.nextInt(from.linkTo(to) == Pod.Link.SOUND ? 20 : 2 * ELECTION);
  }

  void link(List<Pod> from, List<Pod> to, Pod.Link link) {
    time.note(link + " from " + from + " to " + to);
    for (Pod sender : from) {
      for (Pod receiver : to) {
        if (sender != receiver) sender.links.put(receiver, link);
      }
    }
  }

  void partition(List<Pod> side) {
    link(side, without(side), Pod.Link.CUT);
    link(without(side), side, Pod.Link.CUT);
  }

  List<Pod> without(List<Pod> some) {
    return pods.stream().filter(pod -> !some.contains(pod)).toList();
  }

  void mendLinks() {
    time.note("the links are mended");
    pods.forEach(pod -> pod.links.clear());
  }

  void mendDiscovery() {
    time.note("discovery is right");
    for (Pod pod : pods) {
      pod.omitted.clear();
      pod.lingering.clear();
    }
  }

  /** Whether the wanted pods are the voters of one cluster, and all have its leader. */
  boolean isWhole() {
    long cluster = pods.get(0).cluster();
    for (Pod pod : wanted()) {
      if (cluster == 0 || pod.cluster() != cluster || pod.process.life.leader() == 0) return false;
      Configuration members = pod.process.life.settled();
      if (members.getMembersCount() != replicas
          || !Configurations.isVoter(members, pod.volume.memberId)) return false;
    }
    return true;
  }

  void runUntil(String what, BooleanSupplier done) {
    if (!time.runUntil(done, PATIENCE)) throw failure("No progress to " + what);
  }

  AssertionError failure(String problem) {
    return new AssertionError(
        problem
            + pods.stream()
                .map(pod -> "\n  " + pod + ": " + (pod.isUp() ? pod.process : "down"))
                .collect(joining()));
  }
}
