package dev.witan.api;

import com.google.common.base.Ascii;
import com.typesafe.config.Config;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;

/** The settings that decide who gets in, and how much each may take. */
public final class SecuritySettings {
  /** Each connection has tables of this size, so etcd's default of 2^32 - 1 cannot be had. */
  private static final int STREAMS_LIMIT = 16_384;

  private final TlsSettings clientTls;
  private final TlsSettings peerTls;
  private final List<String> cipherSuites;
  private final boolean onlyTls13;
  private final boolean onlyTls12;
  private final Optional<JwtSettings> jwt;
  private final Duration authTokenTtl;
  private final int bcryptCost;
  private final Set<String> corsOrigins;
  private final Set<String> hostWhitelist;
  private final int maxConcurrentStreams;
  private final int maxClientConnections;
  private final Duration keepaliveInterval;
  private final Duration keepaliveTimeout;

  SecuritySettings(Config config) {
    Function<String, Setting> setting = name -> new Setting(config, name);
    clientTls = new TlsSettings(config, false);
    peerTls = new TlsSettings(config, true);
    cipherSuites = setting.apply("cipher-suites").items();
    onlyTls13 = setting.apply("tls-min-version").oneOf("tls1.2", "tls1.3").equals("tls1.3");
    Setting newest = setting.apply("tls-max-version");
    onlyTls12 = !newest.isUnset() && newest.oneOf("tls1.2", "tls1.3").equals("tls1.2");
    jwt = JwtSettings.read(setting.apply("auth-token"));
    authTokenTtl = setting.apply("auth-token-ttl").positiveDuration(ChronoUnit.SECONDS);
    bcryptCost = (int) setting.apply("bcrypt-cost").number(4, 31);
    corsOrigins = readOrigins(setting.apply("cors"));
    hostWhitelist = readHosts(setting.apply("host-whitelist"));
    long streams = setting.apply("max-concurrent-streams").number(0, 0xffff_ffffL);
    maxConcurrentStreams = streams == 0 ? STREAMS_LIMIT : (int) Math.min(streams, STREAMS_LIMIT);
    maxClientConnections =
        (int) setting.apply("max-client-connections").number(0, Integer.MAX_VALUE);
    keepaliveTimeout = setting.apply("grpc-keepalive-timeout").duration(ChronoUnit.SECONDS);
    Duration interval = setting.apply("grpc-keepalive-interval").duration(ChronoUnit.SECONDS);
    keepaliveInterval = keepaliveTimeout.isZero() ? Duration.ZERO : interval;
    var unused = setting.apply("grpc-keepalive-min-time").duration(ChronoUnit.SECONDS);
  }

  public TlsSettings clientTls() {
    return clientTls;
  }

  public TlsSettings peerTls() {
    return peerTls;
  }

  /** Empty for the JDK's choice. */
  public List<String> cipherSuites() {
    return cipherSuites;
  }

  public boolean onlyTls13() {
    return onlyTls13;
  }

  public boolean onlyTls12() {
    return onlyTls12;
  }

  /** Empty for simple tokens. */
  public Optional<JwtSettings> jwt() {
    return jwt;
  }

  public Duration authTokenTtl() {
    return authTokenTtl;
  }

  public int bcryptCost() {
    return bcryptCost;
  }

  /** In lower case. May hold {@code *}. */
  public Set<String> corsOrigins() {
    return corsOrigins;
  }

  /** In lower case. May hold {@code *}. */
  public Set<String> hostWhitelist() {
    return hostWhitelist;
  }

  public int maxConcurrentStreams() {
    return maxConcurrentStreams;
  }

  /** Zero if the heap decides. */
  public int maxClientConnections() {
    return maxClientConnections;
  }

  /** Zero if silent connections are never probed. */
  public Duration keepaliveInterval() {
    return keepaliveInterval;
  }

  public Duration keepaliveTimeout() {
    return keepaliveTimeout;
  }

  private static Set<String> readOrigins(Setting setting) {
    var origins = new HashSet<String>();
    for (String item : setting.items()) {
      // Browsers send neither a final slash nor a default port.
      String origin =
          Ascii.toLowerCase(item)
              .replaceFirst("/$", "")
              .replaceFirst("^(http://.*):80$|^(https://.*):443$", "$1$2");
      if (!origin.matches("\\*|[a-z][a-z0-9+.-]*://[^/*\\s]+"))
        throw setting.invalid(
            item + " is not an origin. Write each as https://host:port, or give *.");
      origins.add(origin);
    }
    return Set.copyOf(origins);
  }

  private static Set<String> readHosts(Setting setting) {
    var hosts = new HashSet<String>();
    for (String item : setting.items()) {
      if (!item.matches("\\*|[\\w.-]+|\\[?\\p{XDigit}*:[\\p{XDigit}.]*:[\\p{XDigit}:.]*]?"))
        throw setting.invalid(
            item + " is not a host. Give names or addresses without a scheme or port, or *.");
      hosts.add(Ascii.toLowerCase(item).replaceAll("[\\[\\]]", ""));
    }
    return hosts.isEmpty() ? Set.of("*") : Set.copyOf(hosts);
  }
}
