package dev.witan.peer;

import com.google.common.base.Ascii;
import com.google.protobuf.ByteString;
import com.google.protobuf.BytesValue;
import com.google.protobuf.StringValue;
import com.google.protobuf.UInt32Value;
import dev.witan.peer.Transport.Lane;
import dev.witan.peer.Transport.Listener;
import dev.witan.wire.peer.Envelope;
import java.io.IOException;
import java.io.InputStream;
import java.io.InterruptedIOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Executor;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;

/**
 * Receives one snapshot. The sender is paced by credit, not by leaving the socket unread, so a slow
 * disk can be told from a dead connection.
 */
final class IncomingSnapshot implements PeerConnection.Receiver {
  static final int WINDOW_CHUNKS = 64;

  private static final int MAX_REASON_CHARS = 1000;

  private final Listener listener;
  private final Semaphore permits;
  private final Executor blocking;
  private final Duration stall;

  /** Has room for a window and the end. */
  private final BlockingQueue<Frame> arrived = new LinkedBlockingQueue<>(WINDOW_CHUNKS + 1);

  private volatile boolean offered;

  IncomingSnapshot(Listener listener, Semaphore permits, Executor blocking, Duration stall) {
    this.listener = listener;
    this.permits = permits;
    this.blocking = blocking;
    this.stall = stall;
  }

  boolean hasHeard() {
    return offered;
  }

  @Override
  public CompletionStage<?> received(List<Frame> frames, PeerConnection connection)
      throws IOException {
    for (Frame frame : frames) {
      if (!offered) {
        offered = true;
        begin(frame.envelope(), connection);
      } else {
        boolean expected = frame.type() == Frame.Type.CHUNK || frame.type() == Frame.Type.END;
        if (!expected || !arrived.offer(frame)) throw frame.unexpected();
      }
    }
    return READY;
  }

  private void begin(Envelope offer, PeerConnection connection) {
    if (!permits.tryAcquire()) {
      answer(connection, refusal("too many snapshots are arriving at once"));
      return;
    }
    // Wakes a reader that waits. If the queue is full, none does.
    connection.onClosed(reason -> arrived.offer(Frame.empty(Frame.Type.KEEP_ALIVE)));
    try {
      StageCallbacks.onOutcome(
          CompletableFuture.supplyAsync(() -> consume(offer, connection), blocking),
          verdict -> finish(connection, verdict),
          error -> finish(connection, refusal(StageCallbacks.describe(error))));
    } catch (RejectedExecutionException e) {
      finish(connection, refusal("the member is busy or stopping"));
    }
  }

  private Frame consume(Envelope offer, PeerConnection connection) {
    try {
      listener.snapshot(offer, new Bytes(connection));
      return Frame.empty(Frame.Type.ACKNOWLEDGED);
    } catch (IOException e) {
      return refusal(StageCallbacks.describe(e));
    }
  }

  private void finish(PeerConnection connection, Frame verdict) {
    permits.release();
    answer(connection, verdict);
  }

  private static void answer(PeerConnection connection, Frame verdict) {
    connection.send(verdict, Lane.CONTROL);
    connection.close();
  }

  private static Frame refusal(String reason) {
    return new Frame(
        Frame.Type.REFUSED, StringValue.of(Ascii.truncate(reason, MAX_REASON_CHARS, "...")));
  }

  private final class Bytes extends InputStream {
    private final PeerConnection connection;
    private ByteBuffer chunk = ByteString.EMPTY.asReadOnlyByteBuffer();
    private boolean ended;

    /** Given at the first read, so that an offer refused unread costs no transfer. */
    private int creditOwed = WINDOW_CHUNKS;

    Bytes(PeerConnection connection) {
      this.connection = connection;
    }

    @Override
    public int read() throws IOException {
      return fill() ? Byte.toUnsignedInt(chunk.get()) : -1;
    }

    @Override
    public int read(byte[] bytes, int offset, int length) throws IOException {
      Objects.checkFromIndexSize(offset, length, bytes.length);
      if (length == 0) return 0;
      if (!fill()) return -1;
      int count = Math.min(length, chunk.remaining());
      chunk.get(bytes, offset, count);
      return count;
    }

    /** Returns false at the end. */
    private boolean fill() throws IOException {
      while (!ended && !chunk.hasRemaining()) {
        if (creditOwed >= WINDOW_CHUNKS / 4) {
          connection.send(new Frame(Frame.Type.CREDIT, UInt32Value.of(creditOwed)), Lane.CONTROL);
          creditOwed = 0;
        }
        Frame frame = next();
        if (frame.body() instanceof BytesValue bytes) {
          chunk = bytes.getValue().asReadOnlyByteBuffer();
          creditOwed++;
        }
        ended = frame.type() == Frame.Type.END;
      }
      return !ended;
    }

    private Frame next() throws IOException {
      if (connection.isClosing()) throw new IOException("the snapshot's connection broke");
      try {
        Frame frame = arrived.poll(stall.toNanos(), TimeUnit.NANOSECONDS);
        if (frame != null) return frame;
        throw new IOException("the sender stalled for " + stall.toMillis() + " ms");
      } catch (InterruptedException e) {
        Thread.currentThread().interrupt();
        throw new InterruptedIOException("the transfer was interrupted");
      }
    }
  }
}
