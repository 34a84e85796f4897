package dev.witan.store.index;

import java.io.OutputStream;
import java.util.zip.CRC32C;

/**
 * A CRC32C that can take in a run of bytes by that run's own checksum. So the index alone gives the
 * very hash that reading every value would, and members of every release agree on it.
 */
public final class Crc extends OutputStream {
  /** Polynomials are held with the lowest power in the highest bit. */
  private static final int POLYNOMIAL = 0x82f63b78;

  private static final int ONE = 1 << 31;

  /** For each byte of a length, what passing over that many bytes multiplies a checksum by. */
  private static final int[][] SHIFTS = shifts();

  private final CRC32C recent = new CRC32C();
  private long recentBytes;
  private int earlier;

  @Override
  public void write(int single) {
    recent.update(single);
    recentBytes++;
  }

  @Override
  public void write(byte[] bytes, int offset, int length) {
    recent.update(bytes, offset, length);
    recentBytes += length;
  }

  public void append(int checksum, int length) {
    earlier = shift(value(), length) ^ checksum;
    recent.reset();
    recentBytes = 0;
  }

  public int value() {
    return shift(earlier, recentBytes) ^ (int) recent.getValue();
  }

  private static int shift(int checksum, long bytes) {
    for (int digit = 0; bytes != 0; digit++, bytes >>>= Byte.SIZE) {
      if ((bytes & 0xff) != 0) checksum = multiply(checksum, SHIFTS[digit][(int) (bytes & 0xff)]);
    }
    return checksum;
  }

  private static int multiply(int left, int right) {
    int product = 0;
    for (; left != 0; left <<= 1) {
      product ^= right & (left >> 31);
      right = (right >>> 1) ^ (POLYNOMIAL & -(right & 1));
    }
    return product;
  }

  private static int[][] shifts() {
    int[][] shifts = new int[Long.BYTES][256];
    int step = ONE >>> Byte.SIZE;
    for (int[] row : shifts) {
      row[0] = ONE;
      for (int i = 1; i < row.length; i++) row[i] = multiply(row[i - 1], step);
      step = multiply(row[row.length - 1], step);
    }
    return shifts;
  }
}
