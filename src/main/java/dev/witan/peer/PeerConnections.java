package dev.witan.peer;

import static java.util.Objects.requireNonNullElse;

import dev.witan.net.Address;
import dev.witan.net.Loop;
import dev.witan.net.Resolver;
import dev.witan.net.Socket;
import dev.witan.peer.PeerConnection.Receiver;
import dev.witan.tls.Tls;
import java.io.IOException;
import java.net.SocketAddress;
import java.net.URI;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Executor;
import java.util.concurrent.RejectedExecutionException;
import java.util.function.BiConsumer;
import java.util.function.BiFunction;
import java.util.function.Consumer;
import java.util.function.Function;

/** Opens connections, dialled or accepted, and knows them all, so that it can close them. */
final class PeerConnections {
  private final Loop loop;
  private final Duration silence;
  private final int maxFrameBytes;
  private final Resolver resolver;
  private final Executor blocking;
  private final Tls tls;

  private final Set<PeerConnection> connections = new HashSet<>();
  private boolean closed;

  PeerConnections(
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

  PeerConnection accept(URI port, Socket socket, Map<Preamble, Receiver> receivers) {
    PeerConnection connection =
        open(requireNonNullElse(socket.channel().remoteAddress(), socket.channel().localAddress()));
    String remote = socket.remote();
    if (Address.isTls(port)) tls.accept(socket, blocking, List.of(), name -> {});
    socket.add(new Framing(socket, connection, Preamble.WELCOME, receivers, silence));
    connection.onClosed(
        reason -> {
          if (reason instanceof Preamble.UnexpectedTls)
            tls.log()
                .warn(
                    "A peer from %s speaks TLS to %s, which does not. Use https:// at both ends."
                        .formatted(remote, port));
        });
    return connection;
  }

  CompletionStage<PeerConnection> dial(List<URI> urls, Preamble kind, Receiver receiver) {
    return dial(urls, kind, receiver, (address, error) -> {});
  }

  /** Tries each address of each URL, until one answers the preamble. */
  CompletionStage<PeerConnection> dial(
      List<URI> urls,
      Preamble kind,
      Receiver receiver,
      BiConsumer<SocketAddress, Throwable> failed) {
    BiFunction<URI, SocketAddress, CompletionStage<PeerConnection>> attempt =
        (url, address) ->
            securing(url)
                .thenCompose(secure -> connect(address, secure, kind, receiver).opened)
                .whenComplete(
                    (connection, error) -> {
                      if (error != null) failed.accept(address, error);
                    });
    return firstOf(
        urls,
        url ->
            aside(() -> resolver.addressesOf(url))
                .thenCompose(found -> firstOf(found, address -> attempt.apply(url, address))));
  }

  private static <T> CompletionStage<PeerConnection> firstOf(
      List<T> targets, Function<T, CompletionStage<PeerConnection>> attempt) {
    CompletionStage<PeerConnection> result =
        CompletableFuture.failedFuture(new IOException("no address is known"));
    for (T target : targets) result = result.exceptionallyCompose(error -> attempt.apply(target));
    return result;
  }

  private <T> CompletionStage<T> aside(Callable<T> work) {
    var result = new CompletableFuture<T>();
    try {
      blocking.execute(
          () -> {
            try {
              result.complete(work.call());
            } catch (Exception e) {
              result.completeExceptionally(e);
            }
          });
    } catch (RejectedExecutionException e) {
      result.completeExceptionally(e);
    }
    return result;
  }

  /** What puts TLS on a socket to the URL, if that asks for it. */
  private CompletionStage<Consumer<Socket>> securing(URI url) {
    if (Address.isTls(url))
      return aside(
          () ->
              tls.dial(
                  Address.of(url).host(), url.toString().replaceFirst("^\\w+://", ""), blocking));
    // Not refused, since a cluster moves to TLS one member at a time.
    if (tls.checksCertificates())
      tls.log()
          .warn(
              "The peer at %s is dialled without TLS, so its certificate is not checked. Give it an https:// URL with 'etcdctl member update'."
                  .formatted(url));
    return CompletableFuture.completedFuture(socket -> {});
  }

  private PeerConnection connect(
      SocketAddress address, Consumer<Socket> secure, Preamble kind, Receiver receiver) {
    PeerConnection connection = open(address);
    Socket.dial(
        loop,
        address,
        socket -> {
          secure.accept(socket);
          socket.add(
              new Framing(socket, connection, kind, Map.of(Preamble.WELCOME, receiver), silence));
        },
        connection::ended);
    return connection;
  }

  private PeerConnection open(SocketAddress remote) {
    var connection = new PeerConnection(remote, maxFrameBytes);
    if (!remember(connection)) connection.close();
    connection.onClosed(reason -> forget(connection));
    return connection;
  }

  private synchronized boolean remember(PeerConnection connection) {
    return !closed && connections.add(connection);
  }

  private synchronized void forget(PeerConnection connection) {
    connections.remove(connection);
  }

  Loop.Timer schedule(Duration delay, Runnable task) {
    return loop.schedule(delay, task);
  }

  CompletionStage<Void> close() {
    List<PeerConnection> open;
    synchronized (this) {
      closed = true;
      open = List.copyOf(connections);
    }
    open.forEach(PeerConnection::close);
    return CompletableFuture.allOf(
        open.stream().map(connection -> connection.closed).toArray(CompletableFuture<?>[]::new));
  }
}
