package dev.witan.edge;

import com.google.common.base.Ascii;
import org.apache.pekko.util.ByteString;

/**
 * Declines HTTP/1.1's upgrade to HTTP/2, by renaming the header without which Pekko makes none.
 * After an upgrade, Pekko no longer tells which connection a request came on, so no limit could
 * hold. No valid body has a line that starts with the header's name.
 */
final class UpgradeMask {
  private static final String LINE_START = "\nhttp2-settings";

  private int matched;

  ByteString accept(ByteString chunk) {
    byte[] bytes = chunk.toArrayUnsafe();
    boolean masked = false;
    for (int at = 0; at < bytes.length; at++) {
      char next = Ascii.toLowerCase((char) bytes[at]);
      matched = next == LINE_START.charAt(matched) ? matched + 1 : next == '\n' ? 1 : 0;
      if (matched < LINE_START.length()) continue;
      if (!masked) bytes = bytes.clone();
      masked = true;
      bytes[at] = '_';
      matched = 0;
    }
    return masked ? ByteString.fromArrayUnsafe(bytes) : chunk;
  }
}
