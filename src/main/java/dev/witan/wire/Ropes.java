package dev.witan.wire;

import com.google.protobuf.ByteString;
import com.google.protobuf.UnsafeByteOperations;
import java.util.ArrayList;

/**
 * G1 rounds a large array up to whole regions, which can double it unseen by any limit. So large
 * bytes that are kept for long are kept in pieces.
 */
public final class Ropes {
  private static final int PIECE_BYTES = 64 << 10;

  private Ropes() {}

  public static boolean isLarge(ByteString bytes) {
    return bytes.size() > 4 * PIECE_BYTES;
  }

  public static ByteString of(ByteString bytes) {
    if (!isLarge(bytes) || bytes.asReadOnlyByteBufferList().size() > 1) return bytes;
    var pieces = new ArrayList<ByteString>();
    for (int at = 0; at < bytes.size(); at += PIECE_BYTES) {
      ByteString view = bytes.substring(at, Math.min(at + PIECE_BYTES, bytes.size()));
      pieces.add(UnsafeByteOperations.unsafeWrap(view.toByteArray()));
    }
    return ByteString.copyFrom(pieces);
  }
}
