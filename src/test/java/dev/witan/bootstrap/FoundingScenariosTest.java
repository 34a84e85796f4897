package dev.witan.bootstrap;

import static org.assertj.core.api.Assertions.assertThat;

import dev.witan.support.Timeline;
import java.util.List;
import org.junit.jupiter.api.Test;

/** Sequences that the storms found. */
class FoundingScenariosTest {
  private final Timeline time = new Timeline(1, line -> {});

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
