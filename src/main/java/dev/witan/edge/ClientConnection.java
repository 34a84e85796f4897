package dev.witan.edge;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.MapMaker;
import dev.witan.wire.RpcError;
import dev.witan.wire.RpcException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.UnknownHostException;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import org.apache.pekko.NotUsed;
import org.apache.pekko.http.impl.engine.http2.Http2$;
import org.apache.pekko.http.javadsl.model.AttributeKeys;
import org.apache.pekko.http.javadsl.model.HttpRequest;
import org.apache.pekko.http.javadsl.model.RemoteAddress;
import org.apache.pekko.stream.KillSwitches;
import org.apache.pekko.stream.SharedKillSwitch;
import org.apache.pekko.stream.javadsl.Flow;
import org.apache.pekko.util.ByteString;

/** What the calls on one connection share. */
final class ClientConnection {
  /**
   * All that Pekko passes from a connection to its requests is the address, so each connection gets
   * an address object of its own. Weak keys are compared by identity.
   */
  private static final Map<InetAddress, ClientConnection> BY_ADDRESS =
      new MapMaker().weakKeys().makeMap();

  final Unsent unsent;
  final Unread unread;
  final Throttle throttle;
  private final Doorway doorway;
  private final InetSocketAddress remote;
  private final SharedKillSwitch streams = KillSwitches.shared("connection");
  private final AtomicInteger watchers = new AtomicInteger();
  private volatile String commonName = "";
  private volatile Consumer<String> closer = why -> {};

  ClientConnection(Doorway doorway, InetSocketAddress remote) {
    this.doorway = doorway;
    this.remote = remote;
    unsent = new Unsent(doorway.answers().budget);
    unread = new Unread(doorway.crowd());
    throttle = new Throttle(doorway.settings().maxConcurrentStreams());
  }

  /** Returns the address to give Pekko in place of the real one. */
  InetSocketAddress register() throws UnknownHostException {
    var own = InetAddress.getByAddress(remote.getAddress().getAddress());
    BY_ADDRESS.put(own, this);
    doorway.answers().track(this);
    return new InetSocketAddress(own, remote.getPort());
  }

  static ClientConnection of(HttpRequest request) {
    InetAddress own =
        request
            .getAttribute(AttributeKeys.remoteAddress)
            .flatMap(RemoteAddress::getAddress)
            .orElseThrow();
    return requireNonNull(BY_ADDRESS.get(own));
  }

  static int streamOf(HttpRequest request) {
    return (Integer) request.getAttribute(Http2$.MODULE$.streamId()).orElse(Unsent.ONLY_STREAM);
  }

  /** The same request, with a body that tells {@link Unread} what is read of it. */
  static HttpRequest metered(HttpRequest request) {
    if (request.getAttribute(Http2$.MODULE$.streamId()).isEmpty()) return request;
    Unread unread = of(request).unread;
    int stream = streamOf(request);
    if (request.entity().isStrict()) {
      unread.read(stream, Integer.MAX_VALUE);
      return request;
    }
    unread.read(stream, 0);
    return request.transformEntityDataBytes(
        Flow.<ByteString, ByteString>fromFunction(
            chunk -> {
              unread.read(stream, chunk.length());
              return chunk;
            }));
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
    int limit = doorway.limits().watchersPerConnection();
    if (watchers.incrementAndGet() <= limit) return Optional.empty();
    removeWatcher();
    return Optional.of(LimitErrors.watchers(limit));
  }

  void removeWatcher() {
    watchers.decrementAndGet();
  }

  void onEviction(Consumer<String> close) {
    closer = close;
  }

  void evict(String why) {
    unsent.endAll();
    closer.accept(why);
  }

  void warnOfClosing(String why) {
    doorway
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
    // The callback would keep the whole stream alive for as long as this is referred to.
    closer = why -> {};
    unsent.endAll();
    doorway.answers().forget(this);
    unread.closeAll();
    doorway.crowd().leave();
  }
}
