package dev.witan.edge;

import java.time.Duration;
import org.apache.pekko.http.impl.engine.http2.ConfigurablePing;
import org.apache.pekko.stream.Attributes;
import org.apache.pekko.stream.BidiShape;
import org.apache.pekko.stream.Inlet;
import org.apache.pekko.stream.Outlet;
import org.apache.pekko.stream.StreamTcpException;
import org.apache.pekko.stream.stage.AbstractInHandler;
import org.apache.pekko.stream.stage.AbstractOutHandler;
import org.apache.pekko.stream.stage.AsyncCallback;
import org.apache.pekko.stream.stage.GraphStage;
import org.apache.pekko.stream.stage.GraphStageLogic;
import org.apache.pekko.stream.stage.TimerGraphStageLogic;
import org.apache.pekko.util.ByteString;

/**
 * Stands between a socket and Pekko HTTP. It probes a silent connection and closes a dead one,
 * which Pekko does not, and stops reading from one that floods.
 */
final class ConnectionGuard
    extends GraphStage<BidiShape<ByteString, ByteString, ByteString, ByteString>> {
  /** From connecting, through the TLS handshake, to the first request's first bytes. */
  private static final Duration GREETING = Duration.ofSeconds(30);

  private static final Duration SECOND = Duration.ofSeconds(1);
  private static final Duration PAUSE = Duration.ofMillis(10);

  /** Handlers that take this many pauses to read are waiting for the client, which waits for us. */
  private static final int MAX_PAUSES = 500;

  /** Pekko hangs up on the answer to a ping with any payload but its own. */
  private static final ByteString PING =
      ByteString.fromInts(0, 0, 8, FrameScanner.PING, 0, 0, 0, 0, 0)
          .concat(ConfigurablePing.Ping().data());

  private enum Timer {
    GREETING,
    SILENCE,
    FLOOD,
    BACKLOG,
    THROTTLE
  }

  private final Inlet<ByteString> fromHttp = Inlet.create("guard.fromHttp");
  private final Outlet<ByteString> toSocket = Outlet.create("guard.toSocket");
  private final Inlet<ByteString> fromSocket = Inlet.create("guard.fromSocket");
  private final Outlet<ByteString> toHttp = Outlet.create("guard.toHttp");
  private final ClientConnection connection;
  private final Duration interval;
  private final Duration timeout;

  ConnectionGuard(ClientConnection connection, Duration interval, Duration timeout) {
    this.connection = connection;
    this.interval = interval;
    this.timeout = timeout;
  }

  @Override
  public BidiShape<ByteString, ByteString, ByteString, ByteString> shape() {
    return BidiShape.of(fromHttp, toSocket, fromSocket, toHttp);
  }

  @Override
  public GraphStageLogic createLogic(Attributes attributes) {
    return new Logic();
  }

  private final class Logic extends TimerGraphStageLogic {
    private final Traffic traffic = new Traffic(connection.unsent, connection.unread);
    private final AuthorityRepair repair = new AuthorityRepair();
    private final UpgradeMask upgrades = new UpgradeMask();
    private long heardAt = System.nanoTime();
    private boolean probed;
    private ByteString ownFrames = ByteString.emptyByteString();

    private int pauses;
    private ByteString outgoing = ByteString.emptyByteString();

    Logic() {
      super(shape());
      setHandler(
          fromSocket,
          new AbstractInHandler() {
            @Override
            public void onPush() {
              received(grab(fromSocket));
            }

            @Override
            public void onUpstreamFinish() {
              connection.hungUp();
              complete(toHttp);
            }
          });
      setHandler(
          toHttp,
          new AbstractOutHandler() {
            @Override
            public void onPull() {
              read();
            }

            @Override
            public void onDownstreamFinish(Throwable cause) {
              cancel(fromSocket, cause);
            }
          });
      setHandler(
          fromHttp,
          new AbstractInHandler() {
            @Override
            public void onPush() {
              write();
            }

            @Override
            public void onUpstreamFinish() {
              write();
            }
          });
      setHandler(
          toSocket,
          new AbstractOutHandler() {
            @Override
            public void onPull() {
              write();
            }
          });
    }

    @Override
    public void preStart() {
      AsyncCallback<String> evict = createAsyncCallback(this::close);
      connection.onEviction(evict::invoke);
      scheduleOnce(Timer.GREETING, GREETING);
    }

    private void received(ByteString chunk) {
      heardAt = System.nanoTime();
      if (probed) scheduleOnce(Timer.SILENCE, interval);
      probed = false;
      ByteString repaired = repair.accept(chunk);
      if (repaired.isEmpty()) {
        read();
        return;
      }

      boolean first = !traffic.hasBegun();
      traffic.received(repaired);
      if (first && traffic.isHttp2() && !interval.isZero()) scheduleOnce(Timer.SILENCE, interval);
      traffic
          .violation()
          .ifPresentOrElse(
              this::close,
              () -> push(toHttp, traffic.isHttp2() ? repaired : upgrades.accept(repaired)));
    }

    private void read() {
      if (!isAvailable(toHttp) || hasBeenPulled(fromSocket)) return;
      if (traffic.isFlooding()) {
        if (!isTimerActive(Timer.FLOOD)) scheduleOnce(Timer.FLOOD, SECOND);
      } else if (!connection.unread.hasTooManyBytes()) {
        pauses = 0;
        tryPull(fromSocket);
      } else if (pauses < MAX_PAUSES) {
        scheduleOnce(Timer.BACKLOG, PAUSE);
      } else {
        close(
            "requests that wait to be read have reached their limit, and it has more than its share");
      }
    }

    /** A large answer leaves in pieces, since what the socket's stage takes counts as sent. */
    private void write() {
      if (connection.throttle.isActive() && traffic.isHttp2() && !isTimerActive(Timer.THROTTLE))
        throttle();
      if (outgoing.isEmpty() && isAvailable(fromHttp)) outgoing = grab(fromHttp);
      if (isAvailable(toSocket)) {
        if (ownFrames.nonEmpty() && traffic.isBetweenFrames()) {
          push(toSocket, ownFrames);
          ownFrames = ByteString.emptyByteString();
        } else if (outgoing.nonEmpty()) {
          boolean whole = outgoing.length() <= Pieces.BYTES;
          ByteString piece = whole ? outgoing : outgoing.take(Pieces.BYTES);
          outgoing = whole ? ByteString.emptyByteString() : outgoing.drop(Pieces.BYTES);
          traffic.sent(piece);
          push(toSocket, piece);
        } else if (!hasBeenPulled(fromHttp)) {
          tryPull(fromHttp);
        }
      }
      if (outgoing.isEmpty() && isClosed(fromHttp) && !isAvailable(fromHttp)) complete(toSocket);
    }

    private void throttle() {

      // Nothing piles up for a client that does not read.
      if (ownFrames.isEmpty()) ownFrames = connection.throttle.next(connection.unread.lasting());
      scheduleOnce(Timer.THROTTLE, Throttle.PERIOD);
    }

    @Override
    public void onTimer(Object key) {
      switch ((Timer) key) {
        case GREETING -> {
          if (!traffic.hasBegun()) failStage(new StreamTcpException("it sent no request"));
        }
        case FLOOD -> {
          traffic.secondPassed();
          read();
        }
        case SILENCE -> checkSilence();
        case THROTTLE -> write();
        case BACKLOG -> {
          pauses++;
          read();
        }
      }
    }

    private void checkSilence() {
      Duration left = interval.minusNanos(System.nanoTime() - heardAt);
      if (probed) {
        close("it did not answer a ping within --grpc-keepalive-timeout");
      } else if (left.isNegative()) {
        probed = true;
        if (ownFrames.isEmpty()) ownFrames = PING;
        write();
        scheduleOnce(Timer.SILENCE, timeout);
      } else {
        scheduleOnce(Timer.SILENCE, left);
      }
    }

    /** Resets the connection, as an orderly close would wait for ever on one that is not read. */
    private void close(String why) {
      connection.warnOfClosing(why);
      // Pekko logs any other kind as an error of its own.
      failStage(new StreamTcpException(why));
    }

    @Override
    public void postStop() {
      connection.closed();
    }
  }
}
