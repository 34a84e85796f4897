package dev.witan.peer;

import dev.witan.net.Backlog;
import dev.witan.net.Conduit;
import dev.witan.net.Loop;
import dev.witan.peer.Connection.Receiver;
import dev.witan.peer.Transport.Lane;
import java.io.EOFException;
import java.io.IOException;
import java.net.ProtocolException;
import java.net.SocketTimeoutException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletionStage;
import org.jspecify.annotations.Nullable;

/** Speaks the protocol on one connection: preambles, frames, keep-alives and closing. */
final class Framing implements Conduit.Handler {
  static final int MAX_UNFINISHED_READS = 8;

  // Silence is counted in ticks, not read off a clock, so a pause of our own process is not held
  // against the other end.
  private static final int SILENT_TICKS = 8;
  private static final int CLOSING_TICKS = 4;

  private final Conduit conduit;
  private final Connection connection;
  private final Preamble ours;
  private final Map<Preamble, Receiver> receivers;
  private final Duration silence;
  private final ByteBuffer theirs = ByteBuffer.allocate(Preamble.LENGTH);
  private final FrameDecoder decoder;
  private final Backlog unsent = new Backlog();
  private Loop.Timer ticker;

  /** Null until their preamble is in. */
  private @Nullable Receiver receiver;

  private int unfinishedReads;
  private boolean wroteThisTick;
  private int silentTicks;
  private int closingTicks;

  /** {@code receivers} holds one for each preamble that the other end may send. */
  Framing(
      Conduit conduit,
      Connection connection,
      Preamble ours,
      Map<Preamble, Receiver> receivers,
      Duration silence) {
    this.conduit = conduit;
    this.connection = connection;
    this.ours = ours;
    this.receivers = receivers;
    this.silence = silence;
    decoder = new FrameDecoder(connection.maxFrameBytes);
    // The acceptor says nothing to a stranger.
    if (ours != Preamble.WELCOME) unsent.add(ours.bytes());
    ticker = conduit.loop().schedule(silence.dividedBy(SILENT_TICKS), this::tick);
    connection.attach(conduit::wantWrite, () -> conduit.loop().execute(this::beginClosing));
  }

  @Override
  public void received(ByteBuffer bytes) throws IOException {
    if (connection.isClosing()) return;
    if (receiver == null) {
      Backlog.move(bytes, theirs);
      // Half a preamble is still silence, or a stranger could hold a place by trickling.
      if (theirs.hasRemaining()) return;
      receiver = receivers.get(Preamble.parse(theirs.array()));
      if (receiver == null) throw new ProtocolException("the other end is not a member");
      if (ours == Preamble.WELCOME) unsent.add(ours.bytes());
      conduit.wantWrite();
      connection.opened.complete(connection);
    }
    silentTicks = 0;
    int start = bytes.arrayOffset() + bytes.position();
    List<Frame> frames = decoder.decode(bytes.array(), start, start + bytes.remaining());
    if (!frames.isEmpty()) track(receiver.received(frames, connection));
  }

  @Override
  public boolean fill(ByteBuffer room) throws IOException {
    while (unsent.drainTo(room) && receiver != null && connection.hasFramesOrSleep()) {
      unsent.add(connection.outbox.take());
      wroteThisTick = true;
    }
    return unsent.bytes() > 0;
  }

  @Override
  public void inputEnded() throws IOException {
    throw new EOFException("the connection was closed");
  }

  @Override
  public void closed(Throwable reason) {
    ticker.cancel();
    connection.ended(reason);
  }

  private void track(CompletionStage<?> read) {
    countReads(1);
    Stages.always(read, () -> conduit.loop().enter(() -> countReads(-1)));
  }

  private void countReads(int change) {
    unfinishedReads += change;
    conduit.setReading(isReading());
  }

  private boolean isReading() {
    return connection.isClosing() || unfinishedReads < MAX_UNFINISHED_READS;
  }

  private void beginClosing() {
    if (receiver == null) {
      conduit.abort(new EOFException("the connection was given up"));
    } else {
      conduit.setReading(true);
      conduit.finish(silence);
    }
  }

  private void tick() {
    ticker = conduit.loop().schedule(silence.dividedBy(SILENT_TICKS), this::tick);
    // While we are not reading, hearing nothing says nothing about the other end.
    if (isReading()) silentTicks++;
    if (connection.isClosing()) closingTicks++;
    if (silentTicks > SILENT_TICKS) {
      conduit.abort(new SocketTimeoutException("nothing heard for " + silence.toMillis() + " ms"));
    } else if (closingTicks > CLOSING_TICKS) {
      conduit.abort(new EOFException("the connection was given up"));
    } else if (receiver != null && !wroteThisTick && connection.outbox.isEmpty()) {
      connection.send(Frame.empty(Frame.Type.KEEP_ALIVE), Lane.CONTROL);
    }
    wroteThisTick = false;
  }
}
