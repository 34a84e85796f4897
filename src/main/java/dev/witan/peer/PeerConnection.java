package dev.witan.peer;

import dev.witan.peer.Transport.Lane;
import dev.witan.wire.peer.Envelope;
import java.io.IOException;
import java.net.SocketAddress;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The side of one TCP connection that any thread may use. {@link Framing} drives it. */
final class PeerConnection implements Transport.Link {
  private static final Logger log = LoggerFactory.getLogger(PeerConnection.class);

  /** Runs on the connection's loop, and must not block. */
  interface Receiver {
    CompletionStage<?> READY = CompletableFuture.completedStage(true);

    /** Incomplete results hold back reading. Throwing closes the connection. */
    CompletionStage<?> received(List<Frame> frames, PeerConnection connection) throws IOException;

    /** Bytes came that end no frame. */
    default void arriving() {}
  }

  final SocketAddress remote;
  final int maxFrameBytes;
  final Outbox outbox = new Outbox();

  /** Completes once the other end's preamble is in, and fails if the connection ends first. */
  final CompletableFuture<PeerConnection> opened = new CompletableFuture<>();

  /** Completes with the reason for the end. */
  final CompletableFuture<Throwable> closed = new CompletableFuture<>();

  private final AtomicBoolean writerAsleep = new AtomicBoolean();
  private final AtomicBoolean warned = new AtomicBoolean();
  private volatile Runnable wakeWriter = () -> {};
  private volatile Runnable beginClosing = () -> {};
  private volatile boolean closing;

  PeerConnection(SocketAddress remote, int maxFrameBytes) {
    this.remote = remote;
    this.maxFrameBytes = maxFrameBytes;
  }

  @Override
  public void send(Envelope envelope, Lane lane) {
    int size = envelope.getSerializedSize();
    if (size <= maxFrameBytes) {
      send(Frame.of(envelope), lane);
    } else if (!warned.getAndSet(true)) {
      // The other end would hang up on it, and lose everything behind it too.
      log.warn(
          "Dropped a message of {} bytes for {}: the limit is {}", size, remote, maxFrameBytes);
    }
  }

  void send(Frame frame, Lane lane) {
    if (!closing && outbox.offer(frame, lane) && writerAsleep.compareAndSet(true, false))
      wakeWriter.run();
  }

  /** Sends what is queued, for a short while, and ignores whatever else arrives. */
  void close() {
    closing = true;
    beginClosing.run();
  }

  boolean isClosing() {
    return closing;
  }

  void onClosed(Consumer<Throwable> action) {
    StageCallbacks.onOutcome(closed, action, action);
  }

  void attach(Runnable wakeWriter, Runnable beginClosing) {
    this.wakeWriter = wakeWriter;
    this.beginClosing = beginClosing;
    if (closing) beginClosing.run();
  }

  /** Whether there is something to write. If not, the next send wakes the writer. */
  boolean hasFramesOrSleep() {
    if (!outbox.isEmpty()) return true;
    writerAsleep.set(true);
    // A sender may have queued a frame just before, and seen the writer awake.
    return !outbox.isEmpty();
  }

  void ended(Throwable reason) {
    closing = true;
    // The member may hold on to a link long after its end.
    wakeWriter = () -> {};
    beginClosing = () -> {};
    outbox.clear();
    log.debug("The connection with {} ended: {}", remote, StageCallbacks.describe(reason));
    opened.completeExceptionally(reason);
    closed.complete(reason);
  }
}
