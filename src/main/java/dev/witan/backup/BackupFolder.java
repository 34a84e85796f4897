package dev.witan.backup;

import dev.witan.journal.Disk;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** A folder of backups that are named by their times. Other files in it are left alone. */
public record BackupFolder(Path path) {
  private static final DateTimeFormatter NAME =
      DateTimeFormatter.ofPattern("'witan-'uuuuMMdd'T'HHmmss'Z.backup'", Locale.ROOT)
          .withZone(ZoneOffset.UTC);
  private static final String WHOLE = "witan-\\d{8}T\\d{6}Z\\.backup";
  private static final String DRAFT =
      "%s\\.\\d+%s(%s)?"
          .formatted(
              WHOLE, Pattern.quote(BackupDraft.SUFFIX), Pattern.quote(BackupDraft.SCRATCH_SUFFIX));

  public Path fileFor(Instant time) {
    return path.resolve(NAME.format(time));
  }

  public Path newest() throws BackupException {
    List<Path> backups = newestFirst(WHOLE);
    if (backups.isEmpty())
      throw new BackupException(
          "%s is a folder, and holds no file named like %s. Name the backup itself."
              .formatted(path, NAME.format(Instant.EPOCH)));
    return backups.get(0);
  }

  /**
   * Keeps so many, counting back from the one just saved, and deletes the drafts of earlier saves
   * that were killed. Later names stay, so a clock that is wrong never costs the newest backup.
   */
  public List<Path> prune(Path saved, int keep) throws BackupException {
    Predicate<Path> older = file -> file.getFileName().compareTo(saved.getFileName()) < 0;
    List<Path> expired =
        Stream.concat(
                newestFirst(WHOLE).stream().filter(older).skip(keep - 1L),
                newestFirst(DRAFT).stream().filter(older))
            .toList();
    for (Path file : expired) {
      try {
        if (file.toString().endsWith(BackupDraft.SCRATCH_SUFFIX)) Disk.deleteTree(file);
        else Files.deleteIfExists(file);
      } catch (IOException e) {
        throw BackupException.cannot(
            "delete", file, e, "The new backup is saved. Delete the old one by hand.");
      }
    }
    return expired;
  }

  private List<Path> newestFirst(String pattern) throws BackupException {
    try (Stream<Path> files = Files.list(path)) {
      return files
          .filter(file -> file.getFileName().toString().matches(pattern))
          .sorted(Comparator.reverseOrder())
          .toList();
    } catch (IOException e) {
      throw BackupException.cannot("list", path, e, "Let this user read it.");
    }
  }
}
