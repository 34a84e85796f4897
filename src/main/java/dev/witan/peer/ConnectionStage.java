package dev.witan.peer;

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
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.pekko.Done;
import org.apache.pekko.stream.Attributes;
import org.apache.pekko.stream.FlowShape;
import org.apache.pekko.stream.Inlet;
import org.apache.pekko.stream.Outlet;
import org.apache.pekko.stream.SubscriptionWithCancelException.NonFailureCancellation;
import org.apache.pekko.stream.stage.AbstractInHandler;
import org.apache.pekko.stream.stage.AbstractOutHandler;
import org.apache.pekko.stream.stage.AsyncCallback;
import org.apache.pekko.stream.stage.GraphStage;
import org.apache.pekko.stream.stage.GraphStageLogic;
import org.apache.pekko.stream.stage.TimerGraphStageLogic;
import org.apache.pekko.util.ByteString;
import org.jspecify.annotations.Nullable;

/**
 * Speaks the protocol on one connection: preambles, frames, keep-alives and closing. One stage does
 * both directions, fused with Pekko's TCP stage, so a frame crosses no further thread.
 */
final class ConnectionStage extends GraphStage<FlowShape<ByteString, ByteString>> {
  static final int MAX_UNFINISHED_READS = 8;

  // Silence is counted in ticks, not read off a clock, so a pause of our own process is not held
  // against the other end.
  private static final int SILENT_TICKS = 8;
  private static final int CLOSING_TICKS = 4;

  private final Inlet<ByteString> in = Inlet.create("peer.in");
  private final Outlet<ByteString> out = Outlet.create("peer.out");
  private final FlowShape<ByteString, ByteString> shape = FlowShape.of(in, out);

  private final Connection connection;
  private final Preamble ours;
  private final Map<Preamble, Receiver> receivers;
  private final Duration silence;

  /** {@code receivers} holds one for each preamble that the other end may send. */
  ConnectionStage(
      Connection connection, Preamble ours, Map<Preamble, Receiver> receivers, Duration silence) {
    this.connection = connection;
    this.ours = ours;
    this.receivers = receivers;
    this.silence = silence;
  }

  @Override
  public FlowShape<ByteString, ByteString> shape() {
    return shape;
  }

  @Override
  public GraphStageLogic createLogic(Attributes attributes) {
    return new Logic();
  }

  private final class Logic extends TimerGraphStageLogic {
    private final ByteBuffer theirs = ByteBuffer.allocate(Preamble.LENGTH);
    private final FrameDecoder decoder = new FrameDecoder(connection.maxFrameBytes);
    private final AtomicInteger unfinishedReads = new AtomicInteger();
    private final AsyncCallback<Done> wake = createAsyncCallback(done -> proceed());

    /** Null until their preamble is in. */
    private @Nullable Receiver receiver;

    private @Nullable Throwable reason;
    private boolean preambleSent;
    private boolean wroteThisTick;
    private int silentTicks;
    private int closingTicks;

    Logic() {
      super(shape);
      setHandler(
          in,
          new AbstractInHandler() {
            @Override
            public void onPush() {
              try {
                read(grab(in).toArrayUnsafe());
                proceed();
              } catch (IOException e) {
                abort(e);
              }
            }

            @Override
            public void onUpstreamFinish() {
              abort(new EOFException("the connection was closed"));
            }

            @Override
            public void onUpstreamFailure(Throwable cause) {
              abort(cause);
            }
          });
      setHandler(
          out,
          new AbstractOutHandler() {
            @Override
            public void onPull() {
              proceed();
            }

            @Override
            public void onDownstreamFinish(Throwable cause) {
              abort(
                  cause instanceof NonFailureCancellation
                      ? new EOFException("the connection was closed")
                      : cause);
            }
          });
    }

    @Override
    public void preStart() {
      connection.attach(() -> wake.invoke(Done.done()));
      Duration tick = silence.dividedBy(SILENT_TICKS);
      scheduleWithFixedDelay("tick", tick, tick);
      proceed();
    }

    private void read(byte[] bytes) throws IOException {
      if (connection.isClosing()) return;
      int offset = 0;
      if (receiver == null) {
        offset = Math.min(theirs.remaining(), bytes.length);
        theirs.put(bytes, 0, offset);
        // Half a preamble is still silence, or a stranger could hold a place by trickling.
        if (theirs.hasRemaining()) return;
        receiver = receivers.get(Preamble.parse(theirs.array()));
        if (receiver == null) throw new ProtocolException("the other end is not a member");
        connection.opened.complete(connection);
      }
      silentTicks = 0;
      List<Frame> frames = decoder.decode(bytes, offset);
      if (!frames.isEmpty()) track(receiver.received(frames, connection));
    }

    private void track(CompletionStage<?> read) {
      unfinishedReads.incrementAndGet();
      Stages.always(
          read,
          () -> {
            if (unfinishedReads.getAndDecrement() == MAX_UNFINISHED_READS) wake.invoke(Done.done());
          });
    }

    /** Reads and writes as far as demand allows. */
    private void proceed() {
      // Read before the outbox, so that whatever was sent before the close is seen there.
      boolean closing = connection.isClosing();
      if (closing && receiver == null) {
        abort(new EOFException("the connection was given up"));
        return;
      }
      boolean mayRead = closing || unfinishedReads.get() < MAX_UNFINISHED_READS;
      if (mayRead && !hasBeenPulled(in)) tryPull(in);
      if (!isAvailable(out)) return;

      if (!preambleSent) {
        // The acceptor says nothing to a stranger.
        if (ours == Preamble.WELCOME && receiver == null) return;
        preambleSent = true;
        write(ours.bytes());
      } else if (connection.hasFramesOrSleep()) {
        try {
          write(connection.outbox.take());
        } catch (IOException e) {
          abort(e);
        }
      } else if (closing) {
        // Only half: a reset could destroy what the other end has yet to read. It hangs up then.
        complete(out);
      }
    }

    private void write(byte[] bytes) {
      wroteThisTick = true;
      push(out, ByteString.fromArrayUnsafe(bytes));
    }

    @Override
    public void onTimer(Object key) {
      // While we are not reading, hearing nothing says nothing about the other end.
      if (hasBeenPulled(in)) silentTicks++;
      if (connection.isClosing()) closingTicks++;

      if (silentTicks > SILENT_TICKS) {
        abort(new SocketTimeoutException("nothing heard for " + silence.toMillis() + " ms"));
      } else if (closingTicks > CLOSING_TICKS) {
        abort(new EOFException("the connection was given up"));
      } else if (receiver != null && !wroteThisTick && isAvailable(out)) {
        connection.send(Frame.empty(Frame.Type.KEEP_ALIVE), Lane.CONTROL);
      }
      wroteThisTick = false;
    }

    /** Resets the connection, as an orderly close would wait for ever on one that is not read. */
    private void abort(Throwable cause) {
      if (reason == null) reason = cause;
      failStage(cause);
    }

    @Override
    public void postStop() {
      connection.ended(reason != null ? reason : new EOFException("the connection was stopped"));
    }
  }
}
