package dev.witan.store;

import static java.nio.charset.StandardCharsets.US_ASCII;

import com.google.common.io.CountingOutputStream;
import dev.witan.store.kv.OpenView;
import dev.witan.store.kv.StoreRecords;
import dev.witan.store.kv.StoreView;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.Arrays;
import java.util.Optional;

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

  /** The length of all that precedes the digest. */
  public static long contentBytes(OpenView view) {
    long bytes = FORMAT.length + view.savedBytes();
    return bytes + Math.floorMod(-bytes, SECTOR_BYTES);
  }

  /** Empty as {@link StoreView#open} is. */
  public static Optional<OpenView> open(StoreView view) {
    // Whoever reads a backup must not be able to sign tokens for the running cluster.
    return view.withoutTokenKey().open(OpenView.Use.READER);
  }

  /** Writes all that precedes the digest. */
  public static void writeContent(OpenView view, OutputStream out) throws IOException {
    var counted = new CountingOutputStream(out);
    counted.write(FORMAT);
    view.writeTo(counted);
    counted.write(new byte[Math.floorMod(-counted.getCount(), SECTOR_BYTES)]);
  }

  /** Reads the store from a buffered stream, and leaves the digest to the caller. */
  public static void readContent(InputStream in, StoreRecords.Sink sink) throws IOException {
    if (!Arrays.equals(in.readNBytes(FORMAT.length), FORMAT))
      throw new IOException("its format is that of a newer Witan, so read it with that one");
    StoreRecords.read(in, sink);
  }
}
