package dev.witan.cli.snapshot;

import static dev.witan.cli.Cli.witan;
import static org.assertj.core.api.Assertions.assertThat;

import dev.witan.cli.shell.Exit;
import dev.witan.support.Asks;
import dev.witan.support.InMemory;
import dev.witan.testkit.Inside;
import dev.witan.testkit.TestCluster;
import dev.witan.testkit.TestMember;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class RestoredRevisionsTest {
  private static final Path ORIGINAL = Path.of("src/test/resources/etcd-3.5/snapshot.db");

  @TempDir(factory = InMemory.class)
  Path directory;

  /** The highest revision that any of the clusters has given a client. */
  private long reached;

  @Test
  void everyRestoredOrForcedClusterBeginsAboveAllEarlierOnesFromTheSameData() {
    Path later = directory.resolve("later");
    try (TestCluster cluster = Inside.empty(Inside.quick(1))) {
      TestMember member = restore(cluster, ORIGINAL);
      member.stop();
      witan("snapshot save %s --data-dir %s".formatted(later, member.settings().dataDir())).ok();
      member.restart();
      write(cluster.leader());

      member.restartWith(Map.of("force-new-cluster", true));
      assertBeginsAbove(cluster.leader());
    }

    for (Path file : new Path[] {ORIGINAL, later, later, ORIGINAL}) {
      try (TestCluster cluster = Inside.empty(Inside.quick(1))) {
        TestMember member = restore(cluster, file);

        member.restart();
        assertThat(Asks.put(cluster.leader().embedded(), "k", ""))
            .as("after a restart, which raises nothing")
            .isEqualTo(++reached);
      }
    }
  }

  @Test
  void aBumpPastTheClockIsRefusedSinceALaterRestoreWouldBeginBelowIt() {
    Path later = directory.resolve("later");
    try (TestCluster cluster = Inside.empty(Inside.quick(1))) {
      TestMember member = restore(cluster, ORIGINAL);
      member.stop();
      witan("snapshot save %s --data-dir %s".formatted(later, member.settings().dataDir())).ok();
    }
    Path bumped = directory.resolve("bumped");

    witan(
            "snapshot restore %s --data-dir %s --bump-revision 1000000000000"
                .formatted(later, bumped))
        .fails(Exit.USAGE, "past the clock", "Leave the flag out");
    assertThat(bumped).doesNotExist();
  }

  private TestMember restore(TestCluster cluster, Path file) {
    TestMember member = Inside.stranger(cluster);
    witan("snapshot restore %s --data-dir %s".formatted(file, member.settings().dataDir())).ok();
    member.restart();
    assertBeginsAbove(cluster.leader());
    return member;
  }

  private void assertBeginsAbove(TestMember member) {
    long seen = reached;
    assertThat(Asks.put(member.embedded(), "k", "")).isGreaterThan(seen).isLessThan(1L << 53);
    assertThat(Inside.core(member).localView().compactRevision())
        .as("so a watcher that resumes is told to list again")
        .isGreaterThan(seen + 1);
    write(member);
  }

  private void write(TestMember member) {
    for (int i = 0; i < 5; i++) reached = Asks.put(member.embedded(), "k", "v" + i);
  }
}
