package dev.witan.member.replica;

import static dev.witan.member.replica.SimulatedCluster.ELECTION;
import static dev.witan.member.replica.SimulatedCluster.HEARTBEAT;

import dev.witan.member.Keys;
import dev.witan.raft.Tuning;
import dev.witan.raft.config.ProtocolVersion;
import dev.witan.support.Timeline;
import dev.witan.wire.Result;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;

/** One seeded run: clients work while faults strike, then all is healed and must come right. */
final class Storm {
  private static final List<String> NAMES = List.of("ada", "bo", "cy", "di", "ed");

  final SimulatedCluster cluster;
  final Churn churn;

  /** Null in a storm without entities. */
  BankStorm bank;

  private final Timeline time;
  private final List<Runnable> faults = new ArrayList<>();
  private boolean raging = true;

  Storm(long seed, Consumer<String> trace) {
    time = new Timeline(seed, trace);
    cluster =
        new SimulatedCluster(time, NAMES.subList(0, time.pick(List.of(1, 2, 3, 3, 3, 3, 4, 5, 5))));
    if (seed % 4 == 3) cluster.restoreFounders();
    // Each is upgraded when it first crashes.
    if (seed % 4 == 1) cluster.members().forEach(founder -> founder.protocol = 1);
    churn = new Churn(cluster);
    // Tiny bounds make the rare paths common: split batches, full windows, snapshots.
    long batch = time.pick(List.of(1L, 300L, 100_000L));
    cluster.tuning =
        new Tuning(
            HEARTBEAT,
            ELECTION,
            batch,
            batch * time.pick(List.of(1, 4, 500)),
            time.pick(List.of(2_000L, 1_000_000L)));
    cluster.tailEntries = time.pick(List.of(0L, 5L, 5000L));
    cluster.snapshotEvery = time.pick(List.of(3L, 30L, 5000L));
    cluster.tailBytes = time.pick(List.of(400L, 1L << 25));
    cluster.recoveryBytes = time.pick(List.of(0L, 1000L, Long.MAX_VALUE));
    cluster.maxSyncMillis = time.pick(List.of(2, 10, 40));
    cluster.checkpointMillis = time.pick(List.of(300L, 300_000L));
    cluster.network.loss = time.pick(List.of(0.0, 0.02, 0.15));
    cluster.network.duplication = time.pick(List.of(0.0, 0.05));
    cluster.network.stragglers = time.pick(List.of(0.0, 0.01, 0.1));
    cluster.network.maxDelay = time.pick(List.of(2, 10, 30));
    // Each run leaves some faults out, which lets the others go deeper.
    List<Runnable> all =
        List.of(
            this::crash,
            this::crashAll,
            this::partition,
            this::cutOneWay,
            this::freeze,
            this::stall,
            this::falseAlarm,
            cluster.network::heal);
    all.stream().filter(fault -> time.chance(0.7)).forEach(faults::add);
    faults.add(cluster.network::heal);
    if (time.chance(0.5)) cluster.onElected = this::ambush;
    // Seven has no factor in common with four, so entities meet every kind of founder.
    if (seed % 7 == 2) bank = new BankStorm(cluster, BankStorm.soundBank(time));
  }

  void run() {
    cluster.members().forEach(member -> time.after(time.random.nextInt(ELECTION), member::start));
    repeat(time.pick(List.of(20, 80)), this::callMember);
    repeat(time.pick(List.of(ELECTION / 2, 2 * ELECTION)), () -> time.pick(faults).run());
    if (time.chance(0.6)) repeat(time.pick(List.of(ELECTION / 2, 2 * ELECTION)), churn::strike);
    if (time.chance(0.4)) useLeases();
    if (time.chance(0.6)) repeat(2 * ELECTION, this::compact);
    if (bank != null) bank.start(this::crash, () -> raging);
    time.run(30L * ELECTION);

    raging = false;
    time.note("calm");
    cluster.network.calm();
    cluster.maxSyncMillis = 2;
    churn.end();
    if (bank != null) bank.clients.stop();
    time.run(8L * ELECTION);
    cluster.members().forEach(SimulatedMember::start);
    churn.settle();
    if (bank != null) {
      bank.rollout.finish();
      churn.settle();
    }
    for (SimulatedMember member : cluster.running()) {
      Checker.require(
          cluster.await(cluster.put(member)) instanceof Result.Ok, "a write failed after healing");
      Checker.require(
          cluster.await(cluster.read(member)) instanceof Result.Ok, "a read failed after healing");
    }
    cluster.runUntil("the expiry of every lease", () -> cluster.checker.leases.areAllGone());
    if (bank != null) bank.settle();
    cluster.converge();
  }

