package dev.witan.cli.machine;

import com.google.protobuf.ByteString;
import com.google.protobuf.TextFormat;
import java.util.Base64;

/** An entity's values and commands, whose encoding only its type knows. */
final class EntityBytes {
  private EntityBytes() {}

  /** As etcdctl's JSON has bytes. */
  static String base64(ByteString bytes) {
    return Base64.getEncoder().encodeToString(bytes.toByteArray());
  }

  /** For a cell of a table, which escapes control characters. */
  static String readable(String base64) {
    ByteString bytes = ByteString.copyFrom(Base64.getDecoder().decode(base64));
    return bytes.isValidUtf8() ? bytes.toStringUtf8() : TextFormat.escapeBytes(bytes);
  }
}
