package dev.witan.interop;

import static dev.witan.interop.Audit.names;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeFalse;

import com.google.common.collect.Maps;
import com.google.common.collect.Sets;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.TestMethodOrder;
import org.junit.jupiter.api.extension.AfterTestExecutionCallback;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

/**
 * The life of one StatefulSet, under steady writes. Every step ends with three sound members, so
 * the cold start and any other steps can be run alone. The logs are kept in target/rig.
 */
@Tag("interop")
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
abstract class PodStory {
  /** Longer than the ten election timeouts after which a survivor forces a cluster. */
  private static final Duration A_WHILE = Duration.ofSeconds(15);

  @RegisterExtension final AfterTestExecutionCallback logs = this::report;

  Rig rig;
  PodClient client;
  Audit audit;
  Traffic traffic;
  private boolean broken;

  abstract String kustomization();

  abstract Image image(Path directory) throws IOException;

  /** Makes what the manifests need, and a client that suits them. */
  PodClient prepare() {
    return PodClient.plain();
  }

  void onceFounded() {}

  @BeforeAll
  void install(@TempDir Path directory) throws Exception {
    Image image = image(directory);
    rig = new Rig(directory);
    rig.start();
    client = prepare();
    rig.apply(kustomization());
    rig.run(image, names(3));
    traffic = new Traffic(rig, client);
    audit = new Audit(rig, client, traffic);
  }

  @BeforeEach
  void goOnOnlyFromASoundCluster() {
    assumeFalse(broken, "An earlier step failed");
  }

  @AfterAll
  void uninstall() throws IOException {
    if (traffic != null) traffic.close();
    if (rig != null) rig.close();
  }

  @Test
  @Order(1)
  void aColdStartInAnyOrderWaitsForEveryFounder() {
    long seed = Long.getLong("rig.seed", getClass().getName().hashCode());
    var order = new ArrayList<>(names(3));
    Collections.shuffle(order, new Random(seed));
    rig.events().note("-Drig.seed=" + seed + " starts " + order);

    for (String name : order.subList(0, 2)) startAndAwaitLife(name);
    audit
        .eventually("two founders of three found nothing")
        .during(A_WHILE)
        .until(() -> rig.pods().stream().noneMatch(Pod::isReady) && traffic.clusters().isEmpty());
    for (Pod pod : rig.pods()) assertThat(pod.log()).as("whom it waits for").contains(order.get(2));

    rig.kubelet().release(order);
    audit.settlesAt(3, "witan-0", "witan-1", "witan-2");
    onceFounded();
  }

  @Test
  @Order(2)
  void theAccountHasTwoRightsAndNoMore() {
    Accounts.assertLeastPrivilege(rig.api(), Accounts.tokenOf(rig.pod("witan-0")));
  }

  @Test
  @Order(3)
  void scalingToFiveThreeOneAndThreeChangesTheMembers() {
    rig.scale(5);
    audit.settlesAt(5, "witan-3", "witan-4");
    rig.scale(3);
    audit.settlesAt(3);

    Path volume = rig.pod("witan-2").container().volumes().get("data");
    lead("witan-2");
    rig.scale(1);
    audit.settlesAt(1);

    rig.scale(3);
    audit.settlesAt(3, "witan-1", "witan-2");
    assertThat(rig.pod("witan-2").container().volumes()).containsEntry("data", volume);
    assertThat(volume.resolve("data/aside")).isNotEmptyDirectory();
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
    List<String> before = addresses();
    rig.loseNodes(names(3));
    audit.settlesAt(3);
    assertThat(addresses()).doesNotContainAnyElementsOf(before);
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
                    .containsAll(names(3)));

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
    List<String> lost = List.of("witan-0", "witan-2");
    traffic.withoutWrites(
        () -> {
          // The recovery keeps only what the survivor has.
          audit.holdsEveryWrite(rig.pod("witan-1"));
          wipe("witan-0", "witan-2");
        });
    audit
        .eventually("the blank pods name the recovery")
        .until(() -> lost.stream().map(rig::pod).allMatch(PodStory::namesTheRecovery));
    assertThat(lost.stream().map(rig::pod)).allMatch(Pod::isLive).noneMatch(Pod::isReady);

