package dev.witan.bootstrap.rules;

import static org.assertj.core.api.Assertions.assertThat;

import dev.witan.support.Timeline;
import java.util.List;
import org.junit.jupiter.api.Test;

/**
 * Pods with a backup in their volumes. These pods send no snapshots, so no blank one catches up.
 */
class RestoredFoundingTest {
  private final Timeline time = new Timeline(1, line -> {});
  private final PodSet set = new PodSet(time, 3, 4);
  private final Pod first = set.pods.get(0);

  @Test
  void theRestoredFoundersFoundAloneOnceAllArePresentAndTheOthersJoin() {
    first.restore(7);
    set.pods.subList(0, 2).forEach(Pod::start);
    time.run(30L * PodSet.ELECTION);
    assertThat(first.process.waitsFor).contains("Waiting for witan-2");

    set.pods.forEach(Pod::start);
    set.runUntil("a cluster", () -> first.cluster() != 0);
    assertThat(first.process.life.settled().getMembersList())
        .extracting(peer -> peer.getProfile().getName())
        .containsExactly("witan-0");
    set.runUntil(
        "the joins", () -> set.pods.stream().allMatch(pod -> pod.cluster() == first.cluster()));
  }

  @Test
  void aBackupInThePodWithTheFirstOrdinalFoundsWhereverOrdinalsBegin() {
    var fromFive = new PodSet(time, 5, 3, 3);
    Pod restored = fromFive.pods.get(0);
    restored.restore(7);
    fromFive.pods.forEach(Pod::start);
    fromFive.runUntil("a cluster", () -> restored.cluster() != 0);
    assertThat(restored.process.life.settled().getMembersList())
        .extracting(peer -> peer.getProfile().getName())
        .containsExactly("witan-5");
  }

  @Test
  void differentBackupsFoundNothing() {
    first.restore(7);
    set.pods.get(2).restore(8);
    assertNothingIsFounded("witan-0, witan-2 were restored from different backups");
  }

  @Test
  void aBackupOutsideTheFoundersIsNotPassedOver() {
    set.pods.get(3).restore(7);
    assertNothingIsFounded("witan-3 holds a restored backup, and is no founder");
  }

  @Test
  void aRestoredPodNeitherJoinsNorReplacesALivingCluster() {
    set.pods.forEach(Pod::start);
    set.runUntil("a cluster", set::isWhole);
    first.restore(7);
    first.start();
    time.run(60L * PodSet.ELECTION);

    assertThat(first.volume.memberId).isZero();
    assertThat(first.process.waitsFor).contains("Not founding a cluster from the restored backup");
  }

  @Test
  void aRestoredFounderThatMissedTheFoundingEntryJoinsItsOwnCluster() {
    Pod witness = foundWithoutOne();
    witness.start();
    set.runUntil("the founding entry", () -> witness.volume.recover().isFounded());
    assertThat(set.checker.clusters).containsExactly(witness.cluster());
  }

  @Test
  void itDoesNotFoundAgainFromTheBackupWhenTheOthersHaveServedAndLostTheirVolumes() {
    Pod witness = foundWithoutOne();
    set.without(List.of(witness)).forEach(Pod::wipe);
    set.pods.forEach(Pod::start);
    time.run(60L * PodSet.ELECTION);

    assertThat(set.checker.clusters).hasSize(1);
    assertThat(witness.process.waitsFor).contains(witness + " voted to found");
  }

  private Pod foundWithoutOne() {
    set.founders.forEach(pod -> pod.restore(7));
    set.founders.forEach(Pod::start);
    set.runUntil("the election", () -> !set.checker.clusters.isEmpty());
    Pod witness = set.founders.stream().filter(pod -> pod.cluster() == 0).findFirst().orElseThrow();
    witness.crash();
    set.runUntil(
        "a commit",
        () ->
            set.founders.stream()
                .filter(Pod::isUp)
                .allMatch(pod -> pod.process.life.report().getCommit() > 1));
    return witness;
  }

  private void assertNothingIsFounded(String reason) {
    set.pods.forEach(Pod::start);
    time.run(60L * PodSet.ELECTION);
    assertThat(set.checker.clusters).isEmpty();
    assertThat(set.pods).allMatch(pod -> pod.process.waitsFor.contains(reason));
  }
}
