package dev.witan.journal;

import java.nio.file.Path;
import java.util.Optional;
import java.util.function.LongSupplier;

/** Data directories whose free space a test decides. */
public final class Directories {
  private Directories() {}

  /** It is asked before each write of a snapshot, and each mebibyte of values. */
  public static DataDirectory open(Path path, LongSupplier freeBytes) throws StorageException {
    return DataDirectory.open(path, Optional.empty(), at -> LevelDbEngine.JAVA, freeBytes);
  }
}
