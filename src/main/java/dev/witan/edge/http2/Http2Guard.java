package dev.witan.edge.http2;

import dev.witan.edge.http.ClientConnection;
import dev.witan.edge.limits.Limits;
import dev.witan.net.Loop;
import io.netty.channel.ChannelHandlerContext;
import io.netty.handler.codec.http2.Http2ConnectionEncoder;
import io.netty.handler.codec.http2.Http2Error;
import io.netty.handler.codec.http2.Http2Exception;
import io.netty.handler.codec.http2.Http2Settings;
import java.io.EOFException;
import java.time.Duration;
import java.util.Collection;
import java.util.EnumMap;
import java.util.Map;

/**
 * Bounds what one HTTP/2 connection costs before any handler sees it. It stops reading from one
 * that floods, probes a silent one, and closes a dead one.
 */
@SuppressWarnings("FutureReturnValueIgnored") // A channel's failures end in its close.
public final class Http2Guard {
  public static final int FLOOD_FRAMES_PER_SECOND = 100;

  private static final Duration SECOND = Duration.ofSeconds(1);
  private static final Duration PAUSE = Duration.ofMillis(10);

  /** Handlers that take this many pauses to read are waiting for the client, which waits for us. */
  private static final int MAX_PAUSES = 500;

  private enum Timer {
    SILENCE,
    FLOOD,
    BACKLOG,
    THROTTLE,
    END
  }

  private final ChannelHandlerContext context;
  private final Http2ConnectionEncoder encoder;
  private final ClientConnection client;
  private final Collection<Http2Call> open;
  private final Throttle throttle;
  private final Duration interval;
  private final Duration timeout;
  private final Map<Timer, Loop.Timer> timers = new EnumMap<>(Timer.class);
  private long overheadFrames;
  private long heardAt = System.nanoTime();
  private boolean probed;
  private int pauses;

  Http2Guard(
      ChannelHandlerContext context,
      Http2ConnectionEncoder encoder,
      ClientConnection client,
      Collection<Http2Call> open) {
    this.context = context;
    this.encoder = encoder;
    this.client = client;
    this.open = open;
    throttle = new Throttle(client.port.settings().maxConcurrentStreams());
    interval = client.port.settings().keepaliveInterval();
    timeout = client.port.settings().keepaliveTimeout();
    if (!interval.isZero()) start(Timer.SILENCE, interval, this::checkSilence);
  }

  void charge(Http2Call call, long bytes) throws Http2Exception {
    addState(call, bytes);
    if (client.calls.isOverShare()) throw overShare();
  }

  static Http2Exception overShare() {
    return Http2Exception.connectionError(
        Http2Error.ENHANCE_YOUR_CALM, ClientConnection.OVER_SHARE);
  }

  void chargeForStreaming(Http2Call call) {
    call.streamed = true;
    addState(call, Limits.BYTES_PER_STREAMED_CALL - Limits.BYTES_PER_CALL);
  }

  /** A handler has taken some of a request. */
  void read() {
    if (pauses > 0) pace();
  }

  /**
   * Ending a call's actors takes tasks, so it counts until those have had their turn. Otherwise a
   * client could begin and end calls faster than the loop is rid of them.
   */
  void releaseAfterItsTasks(Http2Call call) {
    client.loop().execute(() -> release(call));
  }

  void release(Http2Call call) {
    client.calls.giveBack(call.stateBytes);
    call.stateBytes = 0;
  }

  /** A frame came that costs us an answer or a look, and carries no call. */
  void countOverhead() {
    overheadFrames++;
  }

  /** A frame of an answer left. gRPC's clients ping as often as data comes, to size windows. */
  void content() {
    if (overheadFrames > 0 && --overheadFrames == FLOOD_FRAMES_PER_SECOND) pace();
  }

  void heard() {
    heardAt = System.nanoTime();
    if (probed) start(Timer.SILENCE, interval, this::checkSilence);
    probed = false;
    pace();
  }

  /** Asks the client for fewer calls at a time, and lifts that again by itself. */
  void throttle() {
    throttle.noteRefusal();
    if (!timers.containsKey(Timer.THROTTLE)) tellAllowance();
  }

  void giveUpAfter(Duration delay) {
    start(
        Timer.END,
        delay,
        () -> client.socket.abort(new EOFException("it did not take our goodbye")));
  }

  void stop() {
    timers.values().forEach(Loop.Timer::cancel);
    timers.clear();
  }

  private void addState(Http2Call call, long bytes) {
    call.stateBytes += bytes;
    client.calls.take(bytes);
  }

  /** Decides whether to read. */
  private void pace() {
    boolean flooding = overheadFrames > FLOOD_FRAMES_PER_SECOND;
    boolean behind = client.unread.isOverShare();
    client.socket.setReading(!flooding && !behind);
    // Not only in a flood, or the pings of a quiet hour would add up to one.
    if (overheadFrames > 0 && !timers.containsKey(Timer.FLOOD))
      start(Timer.FLOOD, SECOND, this::decayOverhead);
    if (!behind) {
      pauses = 0;
    } else if (pauses > MAX_PAUSES) {
      client.evict(
          "requests that wait to be read have reached their limit, and it has more than its share");
    } else if (!timers.containsKey(Timer.BACKLOG)) {
      pauses++;
      start(Timer.BACKLOG, PAUSE, this::pace);
    }
  }

  private void decayOverhead() {
    overheadFrames = Math.max(0, overheadFrames - FLOOD_FRAMES_PER_SECOND);
    pace();
  }

  private void tellAllowance() {
    if (!throttle.isActive()) return;
    // Nothing piles up for a client that does not read.
    if (context.channel().isWritable()) {
      long lasting = open.stream().filter(call -> call.answer != null && call.streamed).count();
      var allowance = new Http2Settings().maxConcurrentStreams(throttle.next((int) lasting));
      // Past the encoder, which would refuse the calls that are on their way.
      encoder.frameWriter().writeSettings(context, allowance, context.newPromise());
      context.flush();
    }
    start(Timer.THROTTLE, Throttle.PERIOD, this::tellAllowance);
  }

  private void checkSilence() {
    Duration left = interval.minusNanos(System.nanoTime() - heardAt);
    if (probed) {
      client.evict("it did not answer a ping within --grpc-keepalive-timeout");
    } else if (left.isNegative()) {
      probed = true;
      encoder.writePing(context, false, 0, context.newPromise());
      context.flush();
      start(Timer.SILENCE, timeout, this::checkSilence);
    } else {
      start(Timer.SILENCE, left, this::checkSilence);
    }
  }

  private void start(Timer name, Duration delay, Runnable task) {
    if (!context.channel().isActive()) return;
    Runnable due =
        () -> {
          timers.remove(name);
          task.run();
        };
    Loop.Timer replaced = timers.put(name, client.loop().schedule(delay, due));
    if (replaced != null) replaced.cancel();
  }
}
