package dev.witan.edge;

import dev.witan.wire.RpcException;
import java.time.Duration;
import org.apache.pekko.http.impl.engine.http2.ConfigurablePing;
import org.apache.pekko.stream.Attributes;
import org.apache.pekko.stream.BidiShape;
import org.apache.pekko.stream.Inlet;
import org.apache.pekko.stream.Outlet;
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

  /** Pekko hangs up on the answer to a ping with any payload but its own. */
  private static final ByteString PING =
      ByteString.fromInts(0, 0, 8, FrameScanner.PING, 0, 0, 0, 0, 0)
          .concat(ConfigurablePing.Ping().data());

  private enum Timer {
    GREETING,
    SILENCE,
    FLOOD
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
    private final Traffic traffic = new Traffic(connection.unsent);
    private final AuthorityRepair repair = new AuthorityRepair();
    private long heardAt = System.nanoTime();
    private boolean probed;
    private boolean pingDue;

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
      probed = false;
      ByteString repaired = repair.accept(chunk);
      if (repaired.isEmpty()) {
        read();
        return;
      }
      boolean first = !traffic.hasBegun();
      traffic.received(repaired);
      if (first && traffic.isHttp2() && !interval.isZero()) scheduleOnce(Timer.SILENCE, interval);
      traffic.violation().ifPresentOrElse(this::close, () -> push(toHttp, repaired));
    }

    private void read() {
      if (!isAvailable(toHttp) || hasBeenPulled(fromSocket)) return;
      if (!traffic.isFlooding()) tryPull(fromSocket);
      else if (!isTimerActive(Timer.FLOOD)) scheduleOnce(Timer.FLOOD, SECOND);
    }

    private void write() {
      if (isClosed(fromHttp) && !isAvailable(fromHttp)) complete(toSocket);
      if (!isAvailable(toSocket)) return;
      if (pingDue && traffic.isBetweenFrames()) {
        pingDue = false;
        push(toSocket, PING);
      } else if (isAvailable(fromHttp)) {
        ByteString chunk = grab(fromHttp);
        traffic.sent(chunk);
        push(toSocket, chunk);
        if (isClosed(fromHttp)) complete(toSocket);
      } else if (!hasBeenPulled(fromHttp)) {
        pull(fromHttp);
      }
    }

    @Override
    public void onTimer(Object key) {
      switch ((Timer) key) {
        case GREETING -> {
          if (!traffic.hasBegun()) failStage(new RpcException(EdgeErrors.CANCELLED));
        }
        case FLOOD -> {
          traffic.secondPassed();
          read();
        }
        case SILENCE -> checkSilence();
      }
    }

    private void checkSilence() {
      Duration left = interval.minusNanos(System.nanoTime() - heardAt);
      if (probed) {
        close("it did not answer a ping within --grpc-keepalive-timeout");
      } else if (left.isNegative()) {
        probed = true;
        pingDue = true;
        write();
        scheduleOnce(Timer.SILENCE, timeout);
      } else {
        scheduleOnce(Timer.SILENCE, left);
      }
    }

    /** Resets the connection, as an orderly close would wait for ever on one that is not read. */
    private void close(String why) {
      connection.warnOfClosing(why);
      failStage(new RpcException(EdgeErrors.CANCELLED));
    }

    @Override
    public void postStop() {
      connection.closed();
    }
  }
}
