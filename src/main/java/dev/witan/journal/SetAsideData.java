package dev.witan.journal;

import static java.nio.file.StandardCopyOption.ATOMIC_MOVE;

import com.google.common.collect.Iterables;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.util.List;
import java.util.OptionalLong;

/**
 * The data of a directory's former members: for each cluster the latest, in a folder named by its
 * id. Keeping every one would fill the volume of a pod that is often scaled away.
 */
final class SetAsideData {
  static final String FOLDER = "aside";
  private static final String MOVING = "moving";

  private SetAsideData() {}

  /** Moving the identity is the one step that counts. {@link #finish} does the rest. */
  static void begin(Path directory) throws IOException {
    Path moving = directory.resolve(FOLDER).resolve(MOVING);
    Disk.createDirectories(moving);
    move(directory.resolve(IdentityFile.FILE), moving.resolve(IdentityFile.FILE));
  }

  static Path folderOf(Path directory, long cluster) {
    return directory.resolve(FOLDER).resolve(Long.toHexString(cluster));
  }

  static boolean isUnfinished(Path directory) {
    return Files.exists(directory.resolve(FOLDER).resolve(MOVING).resolve(IdentityFile.FILE));
  }

  /** May be cut short at any point, and run again. */
  static void finish(Path directory, List<String> parts) throws IOException, StorageException {
    Path moving = directory.resolve(FOLDER).resolve(MOVING);
    for (String part : Iterables.concat(parts, List.of(JournalFolder.LINK))) {
      if (Files.exists(directory.resolve(part), LinkOption.NOFOLLOW_LINKS))
        move(directory.resolve(part), moving.resolve(part));
    }
    long cluster = IdentityFile.read(moving).owner().map(DataDirectory.Owner::clusterId).orElse(0L);
    Path kept = folderOf(directory, cluster);
    JournalFolder.deleteIfOutside(kept);
    if (Files.exists(kept)) Disk.deleteTree(kept);
    move(moving, kept);
  }

  /** Any cluster that the directory once belonged to. */
  static OptionalLong cluster(Path directory) throws IOException {
    Path folder = directory.resolve(FOLDER);
    if (!Files.isDirectory(folder)) return OptionalLong.empty();
    return Disk.names(folder).stream()
        .filter(name -> name.matches("[1-9a-f][0-9a-f]{0,15}"))
        .mapToLong(name -> Long.parseUnsignedLong(name, 16))
        .findFirst();
  }

  private static void move(Path from, Path to) throws IOException {
    Files.move(from, to, ATOMIC_MOVE);
    Disk.sync(to.resolve("..").normalize());
    Disk.sync(from.resolve("..").normalize());
  }
}
