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

/**
 * The settings that decide who gets in, and how much each may take.
 *
 * @param cipherSuites empty for the JDK's choice
 * @param jwt empty for simple tokens
 * @param corsOrigins in lower case, like the hosts. Both may hold {@code *}
 * @param maxClientConnections zero if the heap decides
 * @param keepaliveInterval zero if silent connections are never probed
 */
public record SecuritySettings(
    TlsSettings clientTls,
    TlsSettings peerTls,
    List<String> cipherSuites,
    boolean onlyTls13,
    boolean onlyTls12,
    Optional<JwtSettings> jwt,
    Duration authTokenTtl,
    int bcryptCost,
    Set<String> corsOrigins,
    Set<String> hostWhitelist,
    int maxConcurrentStreams,
    int maxClientConnections,
    Duration keepaliveInterval,
    Duration keepaliveTimeout) {
  /** Each connection has tables of this size, so etcd's default of 2^32 - 1 cannot be had. */
  private static final int STREAMS_LIMIT = 16_384;

  static SecuritySettings of(Config config) {
    Function<String, Setting> setting = name -> new Setting(config, name);
    Setting newest = setting.apply("tls-max-version");
    long streams = setting.apply("max-concurrent-streams").number(0, 0xffff_ffffL);
    Duration timeout = setting.apply("grpc-keepalive-timeout").duration(ChronoUnit.SECONDS);
    Duration interval = setting.apply("grpc-keepalive-interval").duration(ChronoUnit.SECONDS);
    var unused = setting.apply("grpc-keepalive-min-time").duration(ChronoUnit.SECONDS);
    Duration tokenTtl = setting.apply("auth-token-ttl").duration(ChronoUnit.SECONDS);
    Setting cost = setting.apply("bcrypt-cost");
    return new SecuritySettings(
        TlsSettings.of(config, false),
        TlsSettings.of(config, true),
        setting.apply("cipher-suites").items(),
        setting.apply("tls-min-version").oneOf("tls1.2", "tls1.3").equals("tls1.3"),
        !newest.isUnset() && newest.oneOf("tls1.2", "tls1.3").equals("tls1.2"),
        JwtSettings.read(setting.apply("auth-token")),
        // As in etcd, 0 stands for the default.
        tokenTtl.isZero() ? Duration.ofMinutes(5) : tokenTtl,
        cost.wholeNumber().equals(Optional.of(0L)) ? 10 : (int) cost.number(4, 31),
        readOrigins(setting.apply("cors")),
        readHosts(setting.apply("host-whitelist")),
        streams == 0 ? STREAMS_LIMIT : (int) Math.min(streams, STREAMS_LIMIT),
        (int) setting.apply("max-client-connections").number(0, Integer.MAX_VALUE),
        timeout.isZero() ? Duration.ZERO : interval,
        timeout);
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
