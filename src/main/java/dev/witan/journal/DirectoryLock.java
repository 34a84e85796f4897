package dev.witan.journal;

import static java.nio.file.StandardOpenOption.READ;

import java.io.Closeable;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.channels.OverlappingFileLockException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/**
 * Keeps other members out, in this process and in others.
 *
 * <p>Closing any descriptor of a file drops the process's POSIX lock on it, so a rival in this JVM
 * must never open the lock file. It is turned away earlier, by the JVM's own record of a lock on
 * the directory, whose POSIX side nothing relies on.
 */
final class DirectoryLock implements Closeable {
  static final String FILE = "witan.lock";

  private final Path directory;
  private final FileChannel guard;
  private @Nullable FileChannel file;

  DirectoryLock(Path directory) throws IOException {
    this.directory = directory;
    this.guard = FileChannel.open(directory, READ);
  }

  void acquire() throws IOException, StorageException {
    lockGuard();
    file = Disk.openForWriting(directory.resolve(FILE));
    if (file.tryLock() == null) throw lockedBy("another process");
  }

  /** Works on a read-only volume, and creates nothing. A copy may have no lock file. */
  void acquireForReading() throws IOException, StorageException {
    lockGuard();
    if (!Files.exists(directory.resolve(FILE))) return;
    file = FileChannel.open(directory.resolve(FILE), READ);
    if (file.tryLock(0, Long.MAX_VALUE, /* shared= */ true) == null) {
      throw new StorageException(
          "The member that owns %s is running. Save from its client port with --endpoints, or stop it."
              .formatted(directory));
    }
  }

  private void lockGuard() throws IOException, StorageException {
    try {
      guard.lock(0, Long.MAX_VALUE, /* shared= */ true);
    } catch (OverlappingFileLockException e) {
      throw lockedBy("another member in this process");
    }
  }

  private StorageException lockedBy(String holder) {
    return new StorageException(
        "The data directory %s is locked by %s. Stop that one, or give this member its own --data-dir."
            .formatted(directory, holder));
  }

  @Override
  public void close() throws IOException {
    try (guard) {
      if (file != null) {
        file.close();
      }
    }
  }
}
