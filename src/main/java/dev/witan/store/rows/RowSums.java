package dev.witan.store.rows;

import com.google.common.hash.HashFunction;
import com.google.common.hash.Hashing;
import com.google.protobuf.CodedOutputStream;
import dev.witan.wire.store.RowTotals;

/** Keeps up the totals of a set of rows, so that sizes and hashes never need a scan. */
public final class RowSums {
  private static final HashFunction HASH = Hashing.farmHashFingerprint64();

  private RowSums() {}

  public static long hashOf(byte[] bytes) {
    return HASH.hashBytes(bytes).asLong();
  }

  /**
   * Adds a row with a sign of 1, and takes it away with -1.
   *
   * @param content stands for the value in the hash
   */
  public static void count(
      RowTotals.Builder totals, byte[] key, byte[] value, long content, int sign) {
    totals
        .setRows(totals.getRows() + sign)
        .setBytes(totals.getBytes() + sign * sizeOf(key, value))
        .setHash(totals.getHash() + sign * (hashOf(key) | 1) * content);
  }

  /** What the row takes in a saved store. */
  public static long sizeOf(byte[] key, byte[] value) {
    int row = fieldSize(key.length) + (value.length == 0 ? 0 : fieldSize(value.length));
    return (long) CodedOutputStream.computeUInt32SizeNoTag(fieldSize(row)) + fieldSize(row);
  }

  private static int fieldSize(int length) {
    return 1 + CodedOutputStream.computeUInt32SizeNoTag(length) + length;
  }
}
