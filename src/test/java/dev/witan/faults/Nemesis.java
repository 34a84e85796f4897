package dev.witan.faults;

import static java.util.stream.Collectors.toSet;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Iterables;
import com.google.common.collect.Lists;
import com.google.protobuf.Message;
import dev.witan.faults.Network.Way;
import dev.witan.faults.Recorder.Work;
import dev.witan.support.Program;
import dev.witan.wire.etcd.MoveLeaderRequest;
import dev.witan.wire.etcd.MoveLeaderResponse;
import dev.witan.wire.v1.AddRequest;
import dev.witan.wire.v1.ClusterMember;
import dev.witan.wire.v1.LeaveRequest;
import dev.witan.wire.v1.ListRequest;
import dev.witan.wire.v1.Outcome;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.stream.Stream;

/**
 * Brings about one fault, and mends it. The seed decides the victim's role and the durations, but
 * not the timing of real processes.
 */
final class Nemesis {
  enum Fault {
    KILL_LEADER,
    KILL_ALL,
    /** Every member dies at once, and loses all that it has not synced. */
    POWER_CUT,
    FREEZE_LEADER,
    ISOLATE_LEADER,
    /** What a member sends is lost. */
    MUTE,
    /** What is sent to a member is lost. */
    DEAFEN,
    /** The leader and one follower lose each other, one way or both. */
    CUT_PAIR,
    /** The leader is isolated, and its successor is killed as it returns. */
    ISOLATE_THEN_KILL,
    FULL_DISK,
    /** A follower is frozen until only a snapshot can bring it back. */
    SNAPSHOT,
    /** A member joins and another leaves, while the leader is cut off amid one of the changes. */
    REPLACE
  }

  private final Nodes nodes;
  private final Workloads workloads;
  private final Recorder recorder;
  private final Executor threads;
  private final SplittableRandom random;

  Nemesis(
      Nodes nodes,
      Workloads workloads,
      Recorder recorder,
      Executor threads,
      SplittableRandom random) {
    this.nodes = nodes;
    this.workloads = workloads;
    this.recorder = recorder;
    this.threads = threads;
    this.random = random;
  }

  /** False if it left no trace, as when the lead moved just before a pair was cut. */
  boolean inflict(Fault fault) {
    Node leader = nodes.leaderOf(nodes.members());
    Node follower = nodes.allBut(leader).get(random.nextInt(Nodes.SIZE - 1));
    Node either = random.nextBoolean() ? leader : follower;
    recorder.note("%s, while %s leads".formatted(fault, leader));
    return switch (fault) {
      case KILL_LEADER -> kill(leader);
      case KILL_ALL -> killAll();
      case POWER_CUT -> cutPower();
      case FREEZE_LEADER -> freeze(leader, () -> outlast(leader));
      case ISOLATE_LEADER -> partition(around(leader), () -> outlast(leader));
      case MUTE -> partition(from(either), this::linger);
      case DEAFEN -> partition(Lists.transform(from(either), Way::back), this::linger);
      case CUT_PAIR -> cutPair(either, either == leader ? follower : leader);
      case ISOLATE_THEN_KILL -> isolateThenKill(leader);
      case FULL_DISK -> fillDisk(either);
      case SNAPSHOT -> forceSnapshot(follower);
      case REPLACE -> replace(either);
    };
  }

  void elect(Node wanted) {
    var move = MoveLeaderRequest.newBuilder().setTargetID(wanted.id()).build();
    Pace.eventually(wanted + " leads")
        .until(
            () -> {
              Node leader = nodes.leaderOf(nodes.members());
              if (leader != wanted) leader.ask(move, MoveLeaderResponse.class);
              return leader == wanted;
            });
  }

  private boolean kill(Node victim) {
    recorder.note("kill -9 " + victim);
    victim.kill();
    Pace.pause(random.nextInt(1000));
    victim.start();
    return true;
  }

