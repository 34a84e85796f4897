package dev.witan.journal;

import dev.witan.wire.log.LogWrite;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** What a start would recover from a data directory, read without changing a byte of it. */
public record StoppedDirectory<T>(Optional<Snapshots.Loaded<T>> snapshot, List<LogWrite> writes) {
  public static <T> StoppedDirectory<T> read(Path given, Snapshots.Reader<T> reader)
      throws StorageException {
    Path path = given.toAbsolutePath();
    if (!Files.isDirectory(path)) throw noData(path);
    try (var lock = new DirectoryLock(path)) {
      lock.acquireForReading();
      Identity identity = DataDirectory.inspect(path).orElseThrow(() -> noData(path));
      if (identity
          .owner()
          .filter(owner -> owner.standing() == DataDirectory.Standing.DISCARDED)
          .isPresent()) throw noData(path);
      SyncNote note = SyncNote.read(path);
      var snapshots =
          new Snapshots(
              path, path.resolve(DataDirectory.SNAPSHOTS), FreeSpace.of(path), note.covered());
      return new StoppedDirectory<>(snapshots.readLatest(reader), writes(path, identity, note));
    } catch (IOException | UncheckedIOException e) {
      throw new StorageException(
          "Cannot read the data in %s: %s. Check that this user may read it. If it is damaged, save from another member."
              .formatted(path, StorageException.describe(e)),
          e);
    }
  }

  public static StorageException noData(Path path) {
    return new StorageException(
        "%s holds no member's data. Give the --data-dir that the member ran with.".formatted(path));
  }

  private static List<LogWrite> writes(Path path, Identity identity, SyncNote note)
      throws IOException {
    var chain = new EventChain(identity.incarnation(), note.first());
    var writes = new ArrayList<LogWrite>();
    Segments.read(
        path.resolve(DataDirectory.JOURNAL),
        (event, number) -> {
          try {
            if (number >= note.first()) writes.add(chain.replay(number, event));
          } catch (IOException e) {
            throw new UncheckedIOException(e);
          }
        });
    chain.requireThrough(note.last());
    return writes;
  }
}
