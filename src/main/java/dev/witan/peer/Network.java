package dev.witan.peer;

import com.google.common.net.HostAndPort;
import dev.witan.net.Conduit;
import dev.witan.net.Loop;
import dev.witan.net.Socket;
import dev.witan.peer.Connection.Receiver;
import dev.witan.tls.Tls;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.URI;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Executor;
import java.util.concurrent.RejectedExecutionException;
import java.util.function.BiConsumer;
import java.util.function.BiFunction;
import java.util.function.Function;

/** Opens connections, dialled or accepted, and knows them all, so that it can close them. */
final class Network {
  private final Loop loop;
  private final Duration silence;
  private final int maxFrameBytes;
  private final Resolver resolver;
  private final Executor blocking;
  private final Tls tls;

  private final Set<Connection> connections = new HashSet<>();
  private boolean closed;

  Network(
      Loop loop,
      Duration silence,
      int maxFrameBytes,
      Resolver resolver,
      Executor blocking,
      Tls tls) {
    this.tls = tls;
    this.loop = loop;
    this.silence = silence;
    this.maxFrameBytes = maxFrameBytes;
    this.resolver = resolver;
    this.blocking = blocking;
  }

  Connection accept(
      URI port,
      SocketChannel channel,
      InetSocketAddress remote,
      Map<Preamble, Receiver> receivers) {
    Connection connection = open(remote);
    var protocol = framing(connection, Preamble.WELCOME, receivers);
    Socket.adopt(
        loop,
        channel,
        Resolver.isTls(port)
            ? tls.accept(remote, blocking, List.of(), name -> {}, protocol)
            : protocol);
    connection.onClosed(
        reason -> {
          if (reason instanceof Preamble.UnexpectedTls)
            tls.log()
                .warn(
                    "A peer from %s speaks TLS to %s, which does not. Use https:// at both ends."
                        .formatted(connection.remote.getAddress().getHostAddress(), port));
        });
    return connection;
  }

  CompletionStage<Connection> dial(List<URI> urls, Preamble kind, Receiver receiver) {
    return dial(urls, kind, receiver, (address, error) -> {});
  }

  /** Tries each address of each URL, until one answers the preamble. */
  CompletionStage<Connection> dial(
      List<URI> urls,
      Preamble kind,
      Receiver receiver,
      BiConsumer<InetSocketAddress, Throwable> failed) {
    BiFunction<URI, InetSocketAddress, CompletionStage<Connection>> attempt =
        (url, address) ->
            connect(url, address, kind, receiver)
                .opened
                .whenComplete(
                    (connection, error) -> {
                      if (error != null) failed.accept(address, error);
                    });
    return firstOf(
        urls,
        url ->
            resolve(url)
                .thenCompose(found -> firstOf(found, address -> attempt.apply(url, address))));
  }

  private static <T> CompletionStage<Connection> firstOf(
      List<T> targets, Function<T, CompletionStage<Connection>> attempt) {
    CompletionStage<Connection> result =
        CompletableFuture.failedFuture(new IOException("no address is known"));
    for (T target : targets) result = result.exceptionallyCompose(error -> attempt.apply(target));
    return result;
  }

  private CompletionStage<List<InetSocketAddress>> resolve(URI url) {
    var addresses = new CompletableFuture<List<InetSocketAddress>>();
    try {
      blocking.execute(
          () -> {
            try {
              addresses.complete(resolver.addressesOf(url));
            } catch (IOException | RuntimeException e) {
              addresses.completeExceptionally(e);
            }
          });
    } catch (RejectedExecutionException e) {
      addresses.completeExceptionally(e);
    }
    return addresses;
  }

  private Connection connect(URI url, InetSocketAddress address, Preamble kind, Receiver receiver) {
    String host = HostAndPort.fromString(url.getAuthority()).getHost();
    // Not refused, since a cluster moves to TLS one member at a time.
    if (!Resolver.isTls(url) && tls.checksCertificates())
      tls.log()
          .warn(
              "The peer at %s is dialled without TLS, so its certificate is not checked. Give it an https:// URL with 'etcdctl member update'."
                  .formatted(url));
    Connection connection = open(address);
    var protocol = framing(connection, kind, Map.of(Preamble.WELCOME, receiver));
    Socket.dial(
        loop,
        address,
        Resolver.isTls(url) ? tls.dial(host, address.getPort(), blocking, protocol) : protocol);
    return connection;
  }

  private Connection open(InetSocketAddress remote) {
    var connection = new Connection(remote, maxFrameBytes);
    if (!remember(connection)) connection.close();
    connection.onClosed(reason -> forget(connection));
    return connection;
  }

  private Function<Conduit, Conduit.Handler> framing(
      Connection connection, Preamble ours, Map<Preamble, Receiver> receivers) {
    return conduit -> new Framing(conduit, connection, ours, receivers, silence);
  }

  private synchronized boolean remember(Connection connection) {
    return !closed && connections.add(connection);
  }

  private synchronized void forget(Connection connection) {
    connections.remove(connection);
  }

  Loop.Timer schedule(Duration delay, Runnable task) {
    return loop.schedule(delay, task);
  }

  CompletionStage<Void> close() {
    List<Connection> open;
    synchronized (this) {
      closed = true;
      open = List.copyOf(connections);
    }
    open.forEach(Connection::close);
    return CompletableFuture.allOf(
        open.stream().map(connection -> connection.closed).toArray(CompletableFuture<?>[]::new));
  }
}
