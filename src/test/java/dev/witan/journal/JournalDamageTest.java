package dev.witan.journal;

import static dev.witan.journal.RunningWriter.writes;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.io.MoreFiles;
import com.google.common.io.RecursiveDeleteOption;
import dev.witan.support.Folders;
import dev.witan.wire.log.LogWrite;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.MethodSource;

/** Damages a journal of twelve events in three segments. */
class JournalDamageTest {
  enum Place {
    HEAD(0, 0.01),
    MIDDLE(1, 0.4),
    TAIL(2, 0.95);

    final int segment;
    final double within;

    Place(int segment, double within) {
      this.segment = segment;
      this.within = within;
    }
  }

  @TempDir static Path original;
  @TempDir Path scratch;

  @BeforeAll
  static void writeTheJournal() throws Exception {
    try (var writer = new RunningWriter(original, LevelDbEngine.NATIVE)) {
      writer.recovered();
      writer.write(writes(1, 12));
    }
  }

  static List<Arguments> damage() {
    List<Arguments> all = new ArrayList<>();
    for (LevelDbEngine engine : LevelDbEngine.values()) {
      for (Place place : Place.values()) {
        all.add(Arguments.of(engine, place, true));
        all.add(Arguments.of(engine, place, false));
      }
    }
    return all;
  }

  @ParameterizedTest
  @MethodSource("damage")
  void aFlippedByteOrACutIsRefusedAndTheFilesStayAsTheyAre(
      LevelDbEngine engine, Place place, boolean cut) throws Exception {
    Path data = copy();
    Path file = TestFiles.ending(data, ".log").get(place.segment);
    long offset = (long) (Files.size(file) * place.within);
    if (cut) {
      TestFiles.truncate(file, offset);
    } else {
      TestFiles.flip(file, offset);
    }
    var before = Folders.contents(data.resolve("journal"));

    assertRefused(data, engine);
    assertThat(Folders.contents(data.resolve("journal"))).isEqualTo(before);
  }

  @ParameterizedTest
  @CsvSource({
    "NATIVE, 0000000000000000001",
    "NATIVE, 0000000000000000005",
    "NATIVE, 0000000000000000009",
    "NATIVE, .log",
    "JAVA, .log"
  })
  void aMissingFileIsRefused(LevelDbEngine engine, String missing) throws Exception {
    Path data = copy();
    for (Path path : TestFiles.ending(data.resolve("journal"), missing)) {
      if (Files.isRegularFile(path) || path.endsWith(missing)) {
        MoreFiles.deleteRecursively(path, RecursiveDeleteOption.ALLOW_INSECURE);
      }
    }
    assertRefused(data, engine);
  }

  @ParameterizedTest
  @CsvSource({"NATIVE, 11, 35000", "JAVA, 11, 35000", "NATIVE, 8, 5000", "JAVA, 8, 5000"})
  void aTornWriteThatWasNeverAcknowledgedIsDropped(LevelDbEngine engine, int synced, int cutAt)
      throws Exception {
    Path data = copy();
    TestFiles.truncate(TestFiles.ending(data, ".log").get(2), cutAt);
    Files.write(data.resolve(SyncNote.FILE), new SyncNote(1, synced, 0).bytes());
    List<LogWrite> expected = new ArrayList<>(writes(1, synced));
    try (var writer = new RunningWriter(data, engine)) {
      assertThat(writer.recovered()).isEqualTo(expected);
      writer.write(writes(50, 51));
    }
    expected.addAll(writes(50, 51));
    try (var writer = new RunningWriter(data, engine)) {
      assertThat(writer.recovered()).isEqualTo(expected);
    }
  }

  @ParameterizedTest
  @EnumSource
  void whatAPowerCutLeavesHalfDoneIsMadeGood(LevelDbEngine engine) throws Exception {
    Path data = copy();
    Files.write(data.resolve(SyncNote.FILE), new SyncNote(1, 3, 0).bytes());
    Path halfMade = Files.createDirectory(data.resolve("journal/0000000000000000013"));
    Files.writeString(halfMade.resolve("CURRENT"), "MANIFEST-000002\n");
    Files.createFile(halfMade.resolve("MANIFEST-000002"));
    Files.write(halfMade.resolve("000003.log"), new byte[65_536]);
    Path halfGone = Files.createDirectory(data.resolve("journal/0000000000000000000.released"));
    try (var writer = new RunningWriter(data, engine)) {
      assertThat(writer.recovered()).isEqualTo(writes(1, 12));
      assertThat(SyncNote.read(data).last()).isEqualTo(12);
      writer.write(writes(13, 13));
    }
    assertThat(halfGone).doesNotExist();
  }

  @Test
  void anotherDirectorysJournalIsRefused() throws Exception {
    DataDirectory.open(scratch).close();
    Files.delete(scratch.resolve("journal"));
    TestFiles.copy(original.resolve("journal"), scratch.resolve("journal"));
    assertRefused(scratch, LevelDbEngine.NATIVE);
  }

  @Test
  void anEventFromAnotherHistoryBreaksTheChain() throws Exception {
    byte[] first = new EventChain(1, 1).append(writes(1, 1).get(0));
    EventChain other = new EventChain(1, 1);
    other.append(writes(7, 7).get(0));
    byte[] second = other.append(writes(2, 2).get(0));
    EventChain reader = new EventChain(1, 1);
    reader.replay(1, first);
    assertThatThrownBy(() -> reader.replay(2, second)).hasMessageContaining("does not follow");
  }

  @Test
  void damageIsNotTakenForATornWriteWhileEventsFollowItThoughTheNoteLags() throws Exception {
    Path data = copy();
    TestFiles.flip(TestFiles.ending(data, ".log").get(2), 100);
    Files.write(data.resolve(SyncNote.FILE), new SyncNote(1, 8, 0).bytes());

    assertRefused(data, LevelDbEngine.NATIVE);
  }

  private Path copy() throws IOException {
    Path data = scratch.resolve("data");
    TestFiles.copy(original, data);
    return data;
  }

  private static void assertRefused(Path data, LevelDbEngine engine) throws StorageException {
    try (var writer = new RunningWriter(data, engine)) {
      assertThat(writer.failure()).contains("is damaged", StorageException.REPLACE_MEMBER);
    }
  }
}
