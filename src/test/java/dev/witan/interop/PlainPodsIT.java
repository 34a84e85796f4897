package dev.witan.interop;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;

/** The manifests as they are. */
class PlainPodsIT extends PodStory {
  @Override
  String kustomization() {
    return "k8s";
  }

  @Override
  Image image(Path directory) {
    return Image.server();
  }

  @Test
  @Order(12)
  void aBackupTakenUnderLoadIsRestoredIntoTheStatefulSet() {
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
}
