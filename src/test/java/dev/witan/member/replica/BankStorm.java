package dev.witan.member.replica;

import static dev.witan.member.replica.SimulatedCluster.ELECTION;

import dev.witan.bank.TestBank;
import dev.witan.support.Timeline;
import java.util.List;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.IntFunction;

/** The part of a {@link Storm} that runs entities: a bank, which is upgraded on the way. */
final class BankStorm {
  /** A delivery's wait for space doubles, to about a minute. */
  private static final long PATIENCE_MILLIS = 130_000;

  final SimulatedBankClients clients;
  final SimulatedRollout rollout;

  /** Whether version 2 took effect while faults still struck. */
  boolean upgradedAmidFaults;

  private final SimulatedCluster cluster;
  private final Timeline time;

  /** With quotas that are so small, in some runs, that commands are refused and messages wait. */
  static IntFunction<TestBank> soundBank(Timeline time) {
    long quota = time.pick(List.of(6000L, 1L << 20));
    long ledger = time.pick(List.of(3000L, 1L << 20, 1L << 20));
    return version -> new TestBank(version, quota, ledger);
  }

  BankStorm(SimulatedCluster cluster, IntFunction<TestBank> versions) {
    this.cluster = cluster;
    time = cluster.time;
    clients = new SimulatedBankClients(cluster);
    rollout = new SimulatedRollout(cluster, versions);
    // Rows are flushed after each command, after every few, or never.
    cluster.cacheBytes = () -> time.pick(List.of(0L, 20_000L, 100_000L, 1L << 30));
    long worst = time.pick(List.of(0L, 500L, 3_600_000L));
    cluster.clockErrorMillis = () -> time.random.nextLong(-worst, worst + 1);
  }

  /** {@code restart} crashes a member, and starts it again later. */
  void start(Consumer<SimulatedMember> restart, BooleanSupplier raging) {
    clients.start();
    time.after(time.random.nextInt(5 * ELECTION, 15 * ELECTION), () -> roll(restart, raging));
  }

  private void roll(Consumer<SimulatedMember> restart, BooleanSupplier raging) {
    if (!raging.getAsBoolean()) return;
    rollout.begin();
    upgradedAmidFaults = rollout.isInEffect();
    if (!rollout.isSavedByAll()) rollout.next().ifPresent(restart);
    time.after(time.random.nextInt(3 * ELECTION), () -> roll(restart, raging));
  }

  /** Requires all that was begun to end, once each, and the bank to have all of its money. */
  void settle() {
    Checker.require(
        time.runUntil(clients::areAtRest, PATIENCE_MILLIS), "the bank never came to rest");
    cluster.converge();
    clients.closeBooks(time.pick(cluster.running()));
  }
}