  private void repeat(int maxPause, Runnable action) {
    time.after(
        time.random.nextInt(maxPause),
        () -> {
          if (!raging) return;
          action.run();
          repeat(maxPause, action);
        });
  }

  private void callMember() {
    var unused = time.chance(0.5) ? cluster.put(anyone()) : cluster.read(anyone());
  }

  private void compact() {
    long revision = cluster.checker.shownRevision() - time.random.nextInt(5);
    var unused = cluster.write(anyone(), Keys.compaction(Math.max(1, revision)));
  }

  private void useLeases() {
    repeat(
        time.pick(List.of(ELECTION / 2, 2 * ELECTION)),
        () -> {
          // So few ids that they are granted again, and that renewals race with expiries.
          long lease = 1L + time.random.nextInt(4);
          var unused =
              switch (time.random.nextInt(6)) {
                case 0, 1 -> cluster.grant(anyone(), lease, 1L + time.random.nextInt(2));
                case 2, 3 -> cluster.renew(anyone(), lease);
                case 4 -> cluster.put(anyone(), lease);
                default -> cluster.timeLeft(anyone(), lease);
              };
        });
  }

  private SimulatedMember anyone() {
    List<SimulatedMember> running = cluster.running();
    return time.pick(running.isEmpty() || time.chance(0.1) ? cluster.members() : running);
  }

  private SimulatedMember victim() {
    return cluster.latestLeader().filter(leader -> time.chance(0.5)).orElseGet(this::anyone);
  }

  /** A leader that falls just after its election leaves the logs at their most tangled. */
  private void ambush(SimulatedMember leader) {
    if (!raging || time.chance(0.4)) return;
    time.after(
        time.random.nextInt(3 * HEARTBEAT),
        () -> {
          if (!raging) return;
          cluster.network.heal();
          if (time.chance(0.5)) {
            cluster.isolate(leader);
          } else {
            crash(leader);
          }
        });
  }

  private void crash() {
    crash(victim());
  }

  private void crash(SimulatedMember member) {
    if (time.chance(0.5)) {
      member.crash();
    } else {
      member.kill();
    }
    member.protocol = ProtocolVersion.LATEST;
    time.after(time.random.nextInt(time.chance(0.5) ? HEARTBEAT : 4 * ELECTION), member::start);
  }

  private void crashAll() {
    if (time.chance(0.3)) cluster.running().forEach(this::crash);
  }

  private void partition() {
    cluster.network.heal();
    SimulatedMember victim = victim();
    cluster.partition(
        cluster.members().stream()
            .filter(member -> member == victim || time.chance(0.25))
            .toList());
  }

  private void cutOneWay() {
    SimulatedMember victim = victim();
    if (time.chance(0.5)) {
      cluster.network.cut(victim, anyone());
    } else {
      cluster.network.cut(anyone(), victim);
    }
  }

  private void freeze() {
    SimulatedMember victim = victim();
    if (victim.isUp()) victim.process.freeze(time.random.nextInt(4 * ELECTION));
  }

  private void stall() {
    SimulatedMember victim = victim();
    if (!victim.isUp()) return;
    if (time.chance(0.7)) {
      victim.process.stallDisk(time.random.nextInt(3 * ELECTION));
    } else {
      victim.process.stallApplier(time.random.nextInt(3 * ELECTION));
    }
  }

  /** Members take a live leader for dead, as a firewall's resets would make them. */
  private void falseAlarm() {
    long accused = victim().id();
    for (SimulatedMember member : cluster.running()) {
      if (time.chance(0.7)) member.tell(replica -> replica.raft().peerGone(accused));
    }
  }
}
