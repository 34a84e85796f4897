package dev.witan.journal;

import java.io.IOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/**
 * A snapshot file being written. It remembers its own disk's failure, which callers' code may wrap
 * or swallow on the way up. Closing removes the file, unless it has been renamed.
 */
final class SnapshotDraft extends OutputStream {
  /** One large sync at the end would hold up the journal's syncs for as long as it took. */
  private static final int SYNC_EVERY = 4 << 20;

  private final Path file;
  private final FreeSpace space;
  private final FileChannel channel;
  private long unsynced;
  private @Nullable StorageException failure;

  SnapshotDraft(Path file, FreeSpace space) throws IOException {
    this.file = file;
    this.space = space;
    this.channel = Disk.openForWriting(file);
  }

  @Override
  public void write(int b) throws IOException {
    write(new byte[] {(byte) b}, 0, 1);
  }

  @Override
  public void write(byte[] bytes, int offset, int length) throws IOException {
    try {
      space.require(length);
      Disk.writeFully(channel, ByteBuffer.wrap(bytes, offset, length));
      unsynced += length;
      if (unsynced >= SYNC_EVERY) {
        channel.force(false);
        unsynced = 0;
      }
    } catch (StorageException e) {
      failure = e;
      throw new IOException(e);
    } catch (IOException e) {
      failure = StorageException.cannot("write a snapshot", space.directory(), e);
      throw e;
    }
  }

  void requireHealthy() throws StorageException {
    if (failure != null) {
      throw failure;
    }
  }

  /** Makes the content durable, and returns the file to rename. */
  Path sync() throws IOException, StorageException {
    requireHealthy();
    channel.force(true);
    return file;
  }

  @Override
  public void close() {
    try (channel) {
      Files.deleteIfExists(file);
    } catch (IOException e) {
      LoggerFactory.getLogger(SnapshotDraft.class)
          .warn("Cannot remove {} until the next start: {}", file, StorageException.describe(e));
    }
  }
}
