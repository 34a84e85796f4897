package dev.witan.peer;

import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.MalformedURLException;
import java.net.ServerSocket;
import java.net.URI;
import java.net.UnknownHostException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import org.apache.pekko.actor.typed.ActorSystem;
import org.apache.pekko.io.TcpSO;
import org.apache.pekko.stream.javadsl.Sink;
import org.apache.pekko.stream.javadsl.Tcp;

/** The ports on which a member listens for its peers. */
final class PeerPorts {
  private static final int BACKLOG = 128;

  private final List<Tcp.ServerBinding> bindings = new ArrayList<>();

  private PeerPorts() {}

  /** Blocks until it has opened all of the ports, or none. */
  static PeerPorts open(
      ActorSystem<?> system,
      List<URI> urls,
      Resolver resolver,
      BiConsumer<URI, Tcp.IncomingConnection> accept)
      throws PeerPortException {
    var ports = new PeerPorts();
    // One address under two schemes is bound twice, and so refused as in use.
    Set<List<Object>> seen = new HashSet<>();
    for (URI url : urls) {
      try {
        InetSocketAddress address = resolver.addressesOf(url).get(0);
        if (seen.add(List.of(address, url.getScheme())))
          ports.bindings.add(bind(system, address, incoming -> accept.accept(url, incoming)));
      } catch (IOException | CompletionException e) {
        ports.close().join();
        throw new PeerPortException("Cannot listen for peers on " + url + ": " + explain(e));
      }
    }
    return ports;
  }

  private static Tcp.ServerBinding bind(
      ActorSystem<?> system, InetSocketAddress address, Consumer<Tcp.IncomingConnection> accept)
      throws IOException {
    // Tried here first, because Pekko logs a stack trace when it cannot bind.
    try (var trial = new ServerSocket()) {
      trial.setReuseAddress(true);
      trial.bind(address);
    }
    return Tcp.get(system)
        .bind(
            address.getAddress().getHostAddress(),
            address.getPort(),
            BACKLOG,
            List.of(TcpSO.reuseAddress(true), TcpSO.tcpNoDelay(true)),
            /* halfClose= */ true,
            Optional.<Duration>empty())
        .to(Sink.foreach(accept::accept))
        .run(system)
        .toCompletableFuture()
        .join();
  }

  static String explain(Exception error) {
    String cause = Stages.describe(error);
    if (error instanceof UnknownHostException) {
      return "the host name does not resolve. Give --listen-peer-urls an address of this machine.";
    }
    if (error instanceof MalformedURLException) {
      return cause + ". Give --listen-peer-urls a URL such as http://localhost:2380.";
    }
    // The JDK tells these apart by the system's message alone.
    if (cause.contains("in use")) {
      return "the port is in use. Stop the program that holds it, or give --listen-peer-urls"
          + " another port.";
    }
    if (cause.contains("assign requested address")) {
      return "that is not an address of this machine. Give --listen-peer-urls one that is, or"
          + " 0.0.0.0 for all of them.";
    }
    if (cause.contains("Permission denied")) {
      return "this user is not permitted to open the port. Give --listen-peer-urls a port above"
          + " 1023.";
    }
    return cause + ". Give --listen-peer-urls another address.";
  }

  List<InetSocketAddress> addresses() {
    return bindings.stream().map(Tcp.ServerBinding::localAddress).toList();
  }

  CompletableFuture<Void> close() {
    return CompletableFuture.allOf(
        bindings.stream()
            .map(binding -> binding.unbind().toCompletableFuture())
            .toArray(CompletableFuture<?>[]::new));
  }
}
