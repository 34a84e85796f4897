package dev.witan.store;

import static java.nio.charset.StandardCharsets.US_ASCII;

import com.google.common.io.CountingOutputStream;
import java.io.IOException;
import java.io.OutputStream;

/**
 * The file that a client saves: a line that names the format, the store, zeros up to a multiple of
 * 512 bytes, and the SHA-256 of all that. etcdctl knows a whole backup by such a length.
 */
public final class Backup {

  private static final byte[] FORMAT = "witan backup 1\n".getBytes(US_ASCII);
  private static final int SECTOR_BYTES = 512;

  private Backup() {}

  /** Writes all that precedes the digest, and returns its length. */
  public static long writeContent(StoreView view, OutputStream out) throws IOException {
    var counted = new CountingOutputStream(out);
    counted.write(FORMAT);
    // Whoever reads a backup must not be able to sign tokens for the running cluster.
    view.withoutTokenKey().writeTo(counted);
    counted.write(new byte[Math.floorMod(-counted.getCount(), SECTOR_BYTES)]);
    return counted.getCount();
  }
}
