package dev.witan.recipes;

import static com.google.common.base.Preconditions.checkArgument;

import com.google.common.net.HostAndPort;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.Optional;

/**
 * Where one process serves. It is kept as the key {@code /services/<service>/<host>:<port>}, so a
 * process that restarts replaces its own entry.
 */
public final class ServiceInstance {
  private static final String PREFIX = "/services/";

  final String key;
  final String address;
  final Duration ttl;

  private ServiceInstance(String key, String address, Duration ttl) {
    this.key = key;
    this.address = address;
    this.ttl = ttl;
  }

  /** The host is a name or an IP address. */
  public static ServiceInstance of(String service, String host, int port) {
    checkArgument(
        port > 0 && port <= 0xffff,
        "The port is %s. Give the one that is bound, from 1 to 65535",
        port);
    checkArgument(
        host.matches("[^\\s/]+"),
        "The host is \"%s\". Give a name or an address, with no scheme or space",
        host);
    String address = HostAndPort.fromParts(host, port).toString();
    return new ServiceInstance(prefixOf(service) + address, address, LockSpec.DEFAULT_TTL);
  }

  /** In place of {@link LockSpec#DEFAULT_TTL}. */
  public ServiceInstance withTtl(Duration limit) {
    checkArgument(
        limit.compareTo(Duration.ZERO) > 0, "The time to live is %s. Give more than none", limit);
    return new ServiceInstance(key, address, limit);
  }

  static String prefixOf(String service) {
    checkArgument(
        !service.isEmpty() && !service.contains("/"),
        "The service is named \"%s\". Give a name with no slash",
        service);
    return PREFIX + service + "/";
  }

  /** Anyone may write under the prefix, and one stray key must not hide the service. */
  static Optional<InetSocketAddress> addressIn(String value) {
    try {
      HostAndPort address = HostAndPort.fromString(value.strip());
      return address.hasPort() && !address.getHost().isEmpty()
          ? Optional.of(InetSocketAddress.createUnresolved(address.getHost(), address.getPort()))
          : Optional.empty();
    } catch (IllegalArgumentException e) {
      return Optional.empty();
    }
  }

  @Override
  public String toString() {
    return key;
  }
}
