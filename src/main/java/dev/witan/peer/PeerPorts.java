package dev.witan.peer;

import dev.witan.net.Loops;
import dev.witan.net.Port;
import dev.witan.net.Resolver;
import dev.witan.net.Socket;
import java.io.IOException;
import java.net.MalformedURLException;
import java.net.SocketAddress;
import java.net.URI;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiConsumer;

/** The ports on which a member listens for its peers. */
final class PeerPorts {
  private final List<Port> bindings = new ArrayList<>();

  private PeerPorts() {}

  /** Blocks until it has opened all of the ports, or none. */
  static PeerPorts open(
      Loops loops, List<URI> urls, Resolver resolver, BiConsumer<URI, Socket> acceptor)
      throws PeerPortException {
    var ports = new PeerPorts();
    // One address under two schemes is bound twice, and so refused as in use.
    Set<List<Object>> seen = new HashSet<>();
    for (URI url : urls) {
      try {
        SocketAddress address = resolver.addressesOf(url).get(0);
        if (seen.add(List.of(address, url.getScheme())))
          ports.bindings.add(Port.open(loops, address, socket -> acceptor.accept(url, socket)));
      } catch (IOException e) {
        ports.close().join();
        throw new PeerPortException("Cannot listen for peers on " + url + ": " + explain(e));
      }
    }
    return ports;
  }

  private static String explain(IOException failure) {
    return failure instanceof MalformedURLException
        ? StageCallbacks.describe(failure)
            + ". Give --listen-peer-urls a URL such as http://localhost:2380."
        : Port.explain(failure, "--listen-peer-urls");
  }

  List<SocketAddress> addresses() {
    return bindings.stream().map(Port::address).toList();
  }

  CompletableFuture<Void> close() {
    return CompletableFuture.allOf(
        bindings.stream().map(Port::close).toArray(CompletableFuture<?>[]::new));
  }
}
