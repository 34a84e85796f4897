package dev.witan.journal;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.zip.CRC32C;

/**
 * What the journal must hold, noted outside it, since a chain of checksums cannot show that one of
 * its ends is missing. The note lies within one sector, so a power cut leaves the old or the new.
 *
 * @param first the oldest event not released
 * @param last an event known to be synced, or 0; after a power cut it may lag
 * @param covered the log index that a snapshot must reach for the released events to be spared
 */
record SyncNote(long first, long last, long covered) {
  static final String FILE = "synced";
  static final SyncNote EMPTY = new SyncNote(1, 0, 0);
  private static final int BYTES = 3 * Long.BYTES + Integer.BYTES;

  byte[] bytes() {
    ByteBuffer bytes = ByteBuffer.allocate(BYTES).putLong(first).putLong(last).putLong(covered);
    CRC32C checksum = new CRC32C();
    checksum.update(bytes.array(), 0, bytes.position());
    return bytes.putInt((int) checksum.getValue()).array();
  }

  void overwrite(FileChannel file) throws IOException {
    ByteBuffer bytes = ByteBuffer.wrap(bytes());
    while (bytes.hasRemaining()) {
      file.write(bytes, bytes.position());
    }
  }

  static SyncNote read(Path directory) throws IOException, StorageException {
    Path file = directory.resolve(FILE);
    if (Files.size(file) == BYTES) {
      ByteBuffer bytes = ByteBuffer.wrap(Files.readAllBytes(file));
      SyncNote note = new SyncNote(bytes.getLong(), bytes.getLong(), bytes.getLong());
      if (bytes.rewind().equals(ByteBuffer.wrap(note.bytes()))) {
        return note;
      }
    }
    throw StorageException.damaged(directory, "the file '" + FILE + "' fails its checksum");
  }
}
