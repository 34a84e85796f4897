package dev.witan.faults;

import static java.util.stream.Collectors.toSet;

import com.google.common.collect.Iterables;
import dev.witan.support.ProcessCluster;
import dev.witan.wire.etcd.StatusResponse;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Executor;
import java.util.function.Function;
import java.util.stream.Stream;

/** The cluster under test, whose members reach each other only through relays. */
final class Nodes implements AutoCloseable {
  static final int SIZE = 3;

  /** Short faults are mended from the log, and long ones by a snapshot. */
  static final int SNAPSHOT_COUNT = 500;

  static final int CATCHUP_ENTRIES = 700;

  final Network network = new Network();

  private final Executor threads;
  private final boolean onVolumes;
  private final Function<Node, List<String>> ownFlags;
  private final ProcessCluster cluster =
      ProcessCluster.unstarted(
          SIZE,
          List.of(),
          "--snapshot-count=" + SNAPSHOT_COUNT,
          "--snapshot-catchup-entries=" + CATCHUP_ENTRIES,
          // Compaction would hide from the final hashes what differed only for a while.
          "--corrupt-check-time=3s");
  private final List<Node> ever = new CopyOnWriteArrayList<>();
  private volatile List<Node> members;

  /** {@code ownFlags} is asked at each start of a member. */
  Nodes(Executor threads, boolean onVolumes, Function<Node, List<String>> ownFlags) {
    this.ownFlags = ownFlags;
    this.onVolumes = onVolumes;
    this.threads = threads;
    cluster
        .members()
        .forEach(process -> ever.add(new Node(process, network, threads, onVolumes, ownFlags)));
    members = List.copyOf(ever);
  }

  List<Node> members() {
    return members;
  }

  /** With those that have left. */
  List<Node> ever() {
    return ever;
  }

  /** The same seat is the same member until the members change. */
  Node at(int seat) {
    List<Node> now = members;
    return now.get(seat % now.size());
  }

  List<Node> allBut(Node one) {
    return members.stream().filter(node -> node != one).toList();
  }

  /** One that has yet to be added, started and seated. */
  Node newcomer() {
    ever.add(new Node(cluster.newMember(), network, threads, onVolumes, ownFlags));
    return Iterables.getLast(ever);
  }

  void seat(Node node) {
    members = Stream.concat(members.stream(), Stream.of(node)).toList();
  }

  void unseat(Node node) {
    members = allBut(node);
    node.close();
  }

  void startAll() {
    members.stream()
        .map(node -> CompletableFuture.runAsync(node::start, threads))
        .toList()
        .forEach(CompletableFuture::join);
  }

  void killAll() {
    members.forEach(node -> node.relay.refuse());
    cluster.killAll();
  }

  void heal() {
    network.heal();
    members.forEach(node -> node.relay.dropDamaged());
  }

  /** Waits until these all follow one of them. */
  Node leaderOf(List<Node> nodes) {
    return Pace.eventually(nodes + " agree on a leader")
        .until(() -> agreedLeader(nodes), Optional::isPresent)
        .orElseThrow();
  }

  private static Optional<Node> agreedLeader(List<Node> nodes) {
    Set<Long> named =
        nodes.stream()
            .map(node -> node.status().map(StatusResponse::getLeader).orElse(0L))
            .collect(toSet());
    return nodes.stream().filter(node -> named.equals(Set.of(node.id()))).findAny();
  }

  @Override
  public void close() {
    cluster.killAll();
    ever.forEach(node -> node.volume.ifPresent(Volume::close));
    cluster.close();
    ever.forEach(Node::close);
  }
}
