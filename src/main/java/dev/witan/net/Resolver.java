package dev.witan.net;

import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.SocketAddress;
import java.net.URI;
import java.net.UnixDomainSocketAddress;
import java.net.UnknownHostException;
import java.util.List;

/** Looks up host names. It may block. */
public interface Resolver {
  Resolver SYSTEM = host -> List.of(InetAddress.getAllByName(host));

  /** Returns at least one address. */
  List<InetAddress> resolve(String host) throws UnknownHostException;

  default List<SocketAddress> addressesOf(URI url) throws IOException {
    Address target = Address.of(url);
    if (target instanceof Address.Unix unix)
      return List.of(UnixDomainSocketAddress.of(unix.file()));
    int port = ((Address.Tcp) target).port();
    return resolve(target.host()).stream()
        .<SocketAddress>map(address -> new InetSocketAddress(address, port))
        .toList();
  }
}
