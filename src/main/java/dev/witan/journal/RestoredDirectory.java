package dev.witan.journal;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/** Makes a data directory that holds one snapshot and no log. */
public final class RestoredDirectory {
  /** Writes the snapshot. It may make the scratch folder, and then removes that. */
  @FunctionalInterface
  public interface Content {
    void writeTo(SnapshotDraft draft, Path scratch, FreeSpace space)
        throws IOException, StorageException;
  }

  private RestoredDirectory() {}

  /** Lets a restore fail before it has read a large file. */
  public static void requireEmpty(Path path) throws StorageException {
    try {
      if (Files.exists(path, LinkOption.NOFOLLOW_LINKS)) requireOnly(Set.of(), path);
    } catch (IOException e) {
      throw cannot(path, e);
    }
  }

  /**
   * Whatever fails, even the content, the path is left as it was. After a crash, no member opens
   * it.
   */
  public static void create(Path given, Content content) throws StorageException {
    Path path = given.toAbsolutePath().normalize();
    requireEmpty(path);
    List<Path> missing = Stream.iterate(path, Files::notExists, Path::getParent).toList();
    try {
      Disk.createDirectories(path);
      try (var lock = new DirectoryLock(path)) {
        lock.acquire();
        requireOnly(Set.of(DirectoryLock.FILE), path);
        fill(path, content);
      }
    } catch (IOException e) {
      throw cannot(path, e);
    } finally {
      // Only empty ones go, so this undoes nothing but a failure's traces.
      for (Path made : missing) {
        var unused = made.toFile().delete();
      }
    }
  }

  private static void fill(Path path, Content content) throws IOException, StorageException {
    try {
      Disk.createDirectories(path.resolve(DataDirectory.SNAPSHOTS));
      FreeSpace space = FreeSpace.of(path);
      try (SnapshotDraft draft = new Snapshots(space, 0).draft()) {
        content.writeTo(draft, path.resolve(DataDirectory.LIVE), space);
        draft.publish();
      }
      DataDirectory.layOut(path);
      IdentityFile.WITHOUT_INCARNATION.write(path);
    } catch (IOException | StorageException | RuntimeException e) {
      for (String name : DataDirectory.contents(path)) Disk.deleteTree(path.resolve(name));
      throw e;
    }
  }

  private static void requireOnly(Set<String> expected, Path path)
      throws IOException, StorageException {
    // Left beside the new data, it is what etcd would serve after a move back.
    for (String name :
        DataDirectory.holdsEtcdsData(path) ? List.of("member") : DataDirectory.contents(path)) {
      if (!expected.contains(name))
        throw new StorageException(
            "The directory %s is not empty: it holds '%s'. Choose another --data-dir, or move this one away."
                .formatted(path, name));
    }
  }

  private static StorageException cannot(Path path, IOException cause) {
    return new StorageException(
        "Cannot write to %s: %s. Give a --data-dir that is a writable directory, or can be made one."
            .formatted(path, StorageException.describe(cause)),
        cause);
  }
}
