package dev.witan.api;

import com.typesafe.config.Config;
import com.typesafe.config.ConfigValueFactory;
import dev.witan.net.OwnClasses;
import java.net.URI;
import java.nio.file.Path;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Optional;
import java.util.TreeSet;

/** How to reach a remote cluster. Immutable. */
public final class ClientSettings {
  private static final Config DEFAULTS = OwnClasses.REFERENCE.getConfig("witan-client");

  private final Config config;
  private final List<URI> endpoints;
  private final Duration timeout;
  private final int maxSendBytes;
  private final int maxReceiveBytes;

  private ClientSettings(Config config) {
    this.config = config;
    endpoints = Urls.list(setting("endpoints"));
    timeout = setting("timeout").positiveDuration(ChronoUnit.SECONDS);
    maxSendBytes = (int) setting("max-send-bytes").bytes(Integer.MAX_VALUE);
    maxReceiveBytes = (int) setting("max-receive-bytes").bytes(Integer.MAX_VALUE);
  }

  /**
   * Each endpoint is a member's client URL, such as {@code https://witan-0:2379} or {@code
   * unix:///run/witan.sock}.
   *
   * @throws InvalidSettingException if there is none, or one is not a URL
   */
  public static ClientSettings of(String... endpoints) {
    return new ClientSettings(
        DEFAULTS.withValue("endpoints", ConfigValueFactory.fromIterable(List.of(endpoints))));
  }

  /**
   * Reads a section shaped like {@code witan-client} in {@code reference.conf}, over those
   * defaults.
   *
   * @throws InvalidSettingException if a key is unknown or a value is unusable
   */
  public static ClientSettings of(Config section) {
    for (String key : section.root().keySet()) {
      if (!DEFAULTS.root().containsKey(key))
        throw new InvalidSettingException(
            key,
            "Unknown client setting %s. Use one of: %s."
                .formatted(key, String.join(", ", new TreeSet<>(DEFAULTS.root().keySet()))));
    }
    return new ClientSettings(section.withFallback(DEFAULTS));
  }

  public ClientSettings withCredentials(String user, String password) {
    return with("user", user).with("password", password);
  }

  /** The CAs that the members' certificates come from, in place of the JDK's. */
  public ClientSettings withTrustedCa(Path file) {
    return with("trusted-ca-file", file.toString());
  }

  public ClientSettings withCertificate(Path certificate, Path key) {
    return with("cert-file", certificate.toString()).with("key-file", key.toString());
  }

  /** How long a command may take, with all its tries. */
  public ClientSettings withTimeout(Duration limit) {
    return with("timeout", limit.toMillis() + "ms");
  }

  public ClientSettings withMessageLimits(int sendBytes, int receiveBytes) {
    return with("max-send-bytes", sendBytes).with("max-receive-bytes", receiveBytes);
  }

  public List<URI> endpoints() {
    return endpoints;
  }

  /** Empty if the client does not log in. */
  public Optional<String> user() {
    return Optional.of(setting("user").text()).filter(name -> !name.isEmpty());
  }

  public String password() {
    return config.getString("password");
  }

  public Optional<Path> trustedCaFile() {
    return setting("trusted-ca-file").path();
  }

  public Optional<Path> certFile() {
    return setting("cert-file").path();
  }

  public Optional<Path> keyFile() {
    return setting("key-file").path();
  }

  public Duration timeout() {
    return timeout;
  }

  public int maxSendBytes() {
    return maxSendBytes;
  }

  public int maxReceiveBytes() {
    return maxReceiveBytes;
  }

  private ClientSettings with(String name, Object value) {
    return new ClientSettings(config.withValue(name, ConfigValueFactory.fromAnyRef(value)));
  }

  private Setting setting(String name) {
    return new Setting(config, name, "");
  }
}
