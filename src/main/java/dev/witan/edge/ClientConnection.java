package dev.witan.edge;

import dev.witan.net.Conduit;
import dev.witan.net.Loop;
import dev.witan.wire.RpcError;
import dev.witan.wire.RpcException;
import java.io.EOFException;
import java.net.InetSocketAddress;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.pekko.NotUsed;
import org.apache.pekko.stream.KillSwitches;
import org.apache.pekko.stream.SharedKillSwitch;
import org.apache.pekko.stream.javadsl.Flow;
import org.jspecify.annotations.Nullable;

/** What the calls on one connection share. */
final class ClientConnection {
  final Unsent unsent;

  final Throttle throttle;
  private final Doorway doorway;
  private final Loop loop;
  private final InetSocketAddress remote;
  private final CompletableFuture<Void> ended = new CompletableFuture<>();
  private final SharedKillSwitch streams = KillSwitches.shared("connection");
  private final AtomicInteger watchers = new AtomicInteger();
  private volatile String commonName = "";

  // Only the loop touches these, and they are null unless the connection is up.
  private @Nullable Conduit conduit;
  private @Nullable Protocol protocol;

  ClientConnection(Doorway doorway, Loop loop, InetSocketAddress remote) {
    this.loop = loop;
    this.doorway = doorway;
    this.remote = remote;
    unsent = new Unsent(doorway.answers().budget);

    throttle = new Throttle(doorway.settings().maxConcurrentStreams());
  }

  void attach(Conduit conduit, Protocol protocol) {
    this.conduit = conduit;
    this.protocol = protocol;
  }

  /** Over HTTP/1.1, Pekko notices that a client has gone only when it next writes. */
  <T> Flow<T, T, NotUsed> whileOpen() {
    return Flow.<T>create().via(streams.flow());
  }

  boolean isSecure() {
    return doorway.secure();
  }

  /** That of the client's verified certificate, or empty. */
  String commonName() {
    return commonName;
  }

  void verified(String name) {
    commonName = name;
  }

  Optional<RpcError> addWatcher() {
    int limit = doorway.security().limits().watchersPerConnection();
    if (watchers.incrementAndGet() <= limit) return Optional.empty();
    removeWatcher();
    return Optional.of(LimitErrors.watchers(limit));
  }

  void removeWatcher() {
    watchers.decrementAndGet();
  }

  /** Completes when the calls under way have been answered and the connection has ended. */
  CompletableFuture<Void> drain() {
    loop.execute(
        () -> {
          if (protocol != null) protocol.drain();
        });
    return ended;
  }

  void reset() {
    loop.execute(
        () -> {
          if (conduit != null) conduit.abort(new EOFException("the member hung up"));
        });
  }

  void evict(String why) {
    unsent.endAll();
    warnOfClosing(why);
    reset();
  }

  void warnOfClosing(String why) {
    doorway
        .security()
        .tls()
        .log()
        .warn(
            "Closed a connection from %s, because %s."
                .formatted(remote.getAddress().getHostAddress(), why));
  }

  void hungUp() {
    streams.abort(new RpcException(EdgeErrors.CANCELLED));
  }

  void closed() {
    hungUp();
    // They would keep every stream alive for as long as this is referred to.
    conduit = null;
    protocol = null;
    unsent.endAll();
    doorway.answers().forget(this);

    doorway.crowd().leave();
    ended.complete(null);
  }
}
