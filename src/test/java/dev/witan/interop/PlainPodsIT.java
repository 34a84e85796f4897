package dev.witan.interop;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;

/** The whole story, with the manifests as they are. */
class PlainPodsIT extends PodStory {
  /** Longer than the ten election timeouts after which a survivor forces a cluster. */
  private static final Duration A_WHILE = Duration.ofSeconds(15);

  @Override
  String kustomization() {
    return "k8s";
  }

  @Override
  Image image(Path directory) {
    return Image.server();
  }

  @Test
  @Order(1)
  void aColdStartInAnyOrderWaitsForEveryFounder() {
    long seed = Long.getLong("rig.seed", getClass().getName().hashCode());
    var order = new ArrayList<>(rig.names(3));
    Collections.shuffle(order, new Random(seed));
    rig.events().note("-Drig.seed=" + seed + " starts " + order);

    for (String name : order.subList(0, 2)) startAndAwaitLife(name);
    audit
        .eventually("two founders of three found nothing")
        .during(A_WHILE)
        .until(() -> rig.pods().stream().noneMatch(Pod::isReady) && traffic.clusters().isEmpty());
    for (Pod pod : rig.pods()) assertThat(pod.log()).as("whom it waits for").contains(order.get(2));

    startAllPods();
  }

  @Test
  @Order(3)
  void scalingToFiveThreeOneAndThreeChangesTheMembers() {
    rig.scale(5);
    audit.settlesAt(5, "witan-3", "witan-4");
    rig.scale(3);
    audit.settlesAt(3);

    scaleToOneAndBack();
  }

  @Test
  @Order(4)
  void scalingToZeroAndBackKeepsTheMembers() {
    rig.scale(0);
    audit.eventually("every pod is gone").until(() -> rig.pods().isEmpty());
    rig.scale(3);
    audit.settlesAt(3);
  }

  @Test
  @Order(5)
  void aRollingRestartRemovesNobody() {
    List<Pod> old = rig.pods();
    rig.kubectl("rollout", "restart", "statefulset", Rig.SET);
    audit.eventually("every pod is replaced").until(() -> old.stream().allMatch(Pod::hasEnded));
    audit.settlesAt(3);
  }

  @Test
  @Order(6)
  void membersResumeWhenAllAddressesChangeAtOnce() {
    changeEveryAddressAtOnce();
  }

  @Test
  @Order(7)
  void aPodWithAWipedVolumeReplacesItsOldSelf() {
    lead("witan-0");
    wipe("witan-0");
    audit.settlesAt(3, "witan-0");
  }

  @Test
  @Order(8)
  void aScaleDownOutlivesALeaderKilledWithoutWarning() {
    rig.scale(5);
    audit.settlesAt(5, "witan-3", "witan-4");
    lead("witan-3");
    Pod victim = rig.pod("witan-3");
    rig.scale(3);
    victim.crashForGood();
    audit.settlesAt(3);
  }

  @Test
  @Order(9)
  void podsWithDataRestartAndServeWhileTheApiServerIsDown() {
    rig.server().close();
    List<Pod> victims = rig.pods().subList(0, 2);
    victims.forEach(Pod::kill);
    audit.settlesAt(3);
    assertThat(victims).allMatch(pod -> pod.starts() == 2);

    rig.server().restart();
    audit.settlesAt(3);
  }

  @Test
  @Order(10)
  void scalingWorksWithARotatedToken() throws IOException {
    List<String> old = rig.pods().stream().map(Accounts::tokenOf).toList();
    // A token names its account's uid, so a new account voids them all.
    rig.kubectl("delete", "serviceaccount", Rig.SET);
    rig.kubectl("create", "serviceaccount", Rig.SET);
    rig.kubelet().refreshVolumes();
    audit
        .eventually("the old tokens are refused")
        .until(() -> old.stream().allMatch(token -> Accounts.isRefused(rig.api(), token)));

    int before = rig.callsOfPods().size();
    audit
        .eventually("every pod's discovery uses its new token")
        .until(
            () ->
                Accounts.readersOf("pods", rig.callsOfPods().stream().skip(before))
                    .containsAll(rig.names(3)));

    rig.scale(4);
    audit.settlesAt(4, "witan-3");
    // The leader, which reads the StatefulSet, has run since before the rotation.
    lead("witan-0");
    rig.scale(3);
    audit.settlesAt(3);
  }

  @Test
  @Order(11)
  void twoLostVolumesOfThreeAreRecoveredWithOneSettingOnce() {
    loseTwoVolumesAndRecover();

    // With the setting still there, the survivor is once more alone and without a leader.
    rig.kubelet().hold(rig.names(3));
    rig.delete(rig.names(3));
    startAndAwaitLife("witan-1");
    Pod survivor = rig.pod("witan-1");
    audit.eventually("the survivor waits").during(A_WHILE).until(() -> !survivor.isReady());
    rig.kubelet().release(rig.names(3));
    audit.settlesAt(3);
  }

  @Test
  @Order(12)
  void aBackupTakenUnderLoadIsRestoredIntoTheStatefulSet() throws IOException {
    backUpUnderLoadAndRestore("k8s/backup");
  }

  @Test
  void thePodThatReachesTheBackupsIsAdmitted() {
    // The controller manager would make it.
    rig.kubectl("create", "serviceaccount", "default");
    String folder = Path.of("k8s/backup-shell").toAbsolutePath().toString();
    assertThat(rig.kubectl("apply", "--dry-run=server", "--validate=strict", "-k", folder))
        .contains("pod/witan-backups");
  }

  @Test
  void theAuditNoticesALostWrite() {
    Pod pod = rig.pod("witan-0");
    String key = traffic.acknowledged().iterator().next();
    client.delete(pod, key).orFail();
    assertThatThrownBy(() -> audit.holdsEveryWrite(pod)).hasMessageContainingAll("lost", key);
    client.put(pod, key).orFail();
  }

  /** Otherwise it would prove nothing that the manifests' pods were admitted. */
  @Test
  void theNamespaceRefusesAPodThatIsNotRestricted() {
    var spec =
        Map.of(
            "serviceAccountName",
            Rig.SET,
            "containers",
            List.of(Map.of("name", "a", "image", "a")));
    var pod = Map.of("metadata", Map.of("name", "lax"), "spec", spec);
    assertThat(rig.api().call("POST", "pods?dryRun=All", pod).text())
        .contains("violates PodSecurity", "restricted");
  }

  private void startAndAwaitLife(String name) {
    rig.kubelet().release(List.of(name));
    audit.eventually(name + " is live").until(() -> rig.pod(name).isLive());
  }
}
