package dev.witan.store;

import static java.nio.charset.StandardCharsets.US_ASCII;

import com.google.common.io.CountingOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.Arrays;
import java.util.function.Consumer;

/**
 * The file that a client saves: a line that names the format, the store, zeros up to a multiple of
 * 512 bytes, and the SHA-256 of all that. etcdctl knows a whole backup by such a length.
 */
public final class Backup {

  /** How the first line begins, in any format. */
  public static final String MARK = "witan backup ";

  private static final byte[] FORMAT = (MARK + "1\n").getBytes(US_ASCII);
  public static final int SECTOR_BYTES = 512;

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

  /** Reads the store from a buffered stream, and leaves the digest to the caller. */
  public static Store readContent(InputStream in, Consumer<StoreLoader> afterEach)
      throws IOException {
    if (!Arrays.equals(in.readNBytes(FORMAT.length), FORMAT))
      throw new IOException("its format is that of a newer Witan, so read it with that one");
    return StoreCodec.read(in, afterEach);
  }
}
