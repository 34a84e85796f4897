package dev.witan.edge;

import java.util.Optional;
import org.apache.pekko.util.ByteString;
import org.jspecify.annotations.Nullable;

/**
 * Follows what passes on one connection: which answers have left, and whether the client floods.
 */
final class Traffic {
  static final int FLOOD_FRAMES_PER_SECOND = 100;
  static final int MAX_HEADER_BYTES = 16 << 10;

  /** The protocol's default, which we never raise. Pekko would buffer 16 MiB. */
  private static final int MAX_FRAME_BYTES = 16 << 10;

  private final Unsent unsent;
  private final FrameScanner inbound = new FrameScanner(FrameScanner.PREFACE_BYTES, this::received);
  private final FrameScanner outbound = new FrameScanner(0, this::sent);
  private @Nullable Boolean http2;
  private @Nullable String violation;
  private int lastStream;
  private int headerBytes;
  private long pings;

  Traffic(Unsent unsent) {
    this.unsent = unsent;
  }

  /** The first chunk must be long enough to tell the protocol by. */
  void received(ByteString chunk) {
    if (http2 == null) {
      http2 =
          chunk.take(AuthorityRepair.PREFACE_START.length()).equals(AuthorityRepair.PREFACE_START);
      if (!http2) unsent.opened(Unsent.ONLY_STREAM);
    }
    if (http2) inbound.scan(chunk);
  }

  void sent(ByteString chunk) {
    if (isHttp2()) outbound.scan(chunk);
    else unsent.sent(Unsent.ONLY_STREAM, chunk.length());
  }

  boolean isHttp2() {
    return Boolean.TRUE.equals(http2);
  }

  boolean hasBegun() {
    return http2 != null;
  }

  boolean isBetweenFrames() {
    return outbound.isBetweenFrames();
  }

  /** Why the connection must end, if it must. */
  Optional<String> violation() {
    return Optional.ofNullable(violation);
  }

  boolean isFlooding() {
    return pings > FLOOD_FRAMES_PER_SECOND;
  }

  void secondPassed() {
    pings = Math.max(0, pings - FLOOD_FRAMES_PER_SECOND);
  }

  private void received(int type, int flags, int stream, int length) {
    if (length > MAX_FRAME_BYTES)
      violation = "it sent a frame past the limit of %d bytes".formatted(MAX_FRAME_BYTES);
    switch (type) {
      case FrameScanner.HEADERS -> {
        headerBytes = length;
        if (stream > lastStream) unsent.opened(stream);
        lastStream = Math.max(lastStream, stream);
      }
      // Empty ones count too, or they could go on for ever.
      case FrameScanner.CONTINUATION -> headerBytes += FrameScanner.HEADER_BYTES + length;
      case FrameScanner.RESET -> unsent.ended(stream);
      case FrameScanner.DATA, FrameScanner.WINDOW_UPDATE -> {}
      // Pings, and whatever else costs us an answer or a look and carries no call.
      default -> pings++;
    }
    if (headerBytes > MAX_HEADER_BYTES)
      violation = "it sent headers past the limit of %d bytes".formatted(MAX_HEADER_BYTES);
  }

  private void sent(int type, int flags, int stream, int length) {
    boolean content = type == FrameScanner.DATA || type == FrameScanner.HEADERS;
    // gRPC's clients ping as often as data comes, to size their windows.
    if (content) pings = Math.max(0, pings - 1);
    if (type == FrameScanner.DATA) unsent.sent(stream, length);
    if (type == FrameScanner.RESET || (content && (flags & FrameScanner.END_STREAM) != 0))
      unsent.ended(stream);
  }
}
