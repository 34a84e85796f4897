package dev.witan.peer;

import com.google.protobuf.ByteString;
import com.google.protobuf.BytesValue;
import com.google.protobuf.StringValue;
import com.google.protobuf.UInt32Value;
import dev.witan.peer.Transport.Lane;
import dev.witan.peer.Transport.SnapshotBody;
import dev.witan.wire.peer.Envelope;
import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.io.OutputStream;
import java.net.URI;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Executor;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;

/** Sends one snapshot: the offer, a chunk for each credit that the receiver gives, the end. */
final class OutgoingSnapshot implements PeerConnection.Receiver {
  /** After the last byte, the receiver may have gigabytes to sync. */
  private static final int STALLS_TO_ACKNOWLEDGE = 5;

  private final PeerConnections network;
  private final Duration stall;
  private final Semaphore credit = new Semaphore(0);
  private final CompletableFuture<Void> outcome = new CompletableFuture<>();

  OutgoingSnapshot(PeerConnections network, Duration stall) {
    this.network = network;
    this.stall = stall;
  }

  CompletionStage<Void> send(List<URI> urls, Envelope offer, SnapshotBody body, Executor blocking) {
    // Frees a body that waits for credit.
    StageCallbacks.always(outcome, credit::release);
    StageCallbacks.onOutcome(
        network
            .dial(urls, Preamble.SNAPSHOT, this)
            .thenCompose(
                connection -> {
                  connection.onClosed(this::fail);
                  StageCallbacks.always(outcome, connection::close);
                  connection.send(offer, Lane.BULK);
                  return CompletableFuture.runAsync(() -> stream(body, connection), blocking);
                }),
        streamed -> awaitAcknowledgement(),
        this::fail);
    return outcome;
  }

  private void stream(SnapshotBody body, PeerConnection connection) {
    try {
      // Closing this stream does not end the snapshot: a body that fails may close it too.
      var out = new BufferedOutputStream(new Chunks(connection), Frame.CHUNK_BYTES);
      body.writeTo(out);
      out.flush();
      connection.send(Frame.empty(Frame.Type.END), Lane.BULK);
    } catch (IOException e) {
      fail(e);
    }
  }

  private void awaitAcknowledgement() {
    StageCallbacks.always(
        outcome,
        network.schedule(
                stall.multipliedBy(STALLS_TO_ACKNOWLEDGE),
                () -> fail(new IOException("the receiver stalled after the last byte")))
            ::cancel);
  }

  @Override
  public CompletionStage<?> received(List<Frame> frames, PeerConnection connection)
      throws IOException {
    for (Frame frame : frames) {
      switch (frame.type()) {
        case CREDIT -> {
          int chunks = ((UInt32Value) frame.body()).getValue();
          int room = IncomingSnapshot.WINDOW_CHUNKS - credit.availablePermits();
          if (chunks < 0 || chunks > room) throw frame.unexpected();
          credit.release(chunks);
        }
        case ACKNOWLEDGED -> outcome.complete(null);
        case REFUSED ->
            fail(new IOException("it was refused: " + ((StringValue) frame.body()).getValue()));
        default -> throw frame.unexpected();
      }
    }
    return READY;
  }

  private void fail(Throwable cause) {
    outcome.completeExceptionally(
        new IOException("Could not send a snapshot: " + StageCallbacks.describe(cause), cause));
  }

  private final class Chunks extends OutputStream {
    private final PeerConnection connection;

    Chunks(PeerConnection connection) {
      this.connection = connection;
    }

    @Override
    public void write(int value) throws IOException {
      write(new byte[] {(byte) value}, 0, 1);
    }

    @Override
    public void write(byte[] bytes, int offset, int length) throws IOException {
      for (int sent = 0; sent < length; ) {
        awaitCredit();
        int size = Math.min(Frame.CHUNK_BYTES, length - sent);
        var chunk = BytesValue.of(ByteString.copyFrom(bytes, offset + sent, size));
        connection.send(new Frame(Frame.Type.CHUNK, chunk), Lane.BULK);
        sent += size;
      }
    }

    private void awaitCredit() throws IOException {
      try {
        if (!outcome.isDone() && !credit.tryAcquire(stall.toNanos(), TimeUnit.NANOSECONDS)) {
          throw new IOException("the receiver stalled for " + stall.toMillis() + " ms");
        }
      } catch (InterruptedException e) {
        Thread.currentThread().interrupt();
        throw new InterruptedIOException("the transfer was interrupted");
      }
      if (outcome.isDone()) throw new IOException("the transfer has ended");
    }
  }
}
