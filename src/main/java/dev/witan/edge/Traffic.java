package dev.witan.edge;

import java.util.Optional;
import org.apache.pekko.util.ByteString;
import org.jspecify.annotations.Nullable;

/**
 * Follows what passes on one connection: which calls are open, which answers have left, and whether
 * the client floods.
 */
final class Traffic {
  static final int FLOOD_FRAMES_PER_SECOND = 100;
  static final int MAX_HEADER_BYTES = 16 << 10;

  /** The protocol's default, which we never raise. Pekko would buffer 16 MiB. */
  static final int MAX_FRAME_BYTES = 16 << 10;

  private final Unsent unsent;
  private final Unread unread;
  private final FrameScanner inbound = new FrameScanner(FrameScanner.PREFACE_BYTES, this::received);
  private final FrameScanner outbound = new FrameScanner(0, this::sent);
  private boolean begun;

  private boolean http2;
  private @Nullable String violation;
  private int lastStream;
  private int headerBytes;
  private long pings;

  Traffic(Unsent unsent, Unread unread) {
    this.unsent = unsent;
    this.unread = unread;
  }

  /** The first chunk must be long enough to tell the protocol by. */
  void received(ByteString chunk) {
    if (!begun) {
      begun = true;
      http2 =
          chunk.take(AuthorityRepair.PREFACE_START.length()).equals(AuthorityRepair.PREFACE_START);
      if (!http2) unsent.opened(Unsent.ONLY_STREAM);
    }
    if (http2) inbound.scan(chunk);
    if (unread.hasTooManyCalls())
      violation = "open calls have reached their limit, and it has more than its share";
  }

  void sent(ByteString chunk) {
    if (http2) outbound.scan(chunk);
    else unsent.sent(Unsent.ONLY_STREAM, chunk.length());
  }

  boolean isHttp2() {
    return http2;
  }

  boolean hasBegun() {
    return begun;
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
        if (stream > lastStream) {
          lastStream = stream;
          unsent.opened(stream);
          unread.opened(stream);
        }
        headerBytes = length;
        unread.headers(stream, headerBytes);
      }
      case FrameScanner.CONTINUATION -> {
        // Empty ones count too, or they could go on for ever.
        headerBytes += FrameScanner.HEADER_BYTES + length;
        unread.headers(stream, headerBytes);
      }
      case FrameScanner.DATA -> unread.arrived(stream, length, endsStream(type, flags));
      case FrameScanner.RESET -> {
        unsent.ended(stream);
        // Pekko queues such calls without bound, as they no longer count among the open ones.
        if (unread.close(stream)) pings++;
      }
      case FrameScanner.WINDOW_UPDATE -> {}
      // Pings, and whatever else costs us an answer or a look and carries no call.
      default -> pings++;
    }
    if (endsStream(type, flags)) unread.requestEnded(stream);
    if (headerBytes > MAX_HEADER_BYTES)
      violation = "it sent headers past the limit of %d bytes".formatted(MAX_HEADER_BYTES);
  }

  private void sent(int type, int flags, int stream, int length) {
    // gRPC's clients ping as often as data comes, to size their windows.
    if (isContent(type)) pings = Math.max(0, pings - 1);
    if (type == FrameScanner.DATA) unsent.sent(stream, length);
    if (type == FrameScanner.RESET) {
      unsent.ended(stream);
      unread.close(stream);
    } else if (endsStream(type, flags)) {
      unsent.ended(stream);
      unread.answerEnded(stream);
    } else if (type == FrameScanner.HEADERS) {
      unread.answerBegun(stream);
    }
  }

  private static boolean isContent(int type) {
    return type == FrameScanner.DATA || type == FrameScanner.HEADERS;
  }

  private static boolean endsStream(int type, int flags) {
    return isContent(type) && (flags & FrameScanner.END_STREAM) != 0;
  }
}