    audit.expectNewCluster();
    rig.kubectl(
        "create",
        "configmap",
        "witan-recovery",
        "--from-literal=WITAN_FORCE_NEW_CLUSTER_FROM=witan-1");
    rig.delete(List.of("witan-1"));
    audit.settlesAt(3, "witan-0", "witan-2");

    // With the setting still there, the survivor is once more alone and without a leader.
    rig.kubelet().hold(names(3));
    rig.delete(names(3));
    startAndAwaitLife("witan-1");
    Pod survivor = rig.pod("witan-1");
    audit.eventually("the survivor waits").during(A_WHILE).until(() -> !survivor.isReady());
    rig.kubelet().release(names(3));
    audit.settlesAt(3);
  }

  /** With the commands of docs/backup.md. */
  void backUpUnderLoadAndRestore(String backups) {
    rig.apply(backups);
    Set<String> before = traffic.acknowledged();
    rig.kubectl("create", "job", "witan-backup-now", "--from=cronjob/witan-backup");
    rig.kubelet().runJob("witan-backup-now").orFail();
    audit.writesGoOn();
    Map<String, Long> written = client.revisions(rig.pod("witan-0"), Traffic.FOLDER);

    rig.scale(0);
    audit.eventually("every pod is gone").until(() -> rig.pods().isEmpty());
    rig.kubectl("delete", "pvc", "data-witan-0");
    rig.kubectl("create", "-f", Path.of("k8s/restore/claim.yaml").toAbsolutePath().toString());
    rig.apply("k8s/restore");
    Matcher revision =
        Pattern.compile("Revision +(\\d+)").matcher(rig.kubelet().runJob("witan-restore").orFail());
    assertThat(revision.find()).isTrue();
    Set<String> saved =
        Maps.filterValues(written, at -> at <= Long.parseLong(revision.group(1))).keySet();
    Set<String> lost = Sets.difference(written.keySet(), saved);
    assertThat(saved).containsAll(before);
    assertThat(lost).isNotEmpty();
    rig.kubectl(
        "delete",
        "pvc",
        "-l",
        "app.kubernetes.io/name=witan",
        "--field-selector",
        "metadata.name!=data-witan-0");
    traffic.keepOnly(saved);
    audit.expectNewCluster();
    rig.scale(3);

    audit.settlesAt(3, "witan-0", "witan-1", "witan-2");
    for (Pod pod : rig.pods())
      assertThat(client.revisions(pod, Traffic.FOLDER))
          .containsAllEntriesOf(Maps.filterKeys(written, saved::contains))
          .doesNotContainKeys(lost.toArray(String[]::new));
  }

  private void startAndAwaitLife(String name) {
    rig.kubelet().release(List.of(name));
    audit.eventually(name + " is live").until(() -> rig.pod(name).isLive());
  }

  private void wipe(String... names) {
    for (String name : names) rig.kubectl("delete", "pvc", "data-" + name, "--wait=false");
    rig.loseNodes(List.of(names));
  }

  private void lead(String name) {
    String id = audit.idOf(name);
    audit
        .eventually(name + " leads")
        .until(
            () -> {
              Pod pod = rig.pod(name);
              if (client.leader(pod).equals(id)) return true;
              client.call(pod, "maintenance/transfer-leadership", Map.of("targetID", id)).orFail();
              return false;
            });
  }

  private List<String> addresses() {
    return rig.pods().stream().map(pod -> pod.container().address()).toList();
  }

  private static boolean namesTheRecovery(Pod pod) {
    return Stream.of("force-new-cluster-from", "FORCE_NEW_CLUSTER_FROM")
        .anyMatch(pod.log()::contains);
  }

  private void report(ExtensionContext step) throws IOException {
    broken |= step.getExecutionException().isPresent();
    rig.events()
        .note(
            "%s has ended. Writes so far: %d. Longest gap: %d ms"
                .formatted(
                    step.getDisplayName(),
                    traffic.acknowledged().size(),
                    traffic.longestGap().toMillis()));
    String text = rig.logs();
    Path folder = Files.createDirectories(Path.of("target", "rig"));
    Files.writeString(folder.resolve(getClass().getSimpleName() + ".log"), text);
    step.getExecutionException().ifPresent(e -> e.addSuppressed(new AssertionError(text)));
  }
}
