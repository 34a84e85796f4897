package dev.witan.journal;

import java.io.IOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/**
 * A large file being written. It remembers its own disk's failure, which callers' code may wrap or
 * swallow on the way up.
 */
final class SyncedFile extends OutputStream {
  /** One large sync at the end would hold up the journal's syncs for as long as it took. */
  private static final int SYNC_EVERY = 4 << 20;

  private final FreeSpace space;
  private final FileChannel channel;
  private long unsynced;
  private @Nullable StorageException failure;

  SyncedFile(Path file, FreeSpace space) throws StorageException {
    this.space = space;
    try {
      channel = Disk.openForWriting(file);
    } catch (IOException e) {
      throw cannotWrite(e);
    }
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
      failure = cannotWrite(e);
      throw e;
    }
  }

  void requireHealthy() throws StorageException {
    if (failure != null) throw failure;
  }

  void sync() throws StorageException {
    requireHealthy();
    try {
      channel.force(true);
    } catch (IOException e) {
      throw cannotWrite(e);
    }
  }

  @Override
  public void close() throws IOException {
    channel.close();
  }

  private StorageException cannotWrite(IOException cause) {
    return StorageException.cannot("write a snapshot", space.directory(), cause);
  }
}
