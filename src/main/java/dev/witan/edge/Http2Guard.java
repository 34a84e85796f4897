package dev.witan.edge;

import dev.witan.edge.Frames.Violation;
import dev.witan.net.Conduit;
import dev.witan.net.Loop;
import java.io.EOFException;
import java.time.Duration;
import java.util.Collection;
import java.util.EnumMap;
import java.util.Map;

/**
 * Bounds what one HTTP/2 connection costs before any handler sees it. It stops reading from one
 * that floods, probes a silent one, and closes a dead one.
 */
final class Http2Guard {
  static final int FLOOD_FRAMES_PER_SECOND = 100;

  /** The frames that we owe a client which asks and does not read. */
  private static final int MAX_QUEUED_BYTES = 32 << 10;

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

  private final Conduit conduit;
  private final ClientConnection client;
  private final Crowd crowd;
  private final Http2Writer writer;
  private final Collection<Http2Stream> open;
  private final Duration interval;
  private final Duration timeout;
  private final Map<Timer, Loop.Timer> timers = new EnumMap<>(Timer.class);
  private long stateBytes;
  private long unreadBytes;
  private long chatter;
  private long heardAt = System.nanoTime();
  private boolean probed;
  private int pauses;

  Http2Guard(
      Conduit conduit,
      ClientConnection client,
      Doorway doorway,
      Http2Writer writer,
      Collection<Http2Stream> open) {
    this.conduit = conduit;
    this.client = client;
    this.writer = writer;
    this.open = open;
    crowd = doorway.crowd();
    interval = doorway.settings().keepaliveInterval();
    timeout = doorway.settings().keepaliveTimeout();
    if (!interval.isZero()) start(Timer.SILENCE, interval, this::checkSilence);
  }

  void charge(Http2Stream stream, int bytes) throws Violation {
    addState(stream, bytes);
    requireShare();
  }

  void chargeForStreaming(Http2Stream stream) {
    addState(stream, Limits.BYTES_PER_STREAMED_CALL - Limits.BYTES_PER_CALL);
  }

  void arrived(Http2Stream stream, int bytes) throws Violation {
    addUnread(stream, bytes);
    requireShare();
  }

  void read(Http2Stream stream, int bytes) {
    addUnread(stream, -bytes);
    if (pauses > 0) pace();
  }

  /**
   * Ending a call's actors takes tasks, so it counts until those have had their turn. Otherwise a
   * client could begin and end calls faster than the loop is rid of them.
   */
  void releaseAfterItsTasks(Http2Stream stream) {
    conduit.loop().execute(() -> release(stream));
  }

  void release(Http2Stream stream) {
    addState(stream, -stream.stateBytes);
    addUnread(stream, -stream.unreadBytes);
  }

  /** A frame came that costs us an answer or a look, and carries no call. */
  void chatter() {
    chatter++;
  }

  /** A frame of an answer left. gRPC's clients ping as often as data comes, to size windows. */
  void content() {
    if (chatter > 0) chatter--;
  }

  void heard() {
    heardAt = System.nanoTime();
    if (probed) start(Timer.SILENCE, interval, this::checkSilence);
    probed = false;
    pace();
  }

  void wrote() {
    if (client.throttle.isActive() && !timers.containsKey(Timer.THROTTLE)) throttle();
    pace();
  }

  void giveUpAfter(Duration delay) {
    start(Timer.END, delay, () -> conduit.abort(new EOFException("it did not take our goodbye")));
  }

  void stop() {
    timers.values().forEach(Loop.Timer::cancel);
    timers.clear();
  }

  private void requireShare() throws Violation {
    Frames.require(
        !crowd.isOverShare(crowd.calls, stateBytes),
        Frames.ENHANCE_YOUR_CALM,
        "open calls have reached their limit, and it has more than its share");
  }

  private void addState(Http2Stream stream, int bytes) {
    stream.stateBytes += bytes;
    stateBytes += bytes;
    crowd.calls.take(bytes);
  }

  private void addUnread(Http2Stream stream, int bytes) {
    if (bytes == 0) return;
    stream.unreadBytes += bytes;
    unreadBytes += bytes;
    crowd.unread.take(bytes);
  }

  /** Decides whether to read. */
  private void pace() {
    boolean flooding = chatter > FLOOD_FRAMES_PER_SECOND;
    boolean behind = crowd.isOverShare(crowd.unread, unreadBytes);
    conduit.setReading(!flooding && !behind && writer.queuedBytes() < MAX_QUEUED_BYTES);
    // Not only in a flood, or the pings of a quiet hour would add up to one.
    if (chatter > 0 && !timers.containsKey(Timer.FLOOD)) start(Timer.FLOOD, SECOND, this::forgive);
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

  private void forgive() {
    chatter = Math.max(0, chatter - FLOOD_FRAMES_PER_SECOND);
    pace();
  }

  private void throttle() {
    // Nothing piles up for a client that does not read.
    if (writer.queuedBytes() < MAX_QUEUED_BYTES) {
      long lasting =
          open.stream().filter(call -> call.answer != null && call.answer.isStreamed()).count();
      writer.send(Frames.maxConcurrentStreams(client.throttle.next((int) lasting)));
    }
    start(Timer.THROTTLE, Throttle.PERIOD, this::wrote);
  }

  private void checkSilence() {
    Duration left = interval.minusNanos(System.nanoTime() - heardAt);
    if (probed) {
      client.evict("it did not answer a ping within --grpc-keepalive-timeout");
    } else if (left.isNegative()) {
      probed = true;
      writer.send(Frames.ping(0, 0));
      start(Timer.SILENCE, timeout, this::checkSilence);
    } else {
      start(Timer.SILENCE, left, this::checkSilence);
    }
  }

  private void start(Timer name, Duration delay, Runnable task) {
    Loop.Timer replaced =
        timers.put(
            name,
            conduit
                .loop()
                .schedule(
                    delay,
                    () -> {
                      timers.remove(name);
                      task.run();
                    }));
    if (replaced != null) replaced.cancel();
  }
}
