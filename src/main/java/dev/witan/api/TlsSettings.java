package dev.witan.api;

import com.typesafe.config.Config;
import java.nio.file.Path;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;

/**
 * The TLS settings of the client ports or of the peer ports. They are checked together at start.
 *
 * @param clientCertFile empty if {@code certFile} is also shown to the peers that are dialled
 * @param crlFile lists the revoked certificates
 * @param allowedCommonNames empty if any is allowed
 * @param allowedHostnames for one of which a certificate must be valid; empty if any is allowed
 */
public record TlsSettings(
    Optional<Path> certFile,
    Optional<Path> keyFile,
    Optional<Path> clientCertFile,
    Optional<Path> clientKeyFile,
    Optional<Path> trustedCaFile,
    boolean clientCertAuth,
    boolean autoTls,
    Optional<Path> crlFile,
    Set<String> allowedCommonNames,
    Set<String> allowedHostnames) {
  static TlsSettings of(Config config, boolean peers) {
    Function<String, Setting> own = name -> new Setting(config, peers ? "peer-" + name : name);
    String party = peers ? "peer-" : "client-";
    return new TlsSettings(
        own.apply("cert-file").path(),
        own.apply("key-file").path(),
        peers ? own.apply("client-cert-file").path() : Optional.empty(),
        peers ? own.apply("client-key-file").path() : Optional.empty(),
        own.apply("trusted-ca-file").path(),
        own.apply("client-cert-auth").isOn(),
        own.apply("auto-tls").isOn(),
        new Setting(config, party + "crl-file").path(),
        Set.copyOf(new Setting(config, party + "cert-allowed-cn").items()),
        Set.copyOf(new Setting(config, party + "cert-allowed-hostname").items()));
  }

  /** Whether there is a certificate to show, from a file or made up. */
  public boolean hasCertificate() {
    return certFile.isPresent() || autoTls;
  }
}
