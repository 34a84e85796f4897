package dev.witan.edge;

import java.io.IOException;
import java.nio.ByteBuffer;

/** The vocabulary of HTTP/2, from RFC 9113. */
final class Frames {
  static final int HEADER_BYTES = 9;

  /** The protocol's defaults, which we never raise. */
  static final int MAX_PAYLOAD_BYTES = 16 << 10;

  static final int FIRST_WINDOW = 65_535;

  static final int DATA = 0;
  static final int HEADERS = 1;
  static final int PRIORITY = 2;
  static final int RESET = 3;
  static final int SETTINGS = 4;
  static final int PUSH_PROMISE = 5;
  static final int PING = 6;
  static final int GO_AWAY = 7;
  static final int WINDOW_UPDATE = 8;
  static final int CONTINUATION = 9;

  static final int END_STREAM = 1;
  static final int ACK = 1;
  static final int END_HEADERS = 4;
  static final int PADDED = 8;
  static final int HAS_PRIORITY = 0x20;

  static final int SETTING_BYTES = 6;
  static final short HEADER_TABLE_SIZE = 1;
  static final short MAX_CONCURRENT_STREAMS = 3;
  static final short INITIAL_WINDOW_SIZE = 4;

  static final int NO_ERROR = 0;
  static final int PROTOCOL_ERROR = 1;
  static final int INTERNAL_ERROR = 2;
  static final int FLOW_CONTROL_ERROR = 3;
  static final int STREAM_CLOSED = 5;
  static final int FRAME_SIZE_ERROR = 6;
  static final int REFUSED_STREAM = 7;
  static final int COMPRESSION_ERROR = 9;
  static final int ENHANCE_YOUR_CALM = 11;

  /** Ends the connection. The message completes "Closed a connection, because". */
  static final class Violation extends IOException {
    private static final long serialVersionUID = 1;

    final int code;

    Violation(int code, String why) {
      super(why);
      this.code = code;
    }
  }

  private Frames() {}

  static void require(boolean condition, int code, String otherwise) throws Violation {
    if (!condition) throw new Violation(code, otherwise);
  }

  static ByteBuffer begin(ByteBuffer out, int type, int flags, int stream, int length) {
    return out.putInt(length << 8 | type).put((byte) flags).putInt(stream);
  }

  /** A frame whose payload is yet to be put. */
  static ByteBuffer of(int type, int flags, int stream, int length) {
    return begin(ByteBuffer.allocate(HEADER_BYTES + length), type, flags, stream, length);
  }

  static byte[] reset(int stream, int code) {
    return of(RESET, 0, stream, Integer.BYTES).putInt(code).array();
  }

  static byte[] windowUpdate(int stream, int bytes) {
    return of(WINDOW_UPDATE, 0, stream, Integer.BYTES).putInt(bytes).array();
  }

  static byte[] ping(int flags, long payload) {
    return of(PING, flags, 0, Long.BYTES).putLong(payload).array();
  }

  static byte[] goAway(int lastStream, int code) {
    return of(GO_AWAY, 0, 0, 2 * Integer.BYTES).putInt(lastStream).putInt(code).array();
  }

  static byte[] maxConcurrentStreams(int most) {
    return of(SETTINGS, 0, 0, SETTING_BYTES).putShort(MAX_CONCURRENT_STREAMS).putInt(most).array();
  }
}
