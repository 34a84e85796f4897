package dev.witan.journal;

import static dev.witan.journal.RunningWriter.entries;
import static dev.witan.journal.RunningWriter.writes;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.witan.wire.log.LogWrite;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

class LogWriterTest {
  @TempDir Path data;

  @ParameterizedTest
  @CsvSource({"NATIVE, JAVA", "JAVA, NATIVE"})
  void eachEngineReadsTheOthersFiles(LevelDbEngine one, LevelDbEngine other, @TempDir Path copies)
      throws Exception {
    Path killed = copies.resolve("killed");
    try (var writer = new RunningWriter(data, one)) {
      assertThat(writer.recovered()).isEmpty();
      writer.write(writes(1, 6));
      // The files of a running writer are what kill -9 leaves.
      TestFiles.copy(data, killed);
    }

    try (var writer = new RunningWriter(killed, other)) {
      assertThat(writer.recovered()).isEqualTo(writes(1, 6));
      writer.write(writes(7, 9));
    }

    try (var writer = new RunningWriter(killed, one)) {
      assertThat(writer.recovered()).isEqualTo(writes(1, 9));
    }
  }

  @ParameterizedTest
  @EnumSource
  void aWriteLargerThanASegmentSurvives(LevelDbEngine engine) throws Exception {
    List<LogWrite> writes = List.of(entries(1, 1, 5), entries(2, 9, 1 << 20), entries(10, 10, 5));
    try (var writer = new RunningWriter(data, engine)) {
      writer.recovered();
      writer.write(writes);
    }
    try (var writer = new RunningWriter(data, engine)) {
      assertThat(writer.recovered().equals(writes)).isTrue();
    }
  }

  @ParameterizedTest
  @EnumSource
  void releaseFreesTheDiskAndKeepsTheRest(LevelDbEngine engine) throws Exception {
    try (var writer = new RunningWriter(data, engine)) {
      writer.recovered();
      writer.write(writes(1, 14));
      assertThat(Disk.names(data.resolve("journal"))).hasSize(4);
      writer.tell(new LogWriter.Release(10));
      writer.write(writes(15, 15));
      await().until(() -> Disk.names(data.resolve("journal")).size() == 2);
    }
    try (var writer = new RunningWriter(data, engine)) {
      assertThat(writer.recovered()).isEqualTo(writes(11, 15));
      writer.tell(new LogWriter.Release(99));
      await().until(() -> Disk.names(data.resolve("journal")).size() == 1);
    }
    try (var writer = new RunningWriter(data, engine)) {
      assertThat(writer.recovered()).isEqualTo(writes(15, 15));
    }
    try (var directory = DataDirectory.open(data)) {
      assertThatThrownBy(() -> directory.snapshots().latest())
          .hasMessageContaining("snapshot that covers the log through entry 99 is missing");
    }
  }

  @Test
  void releaseStopsAtTheFirstEventThatReachesBeyondTheSnapshot() throws Exception {
    LogWrite vote = LogWrite.newBuilder().setTerm(2).build();
    List<LogWrite> kept = List.of(entries(4, 9, 1), entries(5, 6, 1), vote);
    try (var writer = new RunningWriter(data, LevelDbEngine.NATIVE)) {
      writer.recovered();
      writer.write(List.of(vote, entries(1, 3, 1), vote));
      writer.write(kept);
      writer.tell(new LogWriter.Release(6));
      await().until(() -> SyncNote.read(data).first() > 1);
    }
    try (var writer = new RunningWriter(data, LevelDbEngine.NATIVE)) {
      assertThat(writer.recovered()).isEqualTo(kept);
    }
  }

  @Test
  void aFullDiskStopsTheWriterWithoutAnAcknowledgementOrALoss() throws Exception {
    try (var writer = new RunningWriter(data, LevelDbEngine.NATIVE)) {
      writer.recovered();
      writer.write(writes(1, 2));
      writer.freeBytes.set(FreeSpace.RESERVE + 100);
      writer.tell(new LogWriter.Write(1, entries(3, 3, 101)));
      writer.tell(new LogWriter.Write(2, LogWrite.getDefaultInstance()));
      assertThat(writer.failure()).contains("is full", "Free some space");
    }
    try (var writer = new RunningWriter(data, LevelDbEngine.NATIVE, "", 0)) {
      assertThat(writer.failure()).contains("is full");
    }
    try (var writer = new RunningWriter(data, LevelDbEngine.NATIVE)) {
      assertThat(writer.recovered()).isEqualTo(writes(1, 2));
    }
  }

  @Test
  void aFailedWriteIsReportedOnceAndNothingFollowsIt() throws Exception {
    try (var writer = new RunningWriter(data, LevelDbEngine.NATIVE)) {
      writer.recovered();
      writer.write(writes(1, 4));
      Files.createFile(data.resolve("journal/0000000000000000005"));
      writer.tell(new LogWriter.Write(1, entries(5, 5, 1)));
      writer.tell(new LogWriter.Write(2, entries(6, 6, 1)));
      assertThat(writer.failure()).contains("Cannot write the journal", data.toString());
    }
    assertThat(SyncNote.read(data).last()).isEqualTo(4);
  }

  @Test
  void theWriterRunsOnAnotherJournalPlugin() throws Exception {
    String plugin = "pekko.persistence.journal.plugin = pekko.persistence.journal.inmem";
    try (var writer = new RunningWriter(data, LevelDbEngine.JAVA, plugin, 1L << 40)) {
      writer.recovered();
      writer.write(writes(1, 3));
    }
    assertThat(data.resolve("journal")).isEmptyDirectory();
  }

  @Test
  @EnabledOnOs(value = OS.LINUX, architectures = "amd64")
  void theNativeLibraryLoadsAndLeavesNoCopyForAKillToStrand() throws Exception {
    try (var writer = new RunningWriter(data, LevelDbEngine.NATIVE)) {
      writer.recovered();
      writer.write(writes(1, 1));
    }
    assertThat(Files.readAllLines(Path.of("/proc/self/maps")))
        .filteredOn(line -> line.contains("libleveldbjni"))
        .isNotEmpty()
        .allMatch(line -> line.endsWith("(deleted)"));
  }
}
