package dev.witan.bootstrap;

import com.google.common.base.Throwables;
import com.typesafe.config.ConfigFactory;
import dev.witan.api.DiscoverySettings.KubernetesApi;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.NoSuchElementException;
import java.util.concurrent.CompletionStage;
import javax.net.ssl.SSLException;
import org.apache.pekko.actor.ActorSystem;
import org.apache.pekko.discovery.Lookup;
import org.apache.pekko.discovery.ServiceDiscovery;
import org.apache.pekko.discovery.ServiceDiscovery.Resolved;
import org.apache.pekko.discovery.kubernetes.KubernetesApiServiceDiscovery;
import org.apache.pekko.discovery.kubernetes.Settings;
import org.jspecify.annotations.Nullable;

/**
 * Lists pods with the service account's current files. Pekko's discovery reads them once and has a
 * connection pool of its own, so it is made anew when they change, and only then.
 */
final class PodLookup {
  private final ActorSystem system;
  private final KubernetesApi api;
  private List<String> account = List.of();
  private @Nullable ServiceDiscovery discovery;

  PodLookup(ActorSystem system, KubernetesApi api) {
    this.system = system;
    this.api = api;
  }

  CompletionStage<Resolved> start(Duration timeout) throws IOException {
    Path token = api.accountDir().resolve("token");
    Path authority = api.accountDir().resolve("ca.crt");
    String namespace = read(api.accountDir().resolve("namespace")).strip();
    List<String> current = List.of(read(token), read(authority), namespace);
    if (discovery == null || !current.equals(account)) {
      var config =
          ConfigFactory.parseMap(
                  Map.of(
                      "api-token-path", token.toString(),
                      "api-ca-path", authority.toString(),
                      "pod-namespace", namespace))
              .withFallback(system.settings().config().getConfig("pekko.discovery.kubernetes-api"));
      discovery = new KubernetesApiServiceDiscovery(new Settings(config), system);
      account = current;
    }
    return discovery.lookup(Lookup.create(api.selector()).withPortName(api.portName()), timeout);
  }

  private static String read(Path file) throws IOException {
    try {
      return Files.readString(file);
    } catch (IOException e) {
      throw new Unreadable(file);
    }
  }

  static String remedy(Throwable failure) {
    List<Throwable> causes = Throwables.getCausalChain(failure);
    Throwable root = Throwables.getRootCause(failure);
    String message = String.valueOf(root.getMessage());
    if (root instanceof Unreadable)
      return "Mount the service account there, or set --kubernetes-account-dir.";
    if (root instanceof NoSuchElementException) return "Run this in a pod, or set both variables.";
    if (message.contains("Forbidden")) return "Let the service account list pods.";
    if (message.contains("401")) return "The API server refuses the token. Mount a current one.";
    if (message.contains("400")) return "Mend --discovery-selector.";
    if (causes.stream().anyMatch(SSLException.class::isInstance))
      return "Check that ca.crt in --kubernetes-account-dir vouches for the API server.";
    return "Check that the API server is up, and that this pod may reach it.";
  }

  private static final class Unreadable extends IOException {
    private static final long serialVersionUID = 1L;

    Unreadable(Path file) {
      super("cannot read " + file);
    }
  }
}
