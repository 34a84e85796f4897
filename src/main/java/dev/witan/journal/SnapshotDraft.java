package dev.witan.journal;

import static com.google.common.base.Preconditions.checkState;

import dev.witan.wire.log.SnapshotMeta;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.slf4j.LoggerFactory;

/** A snapshot's folder while it is written. Closing removes it, unless it has been published. */
public final class SnapshotDraft implements AutoCloseable {
  private final Snapshots snapshots;
  private final Path folder;
  private final FreeSpace space;
  private long index = -1;

  SnapshotDraft(Snapshots snapshots, Path folder, FreeSpace space) throws IOException {
    this.snapshots = snapshots;
    this.folder = folder;
    this.space = space;
    Disk.createDirectories(folder);
  }

  /** Where the engine's checkpoint is to be made. */
  public Path values() {
    return saved().values();
  }

  /**
   * Writes the index file.
   *
   * @throws IOException if the body fails for a reason other than this disk
   */
  public void write(SnapshotMeta meta, Snapshots.Body body) throws IOException, StorageException {
    try (var file = new SyncedFile(folder.resolve(Snapshots.INDEX), space)) {
      try {
        Snapshots.encode(meta, body, file);
      } catch (IOException | UncheckedIOException e) {
        file.requireHealthy();
        throw e;
      }
      file.sync();
    }
    index = meta.getPosition().getIndex();
  }

  /** As it can be read once it is written, and until it is published. */
  public Snapshots.Saved saved() {
    return new Snapshots.Saved(space.directory(), folder.resolve(Snapshots.INDEX), index);
  }

  /** Returns once this snapshot, or a later one, is durable. */
  public void publish() throws StorageException {
    checkState(index >= 0, "Nothing is written");
    try {
      if (Files.isDirectory(values())) {
        for (String name : Disk.names(values())) {
          // RocksDB syncs each table as it writes it.
          if (!name.endsWith(".sst")) Disk.sync(values().resolve(name));
        }
        Disk.sync(values());
      }
      Disk.sync(folder);
      snapshots.publish(folder, index);
    } catch (IOException e) {
      throw StorageException.cannot("write a snapshot", space.directory(), e);
    }
  }

  @Override
  public void close() {
    try {
      Disk.deleteIfExists(folder);
    } catch (IOException e) {
      LoggerFactory.getLogger(SnapshotDraft.class)
          .warn("Cannot remove {} until the next start: {}", folder, StorageException.describe(e));
    }
  }
}
