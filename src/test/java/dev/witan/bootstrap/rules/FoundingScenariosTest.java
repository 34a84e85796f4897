package dev.witan.bootstrap.rules;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.witan.raft.config.Configurations;
import dev.witan.support.Timeline;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Sequences that the storms found, and one for each planted bug. */
class FoundingScenariosTest {
  private final Timeline time = new Timeline(1, line -> {});

  @ParameterizedTest
  @EnumSource(names = "NONE", mode = EnumSource.Mode.EXCLUDE)
  void aBlankFounderHeedsItsOnlySignOfAClusterAndTheCheckerCatchesOneThatDoesNot(PodSet.Bug bug) {
    var set = new PodSet(time, 1, 2);
    Pod founder = set.pods.get(0);
    Pod member = set.pods.get(1);
    set.pods.forEach(Pod::start);
    set.runUntil("a cluster", set::isWhole);
    long cluster = member.cluster();
    founder.wipe();
    if (bug != PodSet.Bug.DOUBTS_ARE_DROPPED) founder.omitted.add(member);
    if (bug != PodSet.Bug.CALLS_ARE_NOT_HEARD) set.partition(List.of(founder));
    if (bug == PodSet.Bug.ASIDE_IS_FORGOTTEN) founder.volume = new Volume(1, cluster);

    founder.start();
    time.run(30L * PodSet.ELECTION);
    assertThat(founder.volume.memberId).isZero();

    set.bug = bug;
    founder.restart();
    assertThatThrownBy(() -> time.run(30L * PodSet.ELECTION))
        .hasMessageContaining("A second cluster was founded");
  }

  @Test
  void aFounderThatVotedAndNeverGotTheFirstEntryFoundsNoSecondCluster() {
    var set = new PodSet(time, 3, 3);
    set.pods.forEach(Pod::start);
    set.runUntil("the election", () -> !set.checker.clusters.isEmpty());
    Pod witness = set.pods.stream().filter(pod -> pod.cluster() == 0).findFirst().orElseThrow();
    witness.crash();
    List<Pod> others = set.without(List.of(witness));
    set.runUntil(
        "a commit",
        () -> others.stream().allMatch(pod -> pod.process.life.report().getCommit() > 0));
    assertThat(witness.volume.clusterId).isZero();

    others.forEach(Pod::wipe);
    set.pods.forEach(Pod::start);
    time.run(60L * PodSet.ELECTION);

    assertThat(set.checker.clusters).hasSize(1);
    assertThat(set.pods)
        .allMatch(pod -> pod.process.waitsFor.contains(witness + " voted to found"));
  }

  @Test
  void aQuorumLostToAnUncommittedPromotionIsNamedAndCanBeForced() {
    var set = new PodSet(time, 1, 2);
    Pod founder = set.pods.get(0);
    Pod joiner = set.pods.get(1);
    set.pods.forEach(Pod::start);
    set.runUntil(
        "the promotion",
        () ->
            founder.cluster() != 0
                && Configurations.voters(Reports.inEffect(founder.process.life.report())).size()
                    == 2);
    joiner.wipe();
    time.run(3L * PodSet.ELECTION);
    joiner.start();
    set.runUntil("advice", () -> joiner.process.waitsFor.contains("which lacks witan-1"));

    founder.toldToForce = true;
    founder.restart();

    set.runUntil("the forced cluster", set::isWhole);
  }

  @Test
  void aSurvivorThatKnowsOfNoCommitCanForceAsAdvised() {
    var set = new PodSet(time, 3, 3);
    set.pods.forEach(Pod::start);
    set.runUntil("entry 1", () -> set.pods.stream().anyMatch(pod -> pod.volume.clusterId != 0));
    Pod survivor =
        set.pods.stream().filter(pod -> pod.volume.clusterId != 0).findAny().orElseThrow();
    List<Pod> lost = set.without(List.of(survivor));
    lost.forEach(Pod::wipe);
    lost.forEach(Pod::start);
    set.runUntil(
        "advice",
        () -> lost.get(0).process.waitsFor.contains("--force-new-cluster-from=" + survivor));

    survivor.toldToForce = true;
    survivor.restart();

    assertThat(survivor.process.life.report().getCommit()).isZero();
    set.runUntil("the forced cluster", set::isWhole);
  }

  @Test
  void nobodyIsToldToBeginAnewWhileTheSurvivorMayOnlyBeRestarting() {
    var set = new PodSet(time, 3, 3);
    set.pods.forEach(Pod::start);
    set.runUntil("the cluster", set::isWhole);
    List<Pod> lost = set.pods.subList(1, 3);
    lost.forEach(Pod::wipe);
    lost.forEach(Pod::start);
    set.runUntil("advice", () -> lost.get(0).process.waitsFor.contains("--force"));

    set.pods.get(0).crash();

    time.run(30 * PodSet.ELECTION);
    assertThat(lost.get(0).process.waitsFor).contains("Looking for a member");
    time.run(30 * PodSet.ELECTION);
    assertThat(lost.get(0).process.waitsFor).contains("To begin anew");
  }

  @Test
  void aMemberWithNoDataYetIsNotOfferedAsTheSurvivor() {
    var set = new PodSet(time, 1, 2);
    Pod founder = set.pods.get(0);
    Pod joiner = set.pods.get(1);
    set.pods.forEach(Pod::start);
    set.runUntil("the join", () -> joiner.volume.clusterId != 0);
    joiner.crash();
    founder.wipe();
    time.run(PodSet.ELECTION);

    set.pods.forEach(Pod::start);

    set.runUntil("advice", () -> founder.process.waitsFor.contains("Waiting for a"));
    assertThat(founder.process.waitsFor).contains("To begin anew").doesNotContain("--force");
  }
}
