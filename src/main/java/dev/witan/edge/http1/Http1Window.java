package dev.witan.edge.http1;

import dev.witan.edge.http.RequestBody;
import dev.witan.net.Socket;

/** HTTP/1.1 has no windows, so a client that is ahead of its reader is not read. */
final class Http1Window implements RequestBody.Window {
  private static final int MAX_AHEAD_BYTES = 16 << 10;

  private final Socket socket;
  private long ahead;
  private boolean held;

  Http1Window(Socket socket) {
    this.socket = socket;
  }

  void arrived(int bytes) {
    consumed(-bytes);
  }

  @Override
  public void consumed(int bytes) {
    ahead -= bytes;
    socket.setReading(!held && ahead < MAX_AHEAD_BYTES);
  }

  /** Whether later requests wait for the one under way. */
  void hold(boolean waiting) {
    held = waiting;
    consumed(0);
  }

  /** A body that was taken whole is never reported as consumed. */
  void requestEnded() {
    ahead = 0;
  }
}
