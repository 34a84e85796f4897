package dev.witan.testkit;

import dev.witan.api.ClientSettings;
import dev.witan.api.Machine;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.UnaryOperator;

/** What a builder has been told. A cluster copies what it keeps, since the builder may go on. */
final class ClusterPlan {
  final Map<String, Object> settings = new HashMap<>();
  int size = 3;
  List<Machine> machines = List.of();
  boolean realNetwork;
  boolean discovery;

  Optional<CertificateKind> clientTls = Optional.empty();
  Optional<CertificateKind> peerTls = Optional.empty();
  Security.Auth auth = Security.Auth.OFF;
  UnaryOperator<ClientSettings> limits = UnaryOperator.identity();
  Duration patience = Duration.ofSeconds(40);
  Path parent = Path.of(System.getProperty("java.io.tmpdir"));

  boolean needsSockets() {
    // The settings named peer- are all of TLS, which only sockets have.
    return realNetwork || settings.keySet().stream().anyMatch(name -> name.startsWith("peer-"));
  }
}
