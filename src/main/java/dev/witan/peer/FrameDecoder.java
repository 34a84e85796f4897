package dev.witan.peer;

import java.io.IOException;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Reassembles frames from reads that may end anywhere. */
final class FrameDecoder {
  private static final byte[] NOTHING = {};
  private static final int MAX_OTHER_BYTES = 2 * Frame.CHUNK_BYTES;

  private final int maxEnvelopeBytes;
  private final ByteBuffer header = ByteBuffer.allocate(Frame.HEADER_BYTES);

  /** Null between frames. */
  private Frame.@Nullable Type type;

  private int length;
  private byte[] partial = NOTHING;
  private int filled;

  FrameDecoder(int maxEnvelopeBytes) {
    this.maxEnvelopeBytes = maxEnvelopeBytes;
  }

  /** Returns the frames that end in {@code bytes}, without the keep-alives. */
  List<Frame> decode(byte[] bytes, int offset, int end) throws IOException {
    List<Frame> frames = new ArrayList<>();
    int at = offset;
    while (at < end) {
      if (type == null) {
        int taken = Math.min(header.remaining(), end - at);
        header.put(bytes, at, taken);
        at += taken;
        if (header.hasRemaining()) break;
        type = readHeader();
      }
      int taken = Math.min(length - filled, end - at);
      Frame frame;
      if (taken == length) {
        frame = Frame.parse(type, bytes, at, length);
      } else {
        append(bytes, at, taken);
        if (filled < length) break;
        frame = Frame.parse(type, partial, 0, length);
      }
      at += taken;
      if (type != Frame.Type.KEEP_ALIVE) frames.add(frame);
      type = null;
      partial = NOTHING;
      filled = 0;
    }
    return frames;
  }

  private Frame.Type readHeader() throws ProtocolException {
    Frame.Type next = Frame.Type.of(header.get(0));
    length = header.getInt(1);
    header.clear();
    int limit = next == Frame.Type.ENVELOPE ? maxEnvelopeBytes : MAX_OTHER_BYTES;
    if (length < 0 || length > limit) {
      throw new ProtocolException(
          "a frame of %s bytes exceeds the limit of %s"
              .formatted(Integer.toUnsignedLong(length), limit));
    }
    return next;
  }

  private void append(byte[] bytes, int offset, int count) {
    if (filled + count > partial.length) {
      // Growing by a factor keeps the copying linear, and a length alone reserves no memory.
      partial = Arrays.copyOf(partial, (int) Math.min(length, 4L * (filled + count)));
    }
    System.arraycopy(bytes, offset, partial, filled, count);
    filled += count;
  }
}
