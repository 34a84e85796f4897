package dev.witan.interop;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.StandardCopyOption.ATOMIC_MOVE;
import static java.util.stream.Collectors.toMap;

import com.google.common.collect.Maps;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Base64;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** A pod's volumes, as folders under {@code directory}. A claim's folder outlives the pod. */
record Volumes(KubeApi api, Tree pod, Path directory) {
  /** Fills or refreshes every volume, with a new token, and returns the folders by name. */
  Map<String, Path> project() {
    var folders = new HashMap<String, Path>();
    try {
      for (Tree volume : pod.list("spec.volumes"))
        folders.put(volume.text("name"), project(volume));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return folders;
  }

  /** The entries of a ConfigMap or a Secret, which must exist unless the reference is optional. */
  static Map<String, String> entries(KubeApi api, String resource, String name, Tree reference) {
    Optional<Tree> source = api.find(resource + "/" + name);
    if (source.isEmpty() && reference.is("optional")) return Map.of();
    Map<String, String> data =
        source
            .orElseThrow(() -> new IllegalStateException(resource + "/" + name + " is missing"))
            .texts("data");
    return resource.equals("secrets")
        ? Maps.transformValues(data, value -> new String(Base64.getDecoder().decode(value), UTF_8))
        : data;
  }

  /** A reader sees the old text or the new, and never a part. */
  static void replace(Path file, String text) {
    try {
      Path next = file.resolveSibling(".." + file.getFileName());
      Files.move(Files.writeString(next, text), file, ATOMIC_MOVE);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private Path project(Tree volume) throws IOException {
    if (volume.has("persistentVolumeClaim")) {
      String claim = "persistentvolumeclaims/" + volume.text("persistentVolumeClaim.claimName");
      Path folder = directory.resolve("claim-" + api.find(claim).orElseThrow().uid());
      // A new ext4 volume is not empty.
      Files.createDirectories(folder.resolve("lost+found"));
      return folder;
    }
    Path folder = Files.createDirectories(directory.resolve(pod.uid() + "-" + volume.text("name")));
    for (Tree source : volume.has("projected") ? volume.list("projected.sources") : List.of(volume))
      files(source).forEach((name, text) -> replace(folder.resolve(name), text));
    return folder;
  }

  private Map<String, String> files(Tree source) {
    if (source.has("emptyDir")) return Map.of();
    if (source.has("configMap")) return chosen("configmaps", source.at("configMap"));
    if (source.has("secret")) return chosen("secrets", source.at("secret"));
    if (source.has("serviceAccountToken"))
      return Map.of(source.text("serviceAccountToken.path"), newToken());
    if (source.has("downwardAPI"))
      return source.list("downwardAPI.items").stream()
          .collect(toMap(item -> item.text("path"), i -> pod.text(i.text("fieldRef.fieldPath"))));
    throw new AssertionError("The stand-in knows no such volume: " + source);
  }

  private Map<String, String> chosen(String resource, Tree source) {
    String name = source.text(source.has("secretName") ? "secretName" : "name");
    Map<String, String> all = entries(api, resource, name, source);
    if (!source.has("items")) return all;
    return source.list("items").stream()
        .collect(toMap(item -> item.text("path"), item -> all.get(item.text("key"))));
  }

  private String newToken() {
    var holder = Map.of("apiVersion", "v1", "kind", "Pod", "name", pod.name(), "uid", pod.uid());
    return api.create(
            "serviceaccounts/" + pod.text("spec.serviceAccountName") + "/token",
            Map.of("spec", Map.of("boundObjectRef", holder)))
        .text("status.token");
  }
}
