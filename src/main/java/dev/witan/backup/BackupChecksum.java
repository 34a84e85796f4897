package dev.witan.backup;

import com.google.common.hash.HashCode;
import com.google.common.hash.Hashing;
import com.google.common.hash.HashingOutputStream;
import com.google.common.io.ByteStreams;
import dev.witan.store.Backup;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.util.Arrays;

/**
 * The SHA-256 with which both kinds of backup end, after a multiple of 512 bytes.
 *
 * @param digest of all that precedes the checksum, or of the whole file if it has none
 */
record BackupChecksum(HashCode digest, boolean present) {
  private static final int BYTES = 32;

  /**
   * @throws IOException if there is a checksum, and it does not match
   */
  static BackupChecksum check(FileChannel file, BackupProgress progress) throws IOException {
    boolean present = file.size() % Backup.SECTOR_BYTES == BYTES;
    long content = file.size() - (present ? BYTES : 0);
    InputStream in = Channels.newInputStream(file.position(0));
    var hashing = new HashingOutputStream(Hashing.sha256(), OutputStream.nullOutputStream());
    ByteStreams.limit(in, content).transferTo(progress.watching("Checking", content, hashing));
    HashCode digest = hashing.hash();
    if (present && !Arrays.equals(digest.asBytes(), in.readNBytes(BYTES)))
      throw new IOException("it does not match its checksum, so it is damaged or cut short");
    return new BackupChecksum(digest, present);
  }
}
