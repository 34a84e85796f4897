package dev.witan.interop;

import static com.google.common.base.Preconditions.checkState;
import static java.util.stream.Collectors.toMap;

import com.google.gson.JsonObject;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** Stands in for the controller of one StatefulSet with the parallel policy, and the scheduler. */
record StatefulSetController(KubeApi api, String name, Events events) {
  private static final String REVISION = "controller-revision-hash";
  private static final String CLAIMS = "persistentvolumeclaims";

  static int ordinal(String pod) {
    return Integer.parseInt(pod.substring(pod.lastIndexOf('-') + 1));
  }

  void reconcile() {
    Tree set = api.find("statefulsets/" + name).orElseThrow();
    checkState(set.text("spec.podManagementPolicy").equals("Parallel"), "Only Parallel is known");
    int start = set.number("spec.ordinals.start");
    int end = start + set.number("spec.replicas");
    Map<Integer, Tree> pods =
        api.list("pods").stream().collect(toMap(pod -> ordinal(pod.name()), pod -> pod));

    releaseClaims(pods.keySet());
    for (int i = start; i < end; i++) if (!pods.containsKey(i)) create(set, i);
    pods.forEach(
        (ordinal, pod) -> {
          if (ordinal < start || ordinal >= end) delete(pod, "is outside the ordinals");
        });
    if (!set.text("spec.updateStrategy.type").equals("RollingUpdate")) return;
    for (int i = end - 1; i >= start && pods.containsKey(i); i--) {
      Tree pod = pods.get(i);
      if (!revision(set).equals(pod.texts("metadata.labels").get(REVISION))) {
        delete(pod, "is out of date");
        return;
      }
      if (!isAvailable(pod, set.number("spec.minReadySeconds"))) return;
    }
  }

  private void create(Tree set, int ordinal) {
    String pod = name + "-" + ordinal;
    JsonObject spec = set.at("spec.template.spec").json().deepCopy().getAsJsonObject();
    spec.addProperty("hostname", pod);
    spec.addProperty("subdomain", set.text("spec.serviceName"));
    // The API server grants a grace period only to a pod that has a node.
    spec.addProperty("nodeName", "node-" + ordinal);
    if (!spec.has("volumes")) spec.add("volumes", Tree.of(List.of()).json());
    for (Tree template : set.list("spec.volumeClaimTemplates")) {
      String claim = template.name() + "-" + pod;
      if (!provide(claim, template, set.texts("spec.selector.matchLabels"))) return;
      var volume =
          Map.of("name", template.name(), "persistentVolumeClaim", Map.of("claimName", claim));
      spec.getAsJsonArray("volumes").add(Tree.of(volume).json());
    }
    Map<String, String> labels = set.texts("spec.template.metadata.labels");
    labels.put(REVISION, revision(set));
    labels.put("statefulset.kubernetes.io/pod-name", pod);
    labels.put("apps.kubernetes.io/pod-index", String.valueOf(ordinal));
    var owner =
        Map.of("apiVersion", "apps/v1", "kind", "StatefulSet", "name", name, "uid", set.uid());
    var metadata = Map.of("name", pod, "labels", labels, "ownerReferences", List.of(owner));
    api.create("pods?fieldValidation=Strict", Map.of("metadata", metadata, "spec", spec));
    events.note(pod + " is created");
  }

  /** A deleted claim is protected until no pod uses it. */
  private void releaseClaims(Set<Integer> used) {
    var release = Map.of("metadata", Map.of("finalizers", List.of()));
    for (Tree claim : api.list(CLAIMS)) {
      if (claim.isDeleted() && !used.contains(ordinal(claim.name())))
        api.call("PATCH", CLAIMS + "/" + claim.name(), release).orFail();
    }
  }

  /** False while a deleted claim is in the way. */
  private boolean provide(String claim, Tree template, Map<String, String> labels) {
    Optional<Tree> present = api.find(CLAIMS + "/" + claim);
    if (present.isPresent()) return !present.get().isDeleted();
    api.create(
        CLAIMS,
        Map.of(
            "metadata",
            Map.of("name", claim, "labels", labels),
            "spec",
            template.at("spec").json()));
    events.note(claim + " is a blank volume");
    return true;
  }

  private void delete(Tree pod, String why) {
    if (pod.isDeleted()) return;
    api.delete("pods", pod, pod.number("spec.terminationGracePeriodSeconds")).orFail();
    events.note(pod.name() + " " + why);
  }

  private static String revision(Tree set) {
    return Integer.toHexString(set.at("spec.template").toString().hashCode());
  }

  private static boolean isAvailable(Tree pod, int minReadySeconds) {
    return !pod.isDeleted()
        && pod.list("status.conditions").stream()
            .filter(c -> c.text("type").equals("Ready") && c.text("status").equals("True"))
            .map(ready -> Instant.parse(ready.text("lastTransitionTime")))
            .anyMatch(since -> since.plusSeconds(minReadySeconds).isBefore(Instant.now()));
  }
}
