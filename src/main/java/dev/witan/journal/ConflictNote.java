package dev.witan.journal;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.Optional;

/**
 * The file that says why a data directory must not serve: another cluster has its member on record.
 * Only the operator deletes it.
 */
public record ConflictNote(DataDirectory directory) {
  static final String FILE = "witan.conflict";

  public Path path() {
    return directory.path().resolve(FILE);
  }

  /** Empty if there is no conflict. */
  public Optional<String> read() throws StorageException {
    try {
      return Optional.of(new String(Files.readAllBytes(path()), UTF_8).strip());
    } catch (NoSuchFileException none) {
      return Optional.empty();
    } catch (IOException e) {
      throw StorageException.cannot("read " + FILE, directory.path(), e);
    }
  }

  public void write(String text) throws StorageException {
    try {
      Disk.replace(directory.path(), FILE, (text + "\n").getBytes(UTF_8));
    } catch (IOException e) {
      throw StorageException.cannot("write " + FILE, directory.path(), e);
    }
  }
}
