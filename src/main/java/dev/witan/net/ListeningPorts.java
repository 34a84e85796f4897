package dev.witan.net;

import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.SocketAddress;
import java.net.URI;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiFunction;
import java.util.function.Consumer;
import java.util.function.Function;
import org.slf4j.LoggerFactory;

/** The ports on which a member listens for its clients, or for its peers. */
public final class ListeningPorts {
  private final List<Port> open = new ArrayList<>();

  /**
   * Blocks until it listens on each URL. If one fails, those before it stay open.
   *
   * @param acceptors gives what takes the connections to a URL
   * @param failure makes the exception for a URL that does not resolve or open
   */
  public <E extends Exception> void open(
      Loops loops,
      List<URI> urls,
      Resolver resolver,
      Function<URI, Consumer<Socket>> acceptors,
      BiFunction<URI, IOException, E> failure)
      throws E {
    // Two URLs, such as localhost and 127.0.0.1, may name one socket. Under two schemes it is bound
    // twice, and so refused as in use.
    var seen = new HashSet<List<Object>>();
    for (URI url : urls) {
      try {
        SocketAddress address = resolver.addressesOf(url).get(0);
        if (!seen.add(List.of(address, url.getScheme()))) continue;
        Port port = Port.open(loops, address, acceptors.apply(url));
        open.add(port);
        if (address instanceof InetSocketAddress any && any.getPort() == 0)
          LoggerFactory.getLogger(ListeningPorts.class)
              .info("{} got port {}", url, ((InetSocketAddress) port.address()).getPort());
      } catch (IOException e) {
        throw failure.apply(url, e);
      }
    }
  }

  public List<SocketAddress> addresses() {
    return open.stream().map(Port::address).toList();
  }

  /** Completes once all of them refuse connections. */
  public CompletableFuture<Void> close() {
    return CompletableFuture.allOf(
        open.stream().map(Port::close).toArray(CompletableFuture<?>[]::new));
  }
}