  private boolean killAll() {
    nodes.killAll();
    nodes.startAll();
    return true;
  }

  private boolean cutPower() {
    List<Volume> volumes = nodes.members().stream().map(node -> node.volume.orElseThrow()).toList();
    nodes.members().forEach(node -> node.signal("STOP"));
    volumes.stream()
        .map(volume -> CompletableFuture.runAsync(volume::copyAsItIs, threads))
        .toList()
        .forEach(CompletableFuture::join);
    nodes.killAll();
    volumes.forEach(Volume::restartFromCopy);
    nodes.startAll();
    return true;
  }

  private boolean freeze(Node victim, Runnable meanwhile) {
    recorder.note("freeze " + victim);
    victim.signal("STOP");
    meanwhile.run();
    boolean silent = victim.status().isEmpty();
    recorder.note("thaw " + victim);
    victim.signal("CONT");
    return silent;
  }

  private boolean partition(List<Way> ways, Runnable meanwhile) {
    long lost = nodes.network.lostFrames();
    recorder.note(
        "cut " + ways.stream().map(way -> name(way.from()) + ">" + name(way.to())).toList());
    ways.forEach(nodes.network::cut);
    meanwhile.run();
    nodes.heal();
    recorder.note("heal");
    return nodes.network.lostFrames() > lost;
  }

  private boolean cutPair(Node one, Node other) {
    var way = new Way(one.id(), other.id());
    return partition(random.nextBoolean() ? List.of(way) : List.of(way, way.back()), this::linger);
  }

  private boolean isolateThenKill(Node leader) {
    List<Node> others = nodes.allBut(leader);
    boolean cut =
        partition(
            around(leader),
            () -> {
              Node successor = nodes.leaderOf(others);
              Pace.pause(random.nextInt(300));
              recorder.note("kill -9 " + successor);
              successor.kill();
            });
    others.stream().filter(node -> !node.process.isRunning()).forEach(Node::start);
    return cut;
  }

  /**
   * A limit on file size fails the next growth of the journal, or the next snapshot, with an error
   * from the kernel. It does not reach the check of free space, a failing sync, or the SIGBUS of a
   * mapped page that finds no room.
   */
  private boolean fillDisk(Node victim) {
    // The limit holds for its log too, which must have room for the last words.
    victim.limitFiles(victim.process.log().length() + 16_000);
    Node other = nodes.allBut(victim).get(0);
    Pace.eventually(victim + " stops on its full disk")
        .pollInterval(Duration.ofMillis(random.nextInt(50, 400)))
        .until(
            () -> {
              workloads.writeBallast(other);
              return !victim.process.isRunning();
            });
    Program.Outcome exit = victim.process.awaitExit();
    assertThat(exit.err()).contains("has free space", "start the member again");
    assertThat(exit.status()).as("the status of %s on a full disk", victim).isEqualTo(1);
    recorder.note(
        victim
            + " stopped: "
            + exit.err()
                .lines()
                .filter(line -> line.contains("has free space"))
                .findFirst()
                .orElseThrow());
    victim.relay.refuse();
    victim.start();
    return true;
  }

  /** Cut off too, or the entries would wait for it in its sockets. */
  boolean forceSnapshot(Node victim) {
    long before = snapshotsReceived(victim);
    List<Node> others = nodes.allBut(victim);
    Runnable fallBehind =
        () -> {
          long goal =
              appliedIndex(nodes.leaderOf(others)) + Nodes.CATCHUP_ENTRIES + Nodes.SNAPSHOT_COUNT;
          Pace.eventually("the others move on").until(() -> appliedIndex(others.get(0)) > goal);
          // A leader keeps its journal for a follower until that has been silent for a while.
          Pace.pause(2500);
        };
    boolean cut = partition(around(victim), () -> freeze(victim, fallBehind));
    long goal = appliedIndex(others.get(0));
    Pace.eventually(victim + " catches up").until(() -> appliedIndex(victim) >= goal);
    return cut && snapshotsReceived(victim) > before;
  }

