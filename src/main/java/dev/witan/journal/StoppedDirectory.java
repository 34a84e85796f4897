package dev.witan.journal;

import dev.witan.wire.log.LogWrite;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Optional;

/** What a start would recover from a data directory, read without changing a byte of it. */
public final class StoppedDirectory implements AutoCloseable {
  @FunctionalInterface
  public interface Writes<E extends Exception> {
    void accept(LogWrite write) throws E;
  }

  private final Path path;
  private final DirectoryLock lock;
  private final long incarnation;
  private final SyncNote note;

  private StoppedDirectory(Path path, DirectoryLock lock) throws IOException, StorageException {
    this.path = path;
    this.lock = lock;
    lock.acquireForReading();
    IdentityFile identity = DataDirectory.inspect(path).orElseThrow(() -> noData(path));
    if (identity
        .owner()
        .filter(owner -> owner.standing() == DataDirectory.Standing.DISCARDED)
        .isPresent()) throw noData(path);
    incarnation = identity.incarnation();
    note = SyncNote.read(path);
  }

  /** No member can start on it until this is closed. */
  public static StoppedDirectory open(Path given) throws StorageException {
    Path path = given.toAbsolutePath();
    if (!Files.isDirectory(path)) throw noData(path);
    try {
      var lock = new DirectoryLock(path);
      try {
        return new StoppedDirectory(path, lock);
      } catch (IOException | StorageException e) {
        lock.close();
        throw e;
      }
    } catch (IOException e) {
      throw unreadable(path, e);
    }
  }

  public static StorageException noData(Path path) {
    return new StorageException(
        "%s holds no member's data. Give the --data-dir that the member ran with.".formatted(path));
  }

  public Optional<Snapshots.Saved> snapshot() throws StorageException {
    return new Snapshots(FreeSpace.of(path), note.covered()).latest();
  }

  /** Passes on every retained write, oldest first. */
  public <E extends Exception> void replay(Writes<E> writes) throws StorageException, E {
    var chain = new EventChain(incarnation, note.first());
    var segment = new ArrayList<LogWrite>();
    try {
      for (Path folder : Segments.from(JournalFolder.of(path), note.first())) {
        Segment.read(
            folder,
            (number, event) -> number < note.first() || segment.add(chain.replay(number, event)));
        for (LogWrite write : segment) writes.accept(write);
        segment.clear();
      }
      chain.requireThrough(note.last());
    } catch (IOException e) {
      throw unreadable(path, e);
    }
  }

  @Override
  public void close() throws StorageException {
    try {
      lock.close();
    } catch (IOException e) {
      throw unreadable(path, e);
    }
  }

  private static StorageException unreadable(Path path, IOException cause) {
    return new StorageException(
        "Cannot read the data in %s: %s. Check that this user may read it. If it is damaged, save from another member."
            .formatted(path, StorageException.describe(cause)),
        cause);
  }
}
