package dev.witan.bootstrap.kubernetes;

import com.google.common.net.UrlEscapers;
import com.google.gson.JsonObject;
import dev.witan.bootstrap.rules.Replicas;
import java.io.IOException;
import java.time.Duration;
import java.util.Optional;

/** Reads from the Kubernetes API which pods one StatefulSet is to have. */
public record StatefulSets(KubernetesClient client, String name) {
  private static final Duration TIMEOUT = Duration.ofSeconds(3);

  /**
   * Blocks. Empty if there is no such set, or it is being deleted.
   *
   * @throws IOException whose message is a sentence for the log
   */
  public Optional<Replicas> read() throws IOException {
    String resource = "statefulsets/" + UrlEscapers.urlPathSegmentEscaper().escape(name);
    var request = new KubernetesClient.Request("apis/apps/v1", resource, "get it", TIMEOUT);
    try {
      return client.get(request, this::parse).flatMap(replicas -> replicas);
    } catch (KubernetesException e) {
      throw new IOException("Cannot read StatefulSet %s: %s".formatted(name, e.getMessage()), e);
    }
  }

  private Optional<Replicas> parse(JsonObject set) {
    if (set.getAsJsonObject("metadata").has("deletionTimestamp")) return Optional.empty();
    JsonObject spec = set.getAsJsonObject("spec");
    JsonObject ordinals = spec.getAsJsonObject("ordinals");
    int start = ordinals != null && ordinals.has("start") ? ordinals.get("start").getAsInt() : 0;
    return Optional.of(new Replicas(name, start, spec.get("replicas").getAsInt()));
  }
}