  private boolean replace(Node leaver) {
    boolean disturbAddition = random.nextBoolean();
    Node newcomer = nodes.newcomer();
    List<Node> staying = nodes.allBut(leaver);
    add(newcomer, staying, disturbAddition);
    newcomer.start("--initial-cluster-state=existing");
    nodes.seat(newcomer);
    awaitVoters(newcomer);
    recorder.note("remove " + leaver);
    change(
        LeaveRequest.newBuilder().setRequestId("remove " + leaver).setMemberId(leaver.id()).build(),
        staying,
        !disturbAddition);
    assertThat(leaver.process.awaitExit().status())
        .as("the status of %s once removed", leaver)
        .isZero();
    nodes.unseat(leaver);
    awaitVoters(newcomer);
    return true;
  }

  void add(Node newcomer, List<Node> through, boolean disturbed) {
    recorder.note("add " + newcomer);
    change(
        AddRequest.newBuilder()
            .setRequestId("add " + newcomer)
            .addPeerUrls(newcomer.process.peerUrl())
            .build(),
        through,
        disturbed);
  }

  /** Retries as docs/membership.md says, at each of these members in turn. */
  private void change(Message request, List<Node> through, boolean disturbed) {
    Node leader = nodes.leaderOf(nodes.members());
    var turns = Iterables.cycle(through).iterator();
    CompletableFuture<Optional<Outcome>> decided =
        CompletableFuture.supplyAsync(
            () ->
                Pace.eventually("a change of members is decided")
                    .until(
                        () -> turns.next().ask(request, Outcome.class),
                        outcome -> outcome.isPresent() && !outcome.get().getRetryable()),
            threads);
    if (disturbed) {
      Pace.pause(random.nextInt(30));
      partition(around(leader), this::linger);
    }
    Outcome outcome = decided.join().orElseThrow();
    assertThat(outcome.getOutcome()).as("%s", outcome).isEqualTo(Outcome.Kind.ok);
  }

  void awaitVoters(Node asked) {
    Set<Long> due = nodes.members().stream().map(Node::id).collect(toSet());
    Pace.eventually("the voters are " + nodes.members())
        .until(
            () ->
                asked.ask(ListRequest.getDefaultInstance(), Outcome.class).stream()
                    .flatMap(list -> list.getMembersList().stream())
                    .filter(member -> member.getRole() == ClusterMember.Role.voter)
                    .map(ClusterMember::getId)
                    .collect(toSet()),
            due::equals);
  }

  /** Lets the others elect a successor and write without the former leader. */
  private void outlast(Node leader) {
    recorder.note(nodes.leaderOf(nodes.allBut(leader)) + " leads the others");
    int puts = recorder.work.count(Work.PUT);
    Pace.eventually("the others take writes")
        .until(() -> recorder.work.count(Work.PUT) > puts + 10);
    Pace.pause(random.nextInt(200, 1500));
  }

  /** From about one election timeout to more than a lease's life. */
  private void linger() {
    Pace.pause(random.nextInt(1000, 4000));
  }

  private List<Way> from(Node node) {
    return nodes.allBut(node).stream().map(other -> new Way(node.id(), other.id())).toList();
  }

  private List<Way> around(Node node) {
    return from(node).stream().flatMap(way -> Stream.of(way, way.back())).toList();
  }

  private String name(long id) {
    return nodes.members().stream()
        .filter(node -> node.id() == id)
        .findAny()
        .orElseThrow()
        .toString();
  }

  private static long appliedIndex(Node node) {
    return Pace.eventually(node + " answers")
        .until(node::status, Optional::isPresent)
        .orElseThrow()
        .getRaftAppliedIndex();
  }

  private static long snapshotsReceived(Node node) {
    return node.process.log().lines().filter(line -> line.contains("by a snapshot")).count();
  }
}
