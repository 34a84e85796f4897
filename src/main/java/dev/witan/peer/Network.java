package dev.witan.peer;

import com.google.common.net.HostAndPort;
import dev.witan.peer.Connection.Receiver;
import dev.witan.tls.Tls;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.URI;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Executor;
import java.util.concurrent.RejectedExecutionException;
import java.util.function.BiConsumer;
import java.util.function.BiFunction;
import java.util.function.Function;
import org.apache.pekko.actor.Cancellable;
import org.apache.pekko.actor.typed.ActorSystem;
import org.apache.pekko.io.TcpSO;
import org.apache.pekko.stream.javadsl.Flow;
import org.apache.pekko.stream.javadsl.Tcp;
import org.apache.pekko.util.ByteString;

/** Opens connections, dialled or accepted, and knows them all, so that it can close them. */
final class Network {
  private final ActorSystem<?> system;
  private final Duration silence;
  private final int maxFrameBytes;
  private final Resolver resolver;
  private final Executor blocking;
  private final Tls tls;

  private final Set<Connection> connections = new HashSet<>();
  private boolean closed;

  Network(
      ActorSystem<?> system,
      Duration silence,
      int maxFrameBytes,
      Resolver resolver,
      Executor blocking,
      Tls tls) {
    this.tls = tls;
    this.system = system;
    this.silence = silence;
    this.maxFrameBytes = maxFrameBytes;
    this.resolver = resolver;
    this.blocking = blocking;
  }

  Connection accept(URI port, Tcp.IncomingConnection incoming, Map<Preamble, Receiver> receivers) {
    var socket =
        Resolver.isTls(port)
            ? tls.accept(incoming.flow(), incoming.remoteAddress(), List.of(), name -> {})
            : incoming.flow();
    Connection connection = run(socket, incoming.remoteAddress(), Preamble.WELCOME, receivers);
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

  void reject(Tcp.IncomingConnection incoming) {
    run(incoming.flow(), incoming.remoteAddress(), Preamble.WELCOME, Map.of()).close();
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

  /** The address is resolved, which keeps Pekko's DNS cache out. The stage times the attempt. */
  private Connection connect(URI url, InetSocketAddress address, Preamble kind, Receiver receiver) {
    var socket =
        Tcp.get(system)
            .outgoingConnection(
                address,
                Optional.empty(),
                List.of(TcpSO.tcpNoDelay(true)),
                /* halfClose= */ true,
                Optional.<Duration>empty(),
                Optional.<Duration>empty());
    String host = HostAndPort.fromString(url.getAuthority()).getHost();
    // Not refused, since a cluster moves to TLS one member at a time.
    if (!Resolver.isTls(url) && tls.checksCertificates())
      tls.log()
          .warn(
              "The peer at %s is dialled without TLS, so its certificate is not checked. Give it an https:// URL with 'etcdctl member update'."
                  .formatted(url));
    return run(
        Resolver.isTls(url) ? tls.dial(socket, host, address.getPort()) : socket,
        address,
        kind,
        Map.of(Preamble.WELCOME, receiver));
  }

  private Connection run(
      Flow<ByteString, ByteString, ?> socket,
      InetSocketAddress remote,
      Preamble ours,
      Map<Preamble, Receiver> receivers) {
    var connection = new Connection(remote, maxFrameBytes);
    if (!remember(connection)) connection.close();
    connection.onClosed(reason -> forget(connection));
    try {
      socket.join(new ConnectionStage(connection, ours, receivers, silence)).run(system);
    } catch (IllegalStateException systemTerminated) {
      connection.ended(systemTerminated);
    }
    return connection;
  }

  private synchronized boolean remember(Connection connection) {
    return !closed && connections.add(connection);
  }

  private synchronized void forget(Connection connection) {
    connections.remove(connection);
  }

  /** Empty once the actor system has terminated. */
  Optional<Cancellable> schedule(Duration delay, Runnable task) {
    try {
      return Optional.of(system.scheduler().scheduleOnce(delay, task, system.executionContext()));
    } catch (IllegalStateException systemTerminated) {
      return Optional.empty();
    }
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
