package dev.witan.store.index;

import com.google.protobuf.ByteString;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** The keys from {@code from} up to but not including {@code to}. A null end is open. */
public final class KeyRange {
  public static final KeyRange ALL = new KeyRange(null, null);

  /** As a request's range end, this means every key from the first one up. */
  public static final ByteString OPEN_END = ByteString.copyFrom(new byte[] {0});

  public final byte @Nullable [] from;
  public final byte @Nullable [] to;

  private KeyRange(byte @Nullable [] from, byte @Nullable [] to) {
    this.from = from;
    this.to = to;
  }

  public static KeyRange of(ByteString key, ByteString rangeEnd) {
    byte[] from = key.toByteArray();
    if (rangeEnd.isEmpty()) return new KeyRange(from, Arrays.copyOf(from, from.length + 1));
    return new KeyRange(from, rangeEnd.equals(OPEN_END) ? null : rangeEnd.toByteArray());
  }

  /** Drops the bounds that cannot cut into a subtree, so that it need not search for them. */
  KeyRange keeping(boolean start, boolean end) {
    return start || end ? new KeyRange(start ? from : null, end ? to : null) : ALL;
  }

  /** What is left of it after a key that lies in it. */
  KeyRange after(byte[] key) {
    return new KeyRange(Arrays.copyOf(key, key.length + 1), to);
  }

  KeyRange before(byte[] key) {
    return new KeyRange(from, key);
  }

  public boolean isEmpty() {
    return to != null && Arrays.compareUnsigned(from, to) >= 0;
  }

  public boolean contains(byte[] key) {
    return Arrays.compareUnsigned(from, key) <= 0
        && (to == null || Arrays.compareUnsigned(key, to) < 0);
  }
}
