package dev.witan.store.index;

import java.util.Arrays;

/**
 * The immutable keys of one {@link TreeNode}. Each key lies somewhere else on the heap, so a search
 * goes by hints that lie together: eight bytes of each key, from where the keys begin to differ.
 */
final class SortedKeys {
  private final byte[][] keys;

  /** Every key starts with this. */
  private final byte[] prefix;

  private final long[] hints;

  private SortedKeys(byte[][] keys, byte[] prefix, long[] hints) {
    this.keys = keys;
    this.prefix = prefix;
    this.hints = hints;
  }

  /** Keeps the array, which must be in order. */
  static SortedKeys of(byte[][] keys) {
    byte[] prefix = keys.length == 0 ? new byte[0] : common(keys[0], keys[keys.length - 1]);
    long[] hints = new long[keys.length];
    for (int i = 0; i < keys.length; i++) hints[i] = hint(keys[i], prefix.length);
    return new SortedKeys(keys, prefix, hints);
  }

  byte[] get(int index) {
    return keys[index];
  }

  /** As {@link Arrays#binarySearch}. */
  int search(byte[] key) {
    int side = compareToPrefix(key);
    if (side != 0) return side < 0 ? -1 : -keys.length - 1;
    long hint = hint(key, prefix.length);
    int low = 0;
    int high = keys.length - 1;
    while (low <= high) {
      int middle = (low + high) >>> 1;
      int order = Long.compareUnsigned(hints[middle], hint);
      if (order == 0) order = Arrays.compareUnsigned(keys[middle], key);
      if (order == 0) return middle;
      if (order < 0) low = middle + 1;
      else high = middle - 1;
    }
    return -low - 1;
  }

  /** With the first keys of {@code added} in place of {@code removed} keys from the index on. */
  SortedKeys spliced(int index, int removed, Subtree... added) {
    int length = keys.length - removed + added.length;
    int rest = keys.length - index - removed;
    byte[][] newKeys = Arrays.copyOf(keys, length);
    System.arraycopy(keys, index + removed, newKeys, index + added.length, rest);
    long[] newHints = Arrays.copyOf(hints, length);
    System.arraycopy(hints, index + removed, newHints, index + added.length, rest);
    boolean prefixHolds = true;
    for (int i = 0; i < added.length; i++) {
      byte[] key = added[i].firstKey();
      newKeys[index + i] = key;
      newHints[index + i] = hint(key, prefix.length);
      prefixHolds &= compareToPrefix(key) == 0;
    }
    return prefixHolds ? new SortedKeys(newKeys, prefix, newHints) : of(newKeys);
  }

  /** Zero if the key starts with the prefix. */
  private int compareToPrefix(byte[] key) {
    return Arrays.compareUnsigned(
        key, 0, Math.min(key.length, prefix.length), prefix, 0, prefix.length);
  }

  /** Padded with zeros, so that a smaller hint always means a smaller key. */
  private static long hint(byte[] key, int from) {
    long hint = 0;
    for (int at = from; at < from + Long.BYTES; at++)
      hint = hint << Byte.SIZE | (at < key.length ? Byte.toUnsignedLong(key[at]) : 0);
    return hint;
  }

  private static byte[] common(byte[] first, byte[] last) {
    int differ = Arrays.mismatch(first, last);
    return Arrays.copyOf(first, differ < 0 ? first.length : differ);
  }
}
