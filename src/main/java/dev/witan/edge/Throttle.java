package dev.witan.edge;

import java.nio.ByteBuffer;
import java.time.Duration;
import org.apache.pekko.util.ByteString;

/**
 * Asks a client whose large requests are refused to make few calls at a time, and queue the rest.
 * Calls take turns by the frame, so among thousands that try again none would ever arrive whole.
 */
final class Throttle {
  static final int FEWEST_CALLS = 4;
  static final Duration PERIOD = Duration.ofMillis(250);

  private static final short MAX_CONCURRENT_STREAMS = 3;
  private static final int SETTING_BYTES = 6;

  private final int most;
  private volatile boolean refused;
  private int calls;

  Throttle(int most) {
    this.most = most;
    calls = most;
  }

  /** Any thread may call this. */
  void noteRefusal() {
    refused = true;
  }

  boolean isActive() {
    return refused || calls < most;
  }

  /** The frame to send at the start of each period, which leaves room for the streams that last. */
  ByteString next(int lasting) {
    calls = Math.min(refused ? FEWEST_CALLS : 2 * calls, most);
    refused = false;
    var frame =
        ByteBuffer.allocate(FrameScanner.HEADER_BYTES + SETTING_BYTES)
            .putInt(SETTING_BYTES << 8 | FrameScanner.SETTINGS);
    frame
        .position(FrameScanner.HEADER_BYTES)
        .putShort(MAX_CONCURRENT_STREAMS)
        .putInt(Math.min(lasting + calls, most));
    return ByteString.fromArrayUnsafe(frame.array());
  }
}
