package dev.witan.peer;

import io.netty.buffer.ByteBuf;
import java.io.IOException;
import java.net.ProtocolException;
import java.util.ArrayList;
import java.util.List;

/** Reads frames from the bytes that Netty has gathered. */
record FrameDecoder(int maxEnvelopeBytes) {
  private static final int MAX_OTHER_BYTES = 2 * Frame.CHUNK_BYTES;

  /** Takes the whole frames, and returns them without the keep-alives. */
  List<Frame> decode(ByteBuf bytes) throws IOException {
    List<Frame> frames = new ArrayList<>();
    while (bytes.readableBytes() >= Frame.HEADER_BYTES) {
      Frame.Type type = Frame.Type.of(bytes.getByte(bytes.readerIndex()));
      long length = bytes.getUnsignedInt(bytes.readerIndex() + 1);
      int limit = type == Frame.Type.ENVELOPE ? maxEnvelopeBytes : MAX_OTHER_BYTES;
      if (length > limit)
        throw new ProtocolException(
            "a frame of %s bytes exceeds the limit of %s".formatted(length, limit));
      if (bytes.readableBytes() < Frame.HEADER_BYTES + length) break;

      ByteBuf body = bytes.skipBytes(Frame.HEADER_BYTES).readSlice((int) length);
      if (type != Frame.Type.KEEP_ALIVE) frames.add(Frame.parse(type, body.nioBuffer()));
    }
    return frames;
  }
}
