package dev.witan.edge;

import dev.witan.net.Loop;
import dev.witan.net.Socket;
import dev.witan.wire.RpcError;
import dev.witan.wire.RpcException;
import java.io.EOFException;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.pekko.NotUsed;
import org.apache.pekko.stream.KillSwitches;
import org.apache.pekko.stream.SharedKillSwitch;
import org.apache.pekko.stream.javadsl.Flow;
import org.jspecify.annotations.Nullable;

/** What the calls on one connection share. To the limits, a connection is a client. */
final class ClientConnection {
  static final String OVER_SHARE =
      "open calls have reached their limit, and it has more than its share";

  /** A frame of HTTP/2, or an ordinary request's headers. */
  private static final int FREE_PARTIAL_BYTES = 17 << 10;

  final Socket socket;
  final ClientPort port;
  final Budget.Account smallRequests;
  final Budget.Account largeRequests;
  final Budget.Account answers;
  final Budget.Account streams;
  final Budget.Account calls;
  final Budget.Account unread;
  final Unsent unsent;

  private final String remote;
  private final boolean forProbesOnly;
  private final CompletableFuture<Void> ended = new CompletableFuture<>();
  private final SharedKillSwitch open = KillSwitches.shared("connection");
  private final AtomicInteger watchers = new AtomicInteger();
  private volatile String commonName = "";

  // Only the loop touches these.
  private @Nullable Protocol protocol;
  private long partialBytes;
  private long chargedBytes;

  ClientConnection(ClientPort port, Socket socket, boolean forProbesOnly) {
    this.port = port;
    this.socket = socket;
    this.forProbesOnly = forProbesOnly;
    remote = socket.remote();
    Loop loop = socket.loop();
    smallRequests = port.requests().small().open(loop);
    largeRequests = port.requests().large().open(loop);
    answers = port.answers().budget.open(loop);
    streams = port.streams().open(loop);
    calls = port.limits().calls.open(loop);
    unread = port.limits().unread.open(loop);
    unsent = new Unsent(answers);
  }

  Loop loop() {
    return socket.loop();
  }

  void speak(Protocol spoken) {
    protocol = spoken;
  }

  /** Ends a stream with the connection, even one that has no response to cancel yet. */
  <T> Flow<T, T, NotUsed> whileOpen() {
    return Flow.<T>create().via(open.flow());
  }

  boolean isSecure() {
    return port.secure();
  }

  /** Whether it came when there was no place for it. */
  boolean isForProbesOnly() {
    return forProbesOnly;
  }

  /** That of the client's verified certificate, or empty. */
  String commonName() {
    return commonName;
  }

  void verified(String name) {
    commonName = name;
  }

  Optional<RpcError> addWatcher() {
    int limit = port.limits().watchersEach;
    if (watchers.incrementAndGet() <= limit) return Optional.empty();
    removeWatcher();
    return Optional.of(LimitErrors.watchers(limit));
  }

  void removeWatcher() {
    watchers.decrementAndGet();
  }

  /** Any thread may call this. */
  void refusedForRoom() {
    loop()
        .enter(
            () -> {
              if (protocol != null) protocol.refusedForRoom();
            });
  }

  /** Netty holds what is read until headers or a frame are whole. */
  void received(int bytes) {
    partialBytes += bytes;
  }

  void parsedAll() {
    partialBytes = 0;
  }

  /** To be called after each read. */
  void chargeForPartial() {
    long charge = partialBytes > FREE_PARTIAL_BYTES ? partialBytes : 0;
    if (charge == chargedBytes) return;
    calls.take(charge - chargedBytes);
    chargedBytes = charge;
    if (charge > 0 && calls.isOverShare()) evict(OVER_SHARE);
  }

  /** Completes when the calls under way have been answered and the connection has ended. */
  CompletableFuture<Void> drain() {
    loop()
        .execute(
            () -> {
              if (protocol != null) protocol.drain();
            });
    return ended;
  }

  void reset() {
    loop().execute(() -> socket.abort(new EOFException("the member hung up")));
  }

  void evict(String why) {
    unsent.endAll();
    warnOfClosing(why);
    reset();
  }

  void warnOfClosing(String why) {
    port.tls().log().warn("Closed a connection from %s, because %s.".formatted(remote, why));
  }

  void hungUp() {
    open.abort(new RpcException(EdgeErrors.CANCELLED));
  }

  void closed() {
    if (protocol != null) protocol.closed();
    // It would keep every stream alive for as long as this is referred to.
    protocol = null;
    hungUp();
    parsedAll();
    chargeForPartial();
    unsent.endAll();
    port.answers().forget(this);
    port.limits().leave(this);
    ended.complete(null);
  }
}
