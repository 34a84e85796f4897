package dev.witan.journal;

import java.nio.file.Path;
import java.util.function.LongSupplier;

/**
 * Keeps a reserve on the volume. LevelDB writes through memory maps, where a full disk is no error
 * code but a signal that kills the process.
 */
public record FreeSpace(Path directory, LongSupplier probe) {
  /** Room for what others write between a check and the write that follows it. */
  static final long RESERVE = 32L << 20;

  public static FreeSpace of(Path directory) {
    return new FreeSpace(directory, directory.toFile()::getUsableSpace);
  }

  public void require(long bytes) throws StorageException {
    long free = probe.getAsLong();
    if (free < RESERVE + bytes) {
      throw new StorageException(
          ("The disk that holds %s is full: %d MiB are free, and Witan keeps %d MiB in reserve"
                  + " beyond what it writes. Free some space or grow the volume, without touching"
                  + " this directory's files, then start the member again.")
              .formatted(directory, free >> 20, RESERVE >> 20));
    }
  }
}
