package dev.witan.edge.http;

import dev.witan.edge.limits.Budget;
import dev.witan.edge.limits.EdgeErrors;
import dev.witan.edge.limits.LimitErrors;
import dev.witan.edge.limits.UnsentBytes;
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
public final class ClientConnection {
  public static final String OVER_SHARE =
      "open calls have reached their limit, and it has more than its share";

  /** A frame of HTTP/2, or an ordinary request's headers. */
  private static final int FREE_PARTIAL_BYTES = 17 << 10;

  public final Socket socket;
  public final ClientPort port;
  final Budget.Account smallRequests;
  final Budget.Account largeRequests;
  public final Budget.Account answers;
  public final Budget.Account streams;
  public final Budget.Account calls;
  public final Budget.Account unread;
  public final UnsentBytes unsent;

  public final String remote;
  private final boolean forProbesOnly;
  private final CompletableFuture<Void> ended = new CompletableFuture<>();
  private final SharedKillSwitch open = KillSwitches.shared("connection");
  private final AtomicInteger watchers = new AtomicInteger();
  private volatile String commonName = "";

  // Only the loop touches these.
  private @Nullable HttpProtocol protocol;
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
    unsent = new UnsentBytes(answers);
  }

  public Loop loop() {
    return socket.loop();
  }

  public void setProtocol(HttpProtocol chosen) {
    protocol = chosen;
  }

  /** Ends a stream with the connection, even one that has no response to cancel yet. */
  public <T> Flow<T, T, NotUsed> whileOpen() {
    return Flow.<T>create().via(open.flow());
  }

  public boolean isSecure() {
    return port.secure();
  }

  /** Whether it came when there was no place for it. */
  public boolean isForProbesOnly() {
    return forProbesOnly;
  }

  /** That of the client's verified certificate, or empty. */
  public String commonName() {
    return commonName;
  }

  void verified(String name) {
    commonName = name;
  }

  public Optional<RpcError> addWatcher() {
    int limit = port.limits().watchersEach;
    if (watchers.incrementAndGet() <= limit) return Optional.empty();
    removeWatcher();
    return Optional.of(LimitErrors.watchers(limit));
  }

  public void removeWatcher() {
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
  public void received(int bytes) {
    partialBytes += bytes;
  }

  public void parsedAll() {
    partialBytes = 0;
  }

  /** To be called after each read. */
  public void chargeForPartial() {
    long charge = partialBytes > FREE_PARTIAL_BYTES ? partialBytes : 0;
    if (charge == chargedBytes) return;
    calls.take(charge - chargedBytes);
    chargedBytes = charge;
    if (charge > 0 && calls.isOverShare()) evict(OVER_SHARE);
  }

  /** Completes when the calls under way have been answered and the connection has ended. */
  public CompletableFuture<Void> drain() {
    loop()
        .execute(
            () -> {
              if (protocol != null) protocol.drain();
            });
    return ended;
  }

  public void reset() {
    loop().execute(() -> socket.abort(new EOFException("the member hung up")));
  }

  public void evict(String why) {
    unsent.endAll();
    warnOfClosing(why);
    reset();
  }

  public void warnOfClosing(String why) {
    port.tls().log().warn("Closed a connection from %s, because %s.".formatted(remote, why));
  }

  public void hungUp() {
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
