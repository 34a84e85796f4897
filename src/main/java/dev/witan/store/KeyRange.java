package dev.witan.store;

import com.google.protobuf.ByteString;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** The keys from {@code from} up to but not including {@code to}. A null end is open. */
final class KeyRange {
  static final KeyRange ALL = new KeyRange(null, null);

  /** As a request's range end, this means every key from the first one up. */
  static final ByteString OPEN_END = ByteString.copyFrom(new byte[] {0});

  final byte @Nullable [] from;
  final byte @Nullable [] to;

  private KeyRange(byte @Nullable [] from, byte @Nullable [] to) {
    this.from = from;
    this.to = to;
  }

  static KeyRange of(ByteString key, ByteString rangeEnd) {
    byte[] from = key.toByteArray();
    if (rangeEnd.isEmpty()) return new KeyRange(from, Arrays.copyOf(from, from.length + 1));
    return new KeyRange(from, rangeEnd.equals(OPEN_END) ? null : rangeEnd.toByteArray());
  }

  /** Drops the bounds that cannot cut into a subtree, so that it need not search for them. */
  KeyRange keeping(boolean start, boolean end) {
    return start || end ? new KeyRange(start ? from : null, end ? to : null) : ALL;
  }
}
