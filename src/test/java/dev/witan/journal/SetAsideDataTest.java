package dev.witan.journal;

import static org.assertj.core.api.Assertions.assertThat;

import dev.witan.journal.DataDirectory.Owner;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class SetAsideDataTest {
  @TempDir Path data;

  @ParameterizedTest
  @ValueSource(ints = {0, 1, 2, 3})
  void aMoveThatIsCutShortIsFinishedAtTheNextStart(int partsMoved) throws Exception {
    long former = serveAndSetAside(0xabc, "old");
    for (String part : List.of("journal", "snapshots", SyncNote.FILE).subList(0, partsMoved))
      Files.move(data.resolve(part), data.resolve("aside/moving").resolve(part));

    try (var blank = DataDirectory.open(data)) {
      assertThat(blank.owner()).isEmpty();
      assertThat(blank.incarnation()).isNotEqualTo(former);
      assertThat(blank.formerCluster()).hasValue(0xabc);
    }
    assertThat(data.resolve("journal")).isEmptyDirectory();
    assertThat(data.resolve("aside/abc/journal/log")).hasContent("old");
    try (var kept = DataDirectory.open(data.resolve("aside/abc"))) {
      assertThat(kept.incarnation()).isEqualTo(former);
    }
  }

  @Test
  void onlyTheLatestDataOfEachClusterIsKept() throws Exception {
    serveAndSetAside(0xabc, "first");
    serveAndSetAside(0xabc, "second");
    serveAndSetAside(-1, "forced");
    DataDirectory.open(data).close();

    assertThat(Disk.names(data.resolve("aside"))).containsExactly("abc", "ffffffffffffffff");
    assertThat(data.resolve("aside/abc/journal/log")).hasContent("second");
    assertThat(data.resolve("aside/ffffffffffffffff/journal/log")).hasContent("forced");
  }

  private long serveAndSetAside(long cluster, String log) throws Exception {
    try (var directory = DataDirectory.open(data)) {
      directory.claim(new Owner("ada", 7, cluster));
      Files.writeString(data.resolve("journal/log"), log);
      directory.setAside();
      return directory.incarnation();
    }
  }
}
