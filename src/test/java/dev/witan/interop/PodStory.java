package dev.witan.interop;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeFalse;

import com.google.common.collect.Maps;
import com.google.common.collect.Sets;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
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
 * The life of one StatefulSet, under steady writes. {@link PlainPodsIT} tells all of it, and the
 * others the steps that differ for them. Every step ends with three sound members, so the first and
 * any others can be run alone. The logs are kept in target/rig.
 */
@Tag("interop")
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
abstract class PodStory {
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

  /** The lowest that the API server accepts. */
  String tlsVersion() {
    return "VersionTLS12";
  }

  int firstOrdinal() {
    return 0;
  }

  @BeforeAll
  void install(@TempDir Path directory) throws Exception {
    Image image = image(directory);
    rig = new Rig(directory);
    rig.start(tlsVersion());
    client = prepare();
    rig.apply(kustomization());
    if (firstOrdinal() != 0) rig.startOrdinalsAt(firstOrdinal());
    rig.run(image, rig.names(3));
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
  @Order(2)
  void theAccountHasTwoRightsAndNoMore() {
    Accounts.assertLeastPrivilege(rig.api(), Accounts.tokenOf(rig.pod(rig.name(0))));
  }

  void startAllPods() {
    rig.kubelet().release(rig.names(3));
    settleWithThreeNewMembers();
  }

  void settleWithThreeNewMembers() {
    audit.settlesAt(3, rig.names(3).toArray(String[]::new));
  }

  /** The leader is among those that leave, and comes back to its old volume. */
  void scaleToOneAndBack() {
    Path volume = rig.pod(rig.name(2)).container().volumes().get("data");
    lead(rig.name(2));
    rig.scale(1);
    audit.settlesAt(1);

    rig.scale(3);
    audit.settlesAt(3, rig.name(1), rig.name(2));
    assertThat(rig.pod(rig.name(2)).container().volumes()).containsEntry("data", volume);
    assertThat(volume.resolve("data/aside")).isNotEmptyDirectory();
  }

  void changeEveryAddressAtOnce() {
    List<String> before = addresses();
    rig.loseNodes(rig.names(3));
    audit.settlesAt(3);
    assertThat(addresses()).doesNotContainAnyElementsOf(before);
  }

  /** With the commands of docs/kubernetes.md. The second pod survives, and the setting stays. */
  void loseTwoVolumesAndRecover() {
    List<String> lost = List.of(rig.name(0), rig.name(2));
    traffic.withoutWrites(
        () -> {
          // The recovery keeps only what the survivor has.
          audit.holdsEveryWrite(rig.pod(rig.name(1)));
          wipe(rig.name(0), rig.name(2));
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
        "--from-literal=WITAN_FORCE_NEW_CLUSTER_FROM=" + rig.name(1));
    rig.delete(List.of(rig.name(1)));
    audit.settlesAt(3, rig.name(0), rig.name(2));
  }

  /** With the commands of docs/backup.md. */
  void backUpUnderLoadAndRestore(String backups) throws IOException {
    rig.apply(backups);
    Set<String> before = traffic.acknowledged();
    rig.kubectl("create", "job", "witan-backup-now", "--from=cronjob/witan-backup");
    rig.kubelet().runJob("witan-backup-now").orFail();
    audit.writesGoOn();
    Map<String, Long> written = client.revisions(rig.pod(rig.name(0)), Traffic.FOLDER);

    rig.scale(0);
    audit.eventually("every pod is gone").until(() -> rig.pods().isEmpty());
    String claim = "data-" + rig.name(0);
    rig.kubectl("delete", "pvc", claim);
    String blank = Files.readString(Path.of("k8s/restore/claim.yaml"));
    rig.submit("create", blank.replace("data-witan-0", claim));
    String job = rig.kubectl("kustomize", Path.of("k8s/restore").toAbsolutePath().toString());
    rig.submit("apply", job.replace("data-witan-0", claim));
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
        "metadata.name!=" + claim);
    traffic.keepOnly(saved);
    audit.expectNewCluster();
    rig.scale(3);

    settleWithThreeNewMembers();
    for (Pod pod : rig.pods())
      assertThat(client.revisions(pod, Traffic.FOLDER))
          .containsAllEntriesOf(Maps.filterKeys(written, saved::contains))
          .doesNotContainKeys(lost.toArray(String[]::new));
  }

  void wipe(String... names) {
    for (String name : names) rig.kubectl("delete", "pvc", "data-" + name, "--wait=false");
    rig.loseNodes(List.of(names));
  }

  void lead(String name) {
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
