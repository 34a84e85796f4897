package dev.witan.member.replica;

import static java.util.Objects.requireNonNullElse;

import dev.witan.api.MembershipChange;
import dev.witan.bank.TestBank;
import dev.witan.raft.config.ProtocolVersion;
import dev.witan.store.machine.MachineCatalog;
import dev.witan.store.machine.MachineStates;
import dev.witan.wire.store.MachineState;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.IntFunction;

/**
 * An operator who takes the bank from version 1 to 2, one member at a time, and who takes version 1
 * away as soon as the cluster says that it may go.
 */
final class SimulatedRollout {
  /** Starts without version 1, by members that had run it and by new ones. */
  int restartsWithoutOldCode;

  int joinsWithoutOldCode;

  private final SimulatedCluster cluster;

  private final TestBank first;
  private final TestBank second;
  private final Set<SimulatedMember> everStarted = new HashSet<>();
  private boolean begun;
  private boolean savedByAll;

  SimulatedRollout(SimulatedCluster cluster, IntFunction<TestBank> versions) {
    this.cluster = cluster;

    first = versions.apply(1);
    second = versions.apply(2);
    cluster.checker.use(new MachineCatalog(List.of(first, second)));
    cluster.codeOf = member -> new MachineCatalog(codeOf(member));
  }

  /** From now on, a member that starts has version 2. */
  void begin() {
    begun = true;
  }

  /** A member that runs without version 2, if the rollout has begun. */
  Optional<SimulatedMember> next() {
    return cluster.running().stream()
        .filter(member -> begun && !member.wiped)
        .filter(
            member ->
                member.process.catalog.versions().stream().noneMatch(has -> has.getVersion() == 2))
        .findFirst();
  }

  boolean isInEffect() {
    return bank().getVersion() == 2;
  }

  /**
   * In a calm cluster, restarts the members that are left, and adds one that has only version 2.
   */
  void finish() {
    begin();
    for (Optional<SimulatedMember> old = next(); old.isPresent(); old = next()) {
      old.get().kill();
      old.get().protocol = ProtocolVersion.LATEST;
      old.get().start();
      cluster.converge();
    }
    // The record of a member that has lost its disk holds the upgrade back.
    if (cluster.checker.configuration().getMembersList().stream()
        .anyMatch(member -> cluster.byId(member.getId()).wiped)) return;
    cluster.runUntil("the upgrade", this::isInEffect);
    cluster.runUntil("a snapshot of the upgrade on every member", this::isSavedByAll);
    var joiner = new MembershipChange.AddLearner(List.of(SimulatedMember.url("joiner")));
    var unused = cluster.await(cluster.change(cluster.leader(), joiner));
  }

  private List<TestBank> codeOf(SimulatedMember member) {
    boolean isNew = everStarted.add(member);
    // The release that speaks only protocol 1 has no entities.
    if (member.protocol < ProtocolVersion.LATEST) return List.of();
    if (!begun) return List.of(first);
    boolean removed = cluster.checker.configuration().getRemovedList().contains(member.id());
    if (removed || !(isSavedByAll() || bank().getSavedByList().contains(member.id())))
      return List.of(first, second);
    if (isNew) joinsWithoutOldCode++;
    else restartsWithoutOldCode++;
    return List.of(second);
  }

  /** Once it has been seen it stays true, since whoever joins later begins from a snapshot. */
  boolean isSavedByAll() {
    MachineStates states = cluster.checker.state().machines();
    savedByAll |=
        isInEffect()
            && cluster.checker.configuration().getMembersList().stream()
                .allMatch(member -> states.codeChangeAwaiting(member.getId()) == 0);
    return savedByAll;
  }

  private MachineState bank() {
    return requireNonNullElse(
        cluster.checker.state().machines().byName().get(TestBank.NAME),
        MachineState.getDefaultInstance());
  }
}
