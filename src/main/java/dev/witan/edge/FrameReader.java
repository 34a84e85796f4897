package dev.witan.edge;

import static dev.witan.edge.Frames.FRAME_SIZE_ERROR;
import static dev.witan.edge.Frames.PROTOCOL_ERROR;
import static dev.witan.edge.Frames.require;
import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.witan.edge.Frames.Violation;
import dev.witan.net.Backlog;
import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** Turns the bytes from an HTTP/2 client, cut anywhere, into well-formed frames. */
final class FrameReader {
  static final String PREFACE = "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n";
  static final int MAX_HEADER_BYTES = 16 << 10;

  private static final byte[] PREFACE_BYTES = PREFACE.getBytes(US_ASCII);
  private static final int PRIORITY_BYTES = 5;

  /** The buffers last only for the call. */
  interface Listener {
    void headers(int stream, ByteBuffer block, boolean last) throws Violation;

    /** {@code length} includes the padding. */
    void data(int stream, ByteBuffer bytes, int length, boolean last) throws Violation;

    void reset(int stream);

    void credit(int stream, int bytes) throws Violation;

    void settings(ByteBuffer pairs) throws Violation;

    void ping(long payload);

    /** A frame that asks nothing of us. */
    void idle();
  }

  private record Unfinished(int stream, boolean last, ByteArrayOutputStream block) {}

  private final Listener listener;
  private final ByteBuffer header = ByteBuffer.allocate(Frames.HEADER_BYTES);
  private int prefaceSeen;
  private @Nullable ByteBuffer partial;
  private @Nullable Unfinished unfinished;
  private int headerBytes;

  FrameReader(Listener listener) {
    this.listener = listener;
  }

  void read(ByteBuffer bytes) throws Violation {
    while (prefaceSeen < PREFACE_BYTES.length && bytes.hasRemaining())
      require(bytes.get() == PREFACE_BYTES[prefaceSeen++], PROTOCOL_ERROR, "its preface is wrong");
    while (bytes.hasRemaining()) {
      Backlog.move(bytes, header);
      if (header.hasRemaining()) return;
      int length = header.getInt(0) >>> 8;
      if (length > Frames.MAX_PAYLOAD_BYTES)
        throw new Violation(
            FRAME_SIZE_ERROR,
            "it sent a frame past the limit of %d bytes".formatted(Frames.MAX_PAYLOAD_BYTES));
      ByteBuffer payload = payload(bytes, length);
      if (payload == null) return;
      header.clear();
      frame(header.get(3), header.get(4), header.getInt(5) & Integer.MAX_VALUE, payload);
    }
  }

  private @Nullable ByteBuffer payload(ByteBuffer bytes, int length) {
    if (partial == null && bytes.remaining() >= length) {
      bytes.position(bytes.position() + length);
      return bytes.slice(bytes.position() - length, length);
    }
    ByteBuffer collected = partial == null ? ByteBuffer.allocate(length) : partial;
    Backlog.move(bytes, collected);
    partial = collected.hasRemaining() ? collected : null;
    return partial == null ? collected.flip() : null;
  }

  private void frame(int type, int flags, int stream, ByteBuffer payload) throws Violation {
    int length = payload.remaining();
    boolean last = (flags & Frames.END_STREAM) != 0;
    boolean answer = (flags & Frames.ACK) != 0;
    if (unfinished != null) {
      require(
          type == Frames.CONTINUATION && stream == unfinished.stream(),
          PROTOCOL_ERROR,
          "it broke off its headers");
      continueHeaders(unfinished, flags, payload);
      return;
    }
    switch (type) {
      case Frames.DATA -> listener.data(ofCall(stream), unpadded(flags, payload, 0), length, last);
      case Frames.HEADERS -> {
        ByteBuffer block =
            unpadded(flags, payload, (flags & Frames.HAS_PRIORITY) == 0 ? 0 : PRIORITY_BYTES);
        headerBytes = 0;
        if ((flags & Frames.END_HEADERS) != 0) listener.headers(ofCall(stream), block, last);
        else
          continueHeaders(
              new Unfinished(ofCall(stream), last, new ByteArrayOutputStream()), flags, block);
      }
      case Frames.RESET -> {
        requireSize(length == Integer.BYTES);
        listener.reset(ofCall(stream));
      }
      case Frames.WINDOW_UPDATE -> {
        requireSize(length == Integer.BYTES);
        int bytes = payload.getInt() & Integer.MAX_VALUE;
        require(bytes > 0, PROTOCOL_ERROR, "it granted an empty window");
        listener.credit(stream, bytes);
      }
      case Frames.SETTINGS -> {
        requireSize(stream == 0 && (answer ? length == 0 : length % Frames.SETTING_BYTES == 0));
        if (answer) listener.idle();
        else listener.settings(payload);
      }
      case Frames.PING -> {
        requireSize(stream == 0 && length == Long.BYTES);
        if (answer) listener.idle();
        else listener.ping(payload.getLong());
      }
      case Frames.CONTINUATION, Frames.PUSH_PROMISE ->
          throw new Violation(PROTOCOL_ERROR, "it sent a frame out of place");
      default -> listener.idle();
    }
  }

  private void continueHeaders(Unfinished headers, int flags, ByteBuffer piece) throws Violation {
    // Empty frames count too, or they could go on for ever.
    headerBytes += Frames.HEADER_BYTES + piece.remaining();
    if (headerBytes > MAX_HEADER_BYTES)
      throw new Violation(
          Frames.ENHANCE_YOUR_CALM,
          "it sent headers past the limit of %d bytes".formatted(MAX_HEADER_BYTES));
    headers.block().write(piece.array(), piece.arrayOffset() + piece.position(), piece.remaining());
    unfinished = (flags & Frames.END_HEADERS) == 0 ? headers : null;
    if (unfinished == null)
      listener.headers(
          headers.stream(), ByteBuffer.wrap(headers.block().toByteArray()), headers.last());
  }

  private static ByteBuffer unpadded(int flags, ByteBuffer payload, int skipped) throws Violation {
    boolean padded = (flags & Frames.PADDED) != 0;
    requireSize(!padded || payload.hasRemaining());
    int padding = padded ? Byte.toUnsignedInt(payload.get()) : 0;
    requireSize(padding + skipped <= payload.remaining());
    return payload.limit(payload.limit() - padding).position(payload.position() + skipped);
  }

  private static int ofCall(int stream) throws Violation {
    require(stream % 2 == 1, PROTOCOL_ERROR, "it used a stream that is not a client's");
    return stream;
  }

  private static void requireSize(boolean right) throws Violation {
    require(right, FRAME_SIZE_ERROR, "it sent a malformed frame");
  }
}
