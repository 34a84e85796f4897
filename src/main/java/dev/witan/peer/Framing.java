package dev.witan.peer;

import dev.witan.net.Loop;
import dev.witan.net.Socket;
import dev.witan.peer.PeerConnection.Receiver;
import dev.witan.peer.Transport.Lane;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.handler.codec.ByteToMessageDecoder;
import java.io.EOFException;
import java.io.IOException;
import java.net.ProtocolException;
import java.net.SocketTimeoutException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletionStage;
import org.jspecify.annotations.Nullable;

/** Speaks the protocol on one connection: preambles, frames, keep-alives and closing. */
@SuppressWarnings("FutureReturnValueIgnored") // A channel's failures end in its close.
final class Framing extends ByteToMessageDecoder {
  static final int MAX_UNFINISHED_READS = 8;

  // Silence is counted in ticks, not read off a clock, so a pause of our own process is not held
  // against the other end.
  private static final int SILENT_TICKS = 8;
  private static final int CLOSING_TICKS = 4;

  private final Socket socket;
  private final Channel channel;
  private final PeerConnection connection;
  private final Preamble ours;
  private final Map<Preamble, Receiver> receivers;
  private final Duration silence;
  private final FrameDecoder decoder;
  private final Runnable writeLater = this::writeLater;
  private Loop.Timer ticker;

  /** Null until their preamble is in. */
  private @Nullable Receiver receiver;

  private int unfinishedReads;
  private boolean writeDue;
  private boolean wroteThisTick;
  private boolean writingEnded;
  private int silentTicks;
  private int closingTicks;

  /** {@code receivers} holds one for each preamble that the other end may send. */
  Framing(
      Socket socket,
      PeerConnection connection,
      Preamble ours,
      Map<Preamble, Receiver> receivers,
      Duration silence) {
    this.socket = socket;
    this.connection = connection;
    this.ours = ours;
    this.receivers = receivers;
    this.silence = silence;
    channel = socket.channel();
    decoder = new FrameDecoder(connection.maxFrameBytes);
    setSingleDecode(true);
    socket.setLinger(silence);
    ticker = socket.loop().schedule(silence.dividedBy(SILENT_TICKS), this::tick);
    socket.onClosed(this::closed);
    connection.attach(
        () -> socket.loop().enter(writeLater), () -> socket.loop().execute(this::beginClosing));
  }

  @Override
  public void channelActive(ChannelHandlerContext context) {
    // The acceptor says nothing to a stranger.
    if (ours != Preamble.WELCOME) sendPreamble();
  }

  @Override
  protected void decode(ChannelHandlerContext context, ByteBuf bytes, List<Object> unused)
      throws IOException {
    if (connection.isClosing() || !channel.isActive()) {
      bytes.skipBytes(bytes.readableBytes());
      return;
    }
    if (receiver == null) {
      // Half a preamble is still silence, or a stranger could hold a place by trickling.
      if (bytes.readableBytes() < Preamble.LENGTH) return;
      receiver =
          receivers.get(Preamble.parse(ByteBufUtil.getBytes(bytes.readSlice(Preamble.LENGTH))));
      if (receiver == null) throw new ProtocolException("the other end is not a member");
      if (ours == Preamble.WELCOME) sendPreamble();
      writeLater();
      connection.opened.complete(connection);
    }
    silentTicks = 0;
    int before = bytes.readableBytes();
    List<Frame> frames = decoder.decode(bytes);
    if (!frames.isEmpty()) track(receiver.received(frames, connection));
    else if (before > Frame.HEADER_BYTES && before == bytes.readableBytes()) receiver.arriving();
  }

  @Override
  public void channelWritabilityChanged(ChannelHandlerContext context) {
    if (channel.isWritable()) writeLater();
  }

  private void sendPreamble() {
    channel.writeAndFlush(Unpooled.wrappedBuffer(ours.bytes()));
  }

  private void writeLater() {
    if (writeDue) return;
    writeDue = true;
    socket.loop().flushLater(this::write);
  }

  /** Frames stay in the outbox until the socket takes them, so that control frames can overtake. */
  private void write() {
    writeDue = false;
    if (receiver == null || writingEnded) return;
    try {
      while (channel.isWritable() && connection.hasFramesOrSleep()) {
        channel.write(Unpooled.wrappedBuffer(connection.outbox.take()));
        wroteThisTick = true;
      }
    } catch (IOException e) {
      socket.abort(e);
    }
    channel.flush();
    if (connection.isClosing() && connection.outbox.isEmpty()) {
      writingEnded = true;
      channel.close();
    }
  }

  private void closed(Throwable reason) {
    ticker.cancel();
    connection.ended(reason);
  }

  private void track(CompletionStage<?> read) {
    countReads(1);
    StageCallbacks.always(read, () -> socket.loop().enter(() -> countReads(-1)));
  }

  private void countReads(int change) {
    unfinishedReads += change;
    socket.setReading(isReading());
  }

  private boolean isReading() {
    return connection.isClosing() || unfinishedReads < MAX_UNFINISHED_READS;
  }

  private void beginClosing() {
    if (receiver == null) {
      socket.abort(new EOFException("the connection was given up"));
    } else {
      socket.setReading(true);
      writeLater();
    }
  }

  private void tick() {
    ticker = socket.loop().schedule(silence.dividedBy(SILENT_TICKS), this::tick);
    // While we are not reading, hearing nothing says nothing about the other end.
    if (isReading()) silentTicks++;
    if (connection.isClosing()) closingTicks++;
    if (silentTicks > SILENT_TICKS) {
      socket.abort(new SocketTimeoutException("nothing heard for " + silence.toMillis() + " ms"));
    } else if (closingTicks > CLOSING_TICKS) {
      socket.abort(new EOFException("the connection was given up"));
    } else if (receiver != null && !wroteThisTick && connection.outbox.isEmpty()) {
      connection.send(Frame.empty(Frame.Type.KEEP_ALIVE), Lane.CONTROL);
    }
    wroteThisTick = false;
  }
}
