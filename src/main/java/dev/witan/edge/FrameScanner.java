package dev.witan.edge;

import java.nio.ByteBuffer;
import org.apache.pekko.util.ByteString;

/** Finds the headers of HTTP/2's frames in one direction of a connection, and keeps no payload. */
final class FrameScanner {
  static final int HEADER_BYTES = 9;
  static final int PREFACE_BYTES = 24;

  static final int DATA = 0;
  static final int HEADERS = 1;
  static final int RESET = 3;
  static final int SETTINGS = 4;
  static final int PING = 6;
  static final int WINDOW_UPDATE = 8;
  static final int CONTINUATION = 9;

  /** On a ping, the same bit marks the answer. */
  static final int END_STREAM = 1;

  interface Listener {
    void frame(int type, int flags, int stream, int length);
  }

  private final ByteBuffer header = ByteBuffer.allocate(HEADER_BYTES);
  private final Listener listener;
  private int skipping;

  FrameScanner(int leadingBytes, Listener listener) {
    skipping = leadingBytes;
    this.listener = listener;
  }

  boolean isBetweenFrames() {
    return skipping == 0 && header.position() == 0;
  }

  void scan(ByteString chunk) {
    for (ByteBuffer bytes : chunk.getByteBuffers()) {
      while (bytes.hasRemaining()) {
        int skipped = Math.min(skipping, bytes.remaining());
        bytes.position(bytes.position() + skipped);
        skipping -= skipped;
        while (bytes.hasRemaining() && header.hasRemaining()) header.put(bytes.get());
        if (header.hasRemaining()) break;
        skipping = header.getInt(0) >>> 8;
        header.clear();
        listener.frame(
            Byte.toUnsignedInt(header.get(3)),
            header.get(4),
            header.getInt(5) & Integer.MAX_VALUE,
            skipping);
      }
    }
  }
}
