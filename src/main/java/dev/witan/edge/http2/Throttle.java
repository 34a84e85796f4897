package dev.witan.edge.http2;

import java.time.Duration;

/**
 * Asks a client whose large requests are refused to make few calls at a time, and queue the rest.
 * Calls take turns by the frame, so among thousands that try again none would ever arrive whole.
 */
public final class Throttle {
  public static final int FEWEST_CALLS = 4;
  static final Duration PERIOD = Duration.ofMillis(250);

  private final int most;
  private boolean refused;
  private int calls;

  public Throttle(int most) {
    this.most = most;
    calls = most;
  }

  public void noteRefusal() {
    refused = true;
  }

  public boolean isActive() {
    return refused || calls < most;
  }

  /** The calls to allow in the next period, which leaves room for the streams that last. */
  public int next(int lasting) {
    calls = Math.min(refused ? FEWEST_CALLS : 2 * calls, most);
    refused = false;
    return Math.min(lasting + calls, most);
  }
}
