package dev.witan.journal;

import static dev.witan.journal.RunningWriter.writes;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.io.MoreFiles;
import com.google.common.io.RecursiveDeleteOption;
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

  @TempDir static Path originals;
  @TempDir Path scratch;

  @BeforeAll
  static void writeOneJournalOfLogsAndOneOfTables() throws Exception {
    try (var writer = new RunningWriter(originals.resolve("log"), Engine.NATIVE)) {
      writer.recovered();
      writer.write(writes(1, 12));
    }
    TestFiles.copy(originals.resolve("log"), originals.resolve("sst"));
    try (var writer = new RunningWriter(originals.resolve("sst"), Engine.NATIVE)) {
      assertThat(writer.recovered()).isEqualTo(writes(1, 12));
    }
  }

  static List<Arguments> damage() {
    List<Arguments> all = new ArrayList<>();
    for (Engine engine : Engine.values()) {
      for (Place place : Place.values()) {
        for (String kind : List.of("log", "sst")) {
          all.add(Arguments.of(engine, place, kind, true));
          all.add(Arguments.of(engine, place, kind, false));
        }
      }
    }
    return all;
  }

  @ParameterizedTest
  @MethodSource("damage")
  void aFlippedByteOrACutIsRefusedEachTime(Engine engine, Place place, String kind, boolean cut)
      throws Exception {
    Path data = copyOf(kind);
    Path file = TestFiles.ending(data, "." + kind).get(place.segment);
    long offset = (long) (Files.size(file) * place.within);
    if (cut) {
      TestFiles.truncate(file, offset);
    } else {
      TestFiles.flip(file, offset);
    }
    assertRefused(data, engine);
    assertRefused(data, engine);
  }

  @ParameterizedTest
  @CsvSource({
    "NATIVE, log, 0000000000000000001",
    "NATIVE, log, 0000000000000000005",
    "NATIVE, log, 0000000000000000009",
    "NATIVE, log, .log",
    "NATIVE, sst, .sst",
    "NATIVE, sst, CURRENT",
    "JAVA, sst, .sst",
    "JAVA, sst, CURRENT"
  })
  void aMissingFileIsRefused(Engine engine, String kind, String missing) throws Exception {
    Path data = copyOf(kind);
    for (Path path : TestFiles.ending(data.resolve("journal"), missing)) {
      if (Files.isRegularFile(path) || path.endsWith(missing)) {
        MoreFiles.deleteRecursively(path, RecursiveDeleteOption.ALLOW_INSECURE);
      }
    }
    assertRefused(data, engine);
  }

  @ParameterizedTest
  @CsvSource({"NATIVE, 11, 35000", "JAVA, 11, 35000", "NATIVE, 8, 5000", "JAVA, 8, 5000"})
  void aTornWriteThatWasNeverAcknowledgedIsDropped(Engine engine, int synced, int cutAt)
      throws Exception {
    Path data = copyOf("log");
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
  void whatAPowerCutLeavesHalfDoneIsMadeGood(Engine engine) throws Exception {
    Path data = copyOf("log");
    Files.write(data.resolve(SyncNote.FILE), new SyncNote(1, 3, 0).bytes());
    Path halfMade = Files.createDirectory(data.resolve("journal/0000000000000000013"));
    Files.createFile(halfMade.resolve("CURRENT"));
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
    TestFiles.copy(originals.resolve("log/journal"), scratch.resolve("journal"));
    assertRefused(scratch, Engine.NATIVE);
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

  private Path copyOf(String kind) throws IOException {
    Path data = scratch.resolve("data");
    TestFiles.copy(originals.resolve(kind), data);
    return data;
  }

  private static void assertRefused(Path data, Engine engine) throws StorageException {
    try (var writer = new RunningWriter(data, engine)) {
      assertThat(writer.failure()).contains("is damaged", StorageException.REPLACE_MEMBER);
    }
  }
}
