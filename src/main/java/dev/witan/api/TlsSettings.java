package dev.witan.api;

import com.typesafe.config.Config;
import java.nio.file.Path;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;

/**
 * The TLS settings of the client ports or of the peer ports. They are checked together at start.
 */
public final class TlsSettings {
  private final Optional<Path> certFile;
  private final Optional<Path> keyFile;
  private final Optional<Path> clientCertFile;
  private final Optional<Path> clientKeyFile;
  private final Optional<Path> trustedCaFile;
  private final boolean clientCertAuth;
  private final boolean autoTls;
  private final Optional<Path> crlFile;
  private final Set<String> allowedCommonNames;
  private final Set<String> allowedHostnames;

  TlsSettings(Config config, boolean peers) {
    Function<String, Setting> own = name -> new Setting(config, peers ? "peer-" + name : name);
    certFile = own.apply("cert-file").path();
    keyFile = own.apply("key-file").path();
    clientCertFile = peers ? own.apply("client-cert-file").path() : Optional.empty();
    clientKeyFile = peers ? own.apply("client-key-file").path() : Optional.empty();
    trustedCaFile = own.apply("trusted-ca-file").path();
    clientCertAuth = own.apply("client-cert-auth").isOn();
    autoTls = own.apply("auto-tls").isOn();
    String party = peers ? "peer-" : "client-";
    crlFile = new Setting(config, party + "crl-file").path();
    allowedCommonNames = Set.copyOf(new Setting(config, party + "cert-allowed-cn").items());
    allowedHostnames = Set.copyOf(new Setting(config, party + "cert-allowed-hostname").items());
  }

  public Optional<Path> certFile() {
    return certFile;
  }

  public Optional<Path> keyFile() {
    return keyFile;
  }

  /** Empty if {@link #certFile} is also shown to the peers that this member connects to. */
  public Optional<Path> clientCertFile() {
    return clientCertFile;
  }

  public Optional<Path> clientKeyFile() {
    return clientKeyFile;
  }

  public Optional<Path> trustedCaFile() {
    return trustedCaFile;
  }

  public boolean clientCertAuth() {
    return clientCertAuth;
  }

  public boolean autoTls() {
    return autoTls;
  }

  /** Whether there is a certificate to show, from a file or made up. */
  public boolean hasCertificate() {
    return certFile.isPresent() || autoTls;
  }

  /** Empty if any is allowed. */
  public Set<String> allowedCommonNames() {
    return allowedCommonNames;
  }

  /** The hosts for one of which a certificate must be valid. Empty if any is allowed. */
  public Set<String> allowedHostnames() {
    return allowedHostnames;
  }

  /** The file that lists the revoked certificates. */
  public Optional<Path> crlFile() {
    return crlFile;
  }
}
