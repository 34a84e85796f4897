package dev.witan.journal;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;

import com.google.common.io.MoreFiles;
import com.google.common.io.RecursiveDeleteOption;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import org.slf4j.LoggerFactory;

/**
 * Where a data directory's journal is: in a folder of its own, or where a link leads. Writing the
 * link is the one step of a move that counts, so whoever opens the directory finds the journal.
 */
final class JournalFolder {
  static final String INSIDE = "journal";
  static final String LINK = "journal.link";

  private JournalFolder() {}

  /** Fails if it is on a volume that is not there. */
  static Path of(Path directory) throws IOException, StorageException {
    Path folder = place(directory);
    if (Files.isDirectory(folder)) return folder;
    throw new StorageException(
        "The journal of %s is in %s, which is missing. Mount that volume, or name its new place with --wal-dir. If it is lost: %s"
            .formatted(directory, folder, StorageException.REPLACE_MEMBER));
  }

  /**
   * The journal must be closed. Nothing outside the directory is deleted, since members may share
   * the {@code walDir}.
   */
  static void moveTo(Path given, Path directory) throws IOException, StorageException {
    Path walDir = given.toAbsolutePath().normalize();
    for (String own : DataDirectory.OWN_NAMES) {
      if (walDir.startsWith(directory.normalize().resolve(own)))
        throw new StorageException(
            "--wal-dir cannot be in %s, which Witan has for itself. Give another, or leave it out."
                .formatted(directory.resolve(own)));
    }
    if (Files.isDirectory(directory.resolve(LINK), NOFOLLOW_LINKS))
      throw new StorageException(
          "%s is a folder and no link, as after a copy. Leave out --wal-dir, or move the folder there and link to it."
              .formatted(directory.resolve(LINK)));
    Path present = place(directory);
    Path remounted = walDir.resolve(present.getFileName());
    if (!Files.isDirectory(present) && Files.isDirectory(remounted)) link(directory, remounted);
    claim(directory);
    Path source = of(directory);
    boolean outside = Files.isSymbolicLink(directory.resolve(LINK));
    Disk.createDirectories(walDir);
    if (!Files.isSameFile(source.resolve(".."), walDir)) {
      Path target = Files.createTempDirectory(walDir, "journal-");
      try {
        copy(source, target);
        Disk.sync(walDir);
      } catch (IOException | StorageException e) {
        Disk.deleteTree(target);
        throw e;
      }
      link(directory, target);
      claim(directory);
      if (outside)
        LoggerFactory.getLogger(JournalFolder.class)
            .info("The journal has moved to {}, so {} can be deleted", target, source);
    }
    if (Files.isSymbolicLink(directory.resolve(LINK)))
      MoreFiles.deleteDirectoryContents(
          directory.resolve(INSIDE), RecursiveDeleteOption.ALLOW_INSECURE);
  }

  /**
   * Notes beside an outside journal whose it is. A copy of the directory has the same link, and
   * would write into the original's log.
   */
  static void claim(Path directory) throws IOException, StorageException {
    if (!Files.isSymbolicLink(directory.resolve(LINK))) return;
    Path journal = of(directory);
    Path note = ownerNote(journal);
    if (Files.isSymbolicLink(note)) {
      Path owner = Files.readSymbolicLink(note);
      boolean stillUsesIt = Files.exists(place(owner)) && Files.isSameFile(place(owner), journal);
      if (stillUsesIt && Files.isSameFile(owner, directory)) return;
      if (stillUsesIt)
        throw new StorageException(
            "%s shares the journal %s with %s, as a copy does. Copy it again with cp -RL, which takes the journal along, and leave out --wal-dir."
                .formatted(directory, journal, owner));
    }
    replaceLink(note, directory.toRealPath());
  }

  /** Deletes a journal that deleting the directory would leave behind. */
  static void deleteIfOutside(Path directory) throws IOException {
    if (!Files.isSymbolicLink(directory.resolve(LINK))) return;
    Files.deleteIfExists(ownerNote(place(directory)));
    Disk.deleteIfExists(place(directory));
  }

  private static Path ownerNote(Path journal) {
    return journal.resolveSibling(journal.getFileName() + ".owner");
  }

  private static Path place(Path directory) throws IOException {
    Path link = directory.resolve(LINK);
    return Files.exists(link, NOFOLLOW_LINKS) ? followed(link) : directory.resolve(INSIDE);
  }

  /** A copy of the directory that followed the link has the journal itself in its place. */
  private static Path followed(Path link) throws IOException {
    return Files.isSymbolicLink(link) ? link.resolveSibling(Files.readSymbolicLink(link)) : link;
  }

  private static void link(Path directory, Path target) throws IOException {
    replaceLink(directory.resolve(LINK), target);
  }

  private static void replaceLink(Path link, Path target) throws IOException {
    Path draft = link.resolveSibling(link.getFileName() + Disk.TEMPORARY);
    Files.deleteIfExists(draft);
    Files.move(Files.createSymbolicLink(draft, target), link, StandardCopyOption.ATOMIC_MOVE);
    Disk.sync(link.resolveSibling("."));
  }

  private static void copy(Path from, Path to) throws IOException, StorageException {
    for (String name : Disk.names(from)) {
      Path source = from.resolve(name);
      FreeSpace.of(to).require(Files.size(source));
      Files.copy(source, to.resolve(name), StandardCopyOption.COPY_ATTRIBUTES);
      if (Files.isDirectory(source)) copy(source, to.resolve(name));
      else Disk.sync(to.resolve(name));
    }
    Disk.sync(to);
  }
}
