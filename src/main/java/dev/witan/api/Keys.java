package dev.witan.api;

import org.apache.pekko.util.ByteString;

/**
 * One key or a range of them, in the order of unsigned bytes. Text is encoded as UTF-8.
 *
 * @param end as in etcd: empty for one key, a zero byte for no end, or else the first key left out
 */
public record Keys(ByteString first, ByteString end) {
  private static final ByteString ZERO = ByteString.fromInts(0);

  public static Keys of(String key) {
    return of(ByteString.fromString(key));
  }

  public static Keys of(ByteString key) {
    return new Keys(key, ByteString.emptyByteString());
  }

  public static Keys prefix(String prefix) {
    return prefix(ByteString.fromString(prefix));
  }

  /** The empty prefix means every key. */
  public static Keys prefix(ByteString prefix) {
    for (int i = prefix.length() - 1; i >= 0; i--) {
      if (prefix.apply(i) != (byte) 0xff)
        return new Keys(prefix, prefix.take(i).concat(ByteString.fromInts(prefix.apply(i) + 1)));
    }
    return new Keys(prefix.isEmpty() ? ZERO : prefix, ZERO);
  }

  /** From the first key, up to but without the second. */
  public static Keys between(String first, String end) {
    return new Keys(ByteString.fromString(first), ByteString.fromString(end));
  }

  /** The rest of this range after one of its keys, which is the next page. */
  public Keys after(ByteString key) {
    return new Keys(key.concat(ZERO), end.isEmpty() ? key : end);
  }
}
