package dev.witan.journal;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeFalse;

import dev.witan.journal.DataDirectory.Owner;
import dev.witan.support.Folders;
import dev.witan.support.Program;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class DataDirectoryTest {
  private static final Owner ADA = new Owner(" ada: é\nmember: 1%", -2, 0xabc);

  @TempDir Path data;

  @Test
  void theIdentityOutlivesARestartAndAnEditorsLineEnds() throws Exception {
    Path path = data.resolve("made/on demand");
    long incarnation;
    try (var directory = DataDirectory.open(path)) {
      incarnation = directory.incarnation();
      assertThat(directory.owner()).isEmpty();
      directory.claim(new Owner("a longer name than the one that replaces it", -2, 0));
      directory.claim(ADA);
    }
    for (Path each : TestFiles.ending(path, "")) {
      assertThat(PosixFilePermissions.toString(Files.getPosixFilePermissions(each)))
          .endsWith("------");
    }
    Path file = path.resolve(IdentityFile.FILE);
    Files.writeString(file, Files.readString(file).replace("\n", " \r\n") + "\r\n");
    try (var directory = DataDirectory.open(path);
        var other = DataDirectory.open(data.resolve("other"))) {
      assertThat(directory.owner()).contains(ADA);
      assertThat(directory.incarnation()).isEqualTo(incarnation).isNotEqualTo(other.incarnation());
    }
  }

  @Test
  void aRivalInThisProcessIsRefusedWithoutOpeningTheDoorToOthers(@TempDir Path links)
      throws Exception {
    Path alias = Files.createSymbolicLink(links.resolve("alias"), data);
    try (var directory = DataDirectory.open(data)) {
      assertThatThrownBy(() -> DataDirectory.open(alias))
          .hasMessageContaining("locked by another member in this process");
      directory.claim(ADA);
      Process rival =
          new ProcessBuilder(
                  Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                  "-cp",
                  System.getProperty("java.class.path"),
                  Rival.class.getName(),
                  data.toString())
              .redirectErrorStream(true)
              .start();
      assertThat(new String(rival.getInputStream().readAllBytes(), UTF_8))
          .contains("locked by another process");
    }
    DataDirectory.open(alias).close();
  }

  static final class Rival {
    public static void main(String[] args) throws StorageException {
      DataDirectory.open(Path.of(args[0])).close();
    }

    private Rival() {}
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 1, 2, 3, 4, 5})
  void aCreationCutShortAtAnyStepOpens(int steps) throws Exception {
    Files.createDirectory(data.resolve("lost+found"));
    for (String name :
        List.of("witan.lock", "journal", "snapshots", "synced.tmp")
            .subList(0, Math.min(steps, 4))) {
      if (name.contains(".")) {
        Files.createFile(data.resolve(name));
      } else {
        Files.createDirectory(data.resolve(name));
      }
    }
    if (steps == 5) {
      Disk.replace(data, SyncNote.FILE, SyncNote.EMPTY.bytes());
      Files.writeString(data.resolve("witan.identity.tmp"), "form");
    }
    try (var directory = DataDirectory.open(data)) {
      assertThat(directory.incarnation()).isNotZero();
    }
  }

  @ParameterizedTest
  @CsvSource({
    "live, not Witan's",
    "journal, not Witan's",
    "member/snap, holds etcd's data",
    "default/witan.identity, default does"
  })
  void aForeignDirectoryIsRefused(String content, String message) throws Exception {
    Files.createDirectories(data.resolve(content));
    assertRefused(message);
  }

  @Test
  void otherFilesShareTheDirectoryUntouched() throws Exception {
    Files.writeString(data.resolve(".profile"), "umask 022");
    Files.setPosixFilePermissions(data, PosixFilePermissions.fromString("rwxr-xr-x"));
    var before = Folders.contents(data);

    assertThatThrownBy(
            () ->
                RestoredDirectory.create(
                    data,
                    (draft, scratch, space) -> {
                      throw new IOException("the backup is cut short");
                    }))
        .hasMessageContaining("cut short");
    assertThat(Folders.contents(data)).isEqualTo(before);
    try (var directory = DataDirectory.open(data)) {
      directory.claim(ADA);
      directory.erase();
    }

    assertThat(data.resolve(".profile")).hasContent("umask 022");
    assertThat(PosixFilePermissions.toString(Files.getPosixFilePermissions(data)))
        .isEqualTo("rwxr-xr-x");
  }

  @Test
  void theJournalMovesToTheWalDirAndIsFoundThereWithoutTheFlag(@TempDir Path disk)
      throws Exception {
    try (var directory = DataDirectory.open(data)) {
      Files.writeString(
          Files.createDirectory(directory.journal().resolve("1")).resolve("log"), "entries");
    }

    DataDirectory.open(data, Optional.of(disk.resolve("wal"))).close();
    DataDirectory.open(data, Optional.of(disk.resolve("wal/../wal"))).close();

    assertThat(data.resolve("journal")).isEmptyDirectory();
    assertThat(Disk.names(disk.resolve("wal"))).as("the journal and its owner").hasSize(2);
    Path copy = disk.resolve("copy");
    Program.run(new ProcessBuilder("cp", "-RP", data.toString(), copy.toString())).orFail();
    assertThatThrownBy(() -> DataDirectory.open(copy)).hasMessageContaining("shares the journal");
    assertThatThrownBy(() -> DataDirectory.open(data, Optional.of(data.resolve("journal"))))
        .hasMessageContaining("which Witan has for itself");
    try (var directory = DataDirectory.open(data)) {
      assertThat(directory.journal()).startsWith(disk);
      assertThat(directory.journal().resolve("1/log")).hasContent("entries");
    }

    Files.move(disk.resolve("wal"), disk.resolve("remounted"));
    for (Optional<Path> walDir : List.of(Optional.<Path>empty(), Optional.of(disk.resolve("wal"))))
      assertThatThrownBy(() -> DataDirectory.open(data, walDir))
          .hasMessageContaining("Mount that volume");
    try (var directory = DataDirectory.open(data, Optional.of(disk.resolve("remounted")))) {
      assertThat(directory.journal().resolve("1/log")).hasContent("entries");
      directory.claim(ADA);
      directory.setAside();
    }
    try (var blank = DataDirectory.open(data, Optional.of(disk.resolve("remounted")))) {
      assertThat(blank.journal()).startsWith(disk).isEmptyDirectory();
    }
  }

  @ParameterizedTest
  @CsvSource({
    "format: 2, format: 3, has format 3",
    "format: 2, format: 1, fails its checksum",
    "format: 2, format: 0, fails its checksum",
    "abc, abd, fails its checksum",
    "member:, , fails its checksum",
    "name:, nome:, fails its checksum"
  })
  void anAlteredIdentityIsRefused(String from, String to, String message) throws Exception {
    try (var directory = DataDirectory.open(data)) {
      directory.claim(ADA);
    }
    Path file = data.resolve(IdentityFile.FILE);
    Files.writeString(file, Files.readString(file).replace(from, String.valueOf(to)));
    assertRefused(message);
  }

  @ParameterizedTest
  @ValueSource(strings = {"journal", "snapshots", "synced", "witan.identity"})
  void aMissingPartIsDamageAndNeverAFreshStart(String part) throws Exception {
    DataDirectory.open(data).close();
    Files.write(data.resolve(SyncNote.FILE), new SyncNote(1, 5, 0).bytes());
    Files.delete(data.resolve(part));
    assertRefused("is damaged", part, "is missing", StorageException.REPLACE_MEMBER);
  }

  @Test
  void aDamagedSyncNoteIsRefused() throws Exception {
    DataDirectory.open(data).close();
    TestFiles.flip(data.resolve(SyncNote.FILE), 15);
    assertRefused("'synced' fails its checksum");
    TestFiles.truncate(data.resolve(SyncNote.FILE), 0);
    assertRefused("'synced' fails its checksum");
  }

  @ParameterizedTest
  @ValueSource(strings = {"file", "file/below"})
  void aFileIsNoDirectory(String path) throws Exception {
    Files.createFile(data.resolve("file"));
    assertThatThrownBy(() -> DataDirectory.open(data.resolve(path)))
        .hasMessageContaining(data.resolve("file") + " is not a directory");
  }

  @Test
  void aReadOnlyDirectoryIsRefused() throws Exception {
    Files.setPosixFilePermissions(data, PosixFilePermissions.fromString("r-x------"));
    assumeFalse(Files.isWritable(data), "root may write anywhere");
    assertRefused("is not writable");
  }

  private void assertRefused(String... message) throws IOException {
    var before = Folders.contents(data);
    assertThatThrownBy(() -> DataDirectory.open(data))
        .isInstanceOf(StorageException.class)
        .hasMessageContainingAll(message);
    assertThat(Folders.contents(data)).isEqualTo(before);
  }
}
