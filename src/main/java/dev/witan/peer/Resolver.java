package dev.witan.peer;

import com.google.common.net.HostAndPort;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.MalformedURLException;
import java.net.URI;
import java.net.UnknownHostException;
import java.util.List;
import java.util.Objects;

/** Looks up host names. It may block. */
interface Resolver {
  Resolver SYSTEM = host -> List.of(InetAddress.getAllByName(host));

  /** Returns at least one address. */
  List<InetAddress> resolve(String host) throws UnknownHostException;

  default List<InetSocketAddress> addressesOf(URI url) throws IOException {
    HostAndPort target = hostAndPort(url);
    return resolve(target.getHost()).stream()
        .map(address -> new InetSocketAddress(address, target.getPort()))
        .toList();
  }

  private static HostAndPort hostAndPort(URI url) throws MalformedURLException {
    if (!isTls(url) && !"http".equalsIgnoreCase(url.getScheme())) {
      throw new MalformedURLException("only http:// and https:// URLs are supported");
    }
    try {
      // URI.getHost knows no names with an underscore, which containers often have.
      var target = HostAndPort.fromString(Objects.requireNonNullElse(url.getAuthority(), ""));
      if (target.hasPort() && !target.getHost().isEmpty()) return target;
    } catch (IllegalArgumentException e) {
      throw new MalformedURLException(e.getMessage());
    }
    throw new MalformedURLException("the URL needs a host and a port");
  }

  static boolean isTls(URI url) {
    return "https".equalsIgnoreCase(url.getScheme());
  }
}
