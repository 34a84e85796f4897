package dev.witan.bootstrap.pekko;

import com.google.common.net.InetAddresses;
import com.google.common.net.UrlEscapers;
import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import dev.witan.api.DiscoverySettings.KubernetesApi;
import dev.witan.bootstrap.kubernetes.KubernetesClient;
import dev.witan.bootstrap.kubernetes.KubernetesException;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;

/**
 * Lists the contact points of the running pods, ready or not. Terminating pods count too: when a
 * StatefulSet's ordinals move they may be the only members, and the new pods must join them.
 */
public record PodLookup(KubernetesClient client, KubernetesApi api) {
  /** Blocks. */
  public List<ContactPoint> list(Duration timeout) throws KubernetesException {
    String selector = UrlEscapers.urlFormParameterEscaper().escape(api.selector());
    var request =
        new KubernetesClient.Request(
            "api/v1", "pods?labelSelector=" + selector, "list pods", timeout);
    return client
        .get(request, pods -> objects(pods, "items").flatMap(this::contacts).toList())
        .orElseThrow(() -> KubernetesException.notAnApiServer("HTTP 404"));
  }

  private Stream<ContactPoint> contacts(JsonObject pod) {
    JsonObject status = pod.getAsJsonObject("status");
    if (status == null || !has(status, "phase", "Running") || !status.has("podIP"))
      return Stream.empty();
    var address = InetAddresses.forString(status.get("podIP").getAsString());
    return objects(pod.getAsJsonObject("spec"), "containers")
        .flatMap(container -> objects(container, "ports"))
        .filter(port -> has(port, "name", api.portName()))
        .map(port -> ContactPoint.of(address, port.get("containerPort").getAsInt()));
  }

  private static boolean has(JsonObject object, String field, String value) {
    return object.has(field) && object.get(field).getAsString().equals(value);
  }

  /** Kubernetes leaves an empty list out, or writes null. */
  private static Stream<JsonObject> objects(JsonObject parent, String field) {
    JsonElement list = parent.get(field);
    return list == null || list.isJsonNull()
        ? Stream.empty()
        : list.getAsJsonArray().asList().stream().map(JsonElement::getAsJsonObject);
  }
}
