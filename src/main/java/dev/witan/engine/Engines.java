package dev.witan.engine;

import dev.witan.journal.Disk;
import dev.witan.journal.FreeSpace;
import dev.witan.journal.StorageException;
import java.io.IOException;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import org.slf4j.LoggerFactory;

/**
 * The open engines of one directory. Each has a folder of its own, which goes when it is closed.
 */
final class Engines implements AutoCloseable {
  private final Path parent;
  private final FreeSpace space;
  private final RocksLibrary library;
  private final Set<RocksEngine> open = new HashSet<>();
  private volatile Consumer<String> onFailure = message -> {};
  private long made;
  private boolean closed;

  /** Makes the parent folder, and deletes it at its close. */
  Engines(Path parent, FreeSpace space) throws StorageException {
    this.parent = parent;
    this.space = space;
    try {
      Disk.createDirectories(parent);
    } catch (IOException e) {
      throw StorageException.cannot("open the store's values", space.directory(), e);
    }
    try {
      library = RocksLibrary.load(parent);
    } catch (StorageException e) {
      delete(parent);
      throw e;
    }
  }

  void onFailure(Consumer<String> listener) {
    onFailure = listener;
  }

  synchronized RocksEngine create() throws StorageException {
    return open(nextFolder(), RocksEngine.Mode.CREATE);
  }

  /** Starts from a checkpoint, which it leaves as it is. */
  synchronized RocksEngine copyOf(Path checkpoint) throws StorageException {
    Path folder = nextFolder();
    try {
      Disk.createDirectories(folder);
      for (String name : Disk.names(checkpoint))
        share(checkpoint.resolve(name), folder.resolve(name));
    } catch (NoSuchFileException e) {
      throw StorageException.damaged(space.directory(), e.getFile() + " is missing");
    } catch (IOException e) {
      throw StorageException.cannot("open the store's values", space.directory(), e);
    }
    return open(folder, RocksEngine.Mode.OPEN);
  }

  /** In a folder of the caller's, which stays. */
  synchronized RocksEngine open(Path folder, RocksEngine.Mode mode) throws StorageException {
    requireOpen();
    RocksEngine engine = RocksEngine.open(library, folder, mode, this);
    open.add(engine);
    return engine;
  }

  FreeSpace space() {
    return space;
  }

  void failed(String causeAndRemedy) {
    onFailure.accept(causeAndRemedy);
  }

  void closed(RocksEngine engine) {
    if (engine.folder.startsWith(parent)) delete(engine.folder);
    synchronized (this) {
      open.remove(engine);
      notifyAll();
    }
  }

  /** Returns once no engine touches the directory, since another member may own it next. */
  @Override
  public void close() {
    List<RocksEngine> left;
    synchronized (this) {
      closed = true;
      left = List.copyOf(open);
    }
    left.forEach(RocksEngine::close);
    awaitAllClosed();
    delete(parent);
  }

  private synchronized void awaitAllClosed() {
    try {
      while (!open.isEmpty()) wait();
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  private Path nextFolder() throws StorageException {
    requireOpen();
    return parent.resolve(Long.toString(++made));
  }

  private void requireOpen() throws StorageException {
    if (closed)
      throw new StorageException("The store in " + space.directory() + " has been closed.");
  }

  /**
   * RocksDB never changes a table file. Like it, this copies where the volume has no hard links.
   */
  private static void share(Path file, Path target) throws IOException {
    if (file.toString().endsWith(".sst")) {
      try {
        Files.createLink(target, file);
        return;
      } catch (FileSystemException noLinks) {
        LoggerFactory.getLogger(Engines.class).debug("Copying {}: {}", file, noLinks.getReason());
      }
    }
    Files.copy(file, target);
  }

  private static void delete(Path folder) {
    try {
      Disk.deleteIfExists(folder);
    } catch (IOException e) {
      LoggerFactory.getLogger(Engines.class)
          .warn("Cannot remove {}: {}", folder, StorageException.describe(e));
    }
  }
}
