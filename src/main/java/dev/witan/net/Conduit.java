package dev.witan.net;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;

/**
 * One connection, as the protocol on it sees it. Only {@link #loop} and {@link #wantWrite} may be
 * called off the loop's thread, and no call reaches the handler before it returns.
 */
public interface Conduit {
  /**
   * A protocol. It is called on the loop's thread, and throwing resets the connection. The buffers
   * are used for another connection as soon as the call returns, and only those that are received
   * are sure to have arrays.
   */
  interface Handler {
    void received(ByteBuffer bytes) throws IOException;

    /**
     * Writes what fits, and tells whether more is ready. It is asked only when the socket takes.
     */
    boolean fill(ByteBuffer room) throws IOException;

    /** The other end sends no more. */
    void inputEnded() throws IOException;

    /** The last call, made exactly once. */
    void closed(Throwable reason);
  }

  Loop loop();

  /** Has the handler asked to fill. */
  void wantWrite();

  void setReading(boolean reading);

  /**
   * Ends the output once the handler has no more to write, and closes when the other end does or
   * after {@code linger}. Closing at once could destroy what the other end has yet to read.
   */
  void finish(Duration linger);

  /** Resets the connection, as an orderly close would wait for ever on one that is not read. */
  void abort(Throwable reason);
}
