package dev.witan.store;

import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.witan.store.kv.OpenView;
import dev.witan.store.kv.StoreRecords;
import dev.witan.store.kv.StoreView;
import java.io.IOException;
import java.io.InputStream;
import java.util.Arrays;
import java.util.Optional;

/**
 * The file that a client saves: an {@link dev.witan.store.etcd.EtcdFile} and its SHA-256. The first
 * release saved a line that names the format, the store's records, and zeros in its place.
 */
public final class Backup {
  /** How the first release's backups begin. */
  public static final String MARK = "witan backup ";

  private static final byte[] FORMAT = (MARK + "1\n").getBytes(US_ASCII);

  /** What precedes the digest is a multiple of this. etcdctl knows a whole backup by that. */
  public static final int SECTOR_BYTES = 512;

  private Backup() {}

  /** Empty as {@link StoreView#open} is. */
  public static Optional<OpenView> open(StoreView view) {
    // Whoever reads a backup must not be able to sign tokens for the running cluster.
    return view.withoutTokenKey().open(OpenView.Use.READER);
  }

  /** Reads a first release's backup from a buffered stream, and leaves the digest to the caller. */
  public static void readContent(InputStream in, StoreRecords.Sink sink) throws IOException {
    if (!Arrays.equals(in.readNBytes(FORMAT.length), FORMAT))
      throw new IOException("its format is that of a newer Witan, so read it with that one");
    StoreRecords.read(in, sink);
  }
}
