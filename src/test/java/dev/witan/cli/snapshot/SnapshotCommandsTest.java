package dev.witan.cli.snapshot;

import static dev.witan.cli.Cli.witan;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.witan.api.Machines;
import dev.witan.api.MemberInfo;
import dev.witan.cli.Cli;
import dev.witan.cli.shell.Exit;
import dev.witan.store.index.KeyRange;
import dev.witan.store.kv.StoreView;
import dev.witan.support.Asks;
import dev.witan.support.Folders;
import dev.witan.support.InMemory;
import dev.witan.support.LogLines;
import dev.witan.support.Ports;
import dev.witan.support.Stores;
import dev.witan.support.Tally;
import dev.witan.testkit.Inside;
import dev.witan.testkit.TestCluster;
import dev.witan.testkit.TestMember;
import dev.witan.wire.etcd.RangeRequest;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Instant;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

@Tag("slow")
class SnapshotCommandsTest {
  private static final String ETCDS = "src/test/resources/etcd-3.5/snapshot.db";

  @RegisterExtension final LogLines log = new LogLines();

  @TempDir(factory = InMemory.class)
  Path directory;

  @Test
  void aBackupOfARunningClusterFoundsANewOneThatGrowsAndRestarts() {
    Path file = directory.resolve("backup");
    long revision;
    try (TestCluster old = Inside.quick(1).simpleAuth().machines(Tally.V1).start()) {
      Asks.add(old.client(), 5);
      revision = Asks.put(old.client(), "k", "saved");
      String save =
          "snapshot save %s --endpoints 127.0.0.1:%d,%s"
              .formatted(file, Ports.free(), old.member(0).endpoint());
      witan(save).fails(Exit.FAILED, "pass --user");
      Cli saving =
          witan(save).with("ETCDCTL_USER", "root:" + old.clientSettings().password()).onTerminal();
      assertThat(saving.ok()).contains("Saved", old.member(0).endpoint());
      assertThat(saving.err()).contains("Saving: 100%");
      old.member(0).stop();
      witan("snapshot save %s --data-dir %s".formatted(file, old.member(0).settings().dataDir()))
          .fails(Exit.FAILED, "state machines", "--endpoints");
    }
    assertThat(witan("snapshot status --json " + file).json(Exit.OK).toString())
        .contains("\"revision\":" + revision, "\"keys\":1", "\"auth\":true");

    try (TestCluster cluster = Inside.empty(Inside.quick(3).machines(Tally.V1))) {
      List<TestMember> founders = restore(cluster, file, file, file);
      long beforeFounding = 1000 * Instant.now().toEpochMilli();
      founders.forEach(TestMember::restart);
      assertThat(Inside.core(cluster.leader()).localView().access().isEnabled()).isTrue();
      assertThat(Asks.put(cluster.leader().embedded(), "other", ""))
          .isBetween(beforeFounding, 1000 * (Instant.now().toEpochMilli() + 1));

      TestMember joiner = cluster.add();
      Inside.crashAll(cluster);
      cluster.members().forEach(TestMember::restart);
      cluster.leader();

      assertThat(Asks.text(joiner.embedded(), "k")).isEqualTo("saved");
      assertThat(Asks.sum(joiner.embedded())).isEqualTo(new Machines.Replied<>(5L, 1));
    }
  }

  @Test
  void aBackupTakenUnderLoadHoldsExactlyOneRevision() {
    Path file = directory.resolve("backup");
    try (TestCluster old = Inside.quick(3).start();
        TestCluster cluster = Inside.empty(Inside.quick(1))) {
      // Large enough to be sent in many parts, with writes between them.
      for (int i = 0; i < 40; i++) Asks.put(old.client(), "k" + i, "x".repeat(200_000));
      long before = Asks.put(old.client(), "last", "");
      Cli saving =
          witan(
                  "snapshot save %s --endpoints %s"
                      .formatted(file, old.followers().get(0).endpoint()))
              .start();
      for (int i = 0; saving.out().isEmpty() && saving.err().isEmpty(); i++)
        Asks.put(old.leader().embedded(), "k" + i % 40, "v" + i);
      saving.ok();

      TestMember member = Inside.stranger(cluster);
      long revision =
          witan(
                  "snapshot restore %s --json --data-dir %s"
                      .formatted(file, member.settings().dataDir()))
              .json(Exit.OK)
              .get("revision")
              .getAsLong();
      member.restart();

      StoreView source = Inside.core(old.leader()).localView();
      assertThat(revision).isBetween(before, source.revision() - 1);
      var all = RangeRequest.newBuilder().setKey(KeyRange.OPEN_END).setRangeEnd(KeyRange.OPEN_END);
      assertThat(Stores.range(Inside.core(cluster.leader()).localView(), all.build()).getKvsList())
          .hasSize(41)
          .isEqualTo(Stores.range(source, all.setRevision(revision).build()).getKvsList());
    }
  }

  @Test
  void foundersFromDifferentFilesOrFromNoneRefuseEachOther() {
    Path other = Path.of("src/test/resources/format-1/backup");
    try (TestCluster cluster = Inside.empty(Inside.quick(3))) {
      List<TestMember> founders = restore(cluster, Path.of(ETCDS), Path.of(ETCDS), other);
      founders.subList(0, 2).forEach(TestMember::restart);
      founders.get(2).restartWith(Tally.V1);
      log.await("Founder m2", "restored from another backup");

      founders
          .get(2)
          .restartWith(
              Map.of(
                  "data-dir",
                  directory.resolve("blank").toString(),
                  "initial-cluster",
                  initialCluster(founders)));
      log.await("Founder m0", "restored from another backup");
      assertThat(founders)
          .allMatch(founder -> Inside.status(founder).configuration().getClusterId() == 0);
    }
  }

  /** As the guides to kubeadm's clusters do it. */
  @Test
  void aRestoreThatNamesNoFoundersLeavesThatToTheFirstStart() {
    try (TestCluster cluster = Inside.empty(Inside.quick(1))) {
      TestMember member = Inside.stranger(cluster);
      assertThat(
              witan(
                      "snapshot restore %s --bump-revision 0 --data-dir %s"
                          .formatted(ETCDS, member.settings().dataDir()))
                  .ok())
          .contains("at revision 116.");
      member.restartWith(Map.of("initial-cluster-state", "existing"));

      assertThat(Asks.put(cluster.leader().embedded(), "k", "")).isEqualTo(117);
      assertThat(Inside.core(member).localView().compactRevision()).isEqualTo(105);
    }
  }

  @Test
  void underDiscoveryOneRestoredFounderIsEnough() {
    try (TestCluster cluster = Inside.empty(Inside.quick(2).discovery())) {
      TestMember blank = Inside.stranger(cluster);
      TestMember restored = Inside.stranger(cluster);
      witan("snapshot restore %s --data-dir %s".formatted(ETCDS, restored.settings().dataDir()))
          .ok();
      cluster.members().forEach(TestMember::restart);

      cluster.await(
          "two voters",
          () ->
              blank.knownMembers().stream()
                      .filter(known -> known.role() == MemberInfo.Role.VOTER)
                      .count()
                  == 2);
      assertThat(Asks.text(blank.embedded(), "app/a")).isEqualTo("3");
    }
  }

  @Test
  void aMemberWithoutAQuorumIsSavedRunningOrStoppedAndStaysAsItWas() throws IOException {
    try (TestCluster cluster = Inside.quick(2).setting("snapshot-count", 4).start()) {
      TestMember survivor = cluster.leader();
      for (int i = 0; i < 10; i++) Asks.put(survivor.embedded(), "k" + i, "v");
      cluster.followers().get(0).crash();
      Path data = survivor.settings().dataDir();
      Path running = directory.resolve("running");
      Path stopped = directory.resolve("stopped");

      Cli saving =
          witan(
              "snapshot save %s --command-timeout 2s --endpoints %s"
                  .formatted(running, survivor.endpoint()));
      assertThat(saving.exits(Exit.OK).err()).contains("may lack the latest writes");
      witan("snapshot save %s --data-dir %s".formatted(stopped, data)).fails(Exit.FAILED, "locked");
      survivor.crash();
      var before = Folders.contents(data);
      witan("snapshot save %s --data-dir %s".formatted(stopped, data)).ok();

      assertThat(Folders.contents(data)).isEqualTo(before);
      assertThat(stopped).hasSameBinaryContentAs(running);
      assertThat(Files.getPosixFilePermissions(stopped))
          .isEqualTo(PosixFilePermissions.fromString("rw-------"));
      assertThat(witan("snapshot status " + stopped).ok()).containsPattern("Keys +10");
    }
  }

  @Test
  void aFolderKeepsTheLatestBackupsAndStandsForTheNewest() throws IOException {
    Path data = directory.resolve("data");
    Path folder = Files.createDirectory(directory.resolve("backups"));
    Path old = Files.createFile(folder.resolve("witan-20000101T000000Z.backup"));
    witan("snapshot restore %s --bump-revision 1000000000000 --data-dir %s".formatted(ETCDS, data))
        .ok();

    String saved =
        witan("snapshot save %s --keep 1 --json --data-dir %s".formatted(folder, data))
            .json(Exit.OK)
            .get("file")
            .getAsString();

    assertThat(old).doesNotExist();
    assertThat(witan("snapshot status " + folder).ok()).contains(saved, "1000000000116");
  }

  @ParameterizedTest
  @ValueSource(strings = {"join", "force-new-cluster"})
  void aRestoredDirectoryNeitherJoinsNorForces(String flag) {
    String value = flag.equals("join") ? "http://127.0.0.1:" + Ports.free() : "true";
    try (TestCluster cluster = Inside.empty(Inside.quick(1))) {
      TestMember member = restore(cluster, Path.of(ETCDS)).get(0);
      assertThatThrownBy(() -> member.restartWith(Map.of(flag, value)))
          .hasMessageContaining("leave out --" + flag);
    }
  }

  @Test
  void aDirectoryRestoredForOthersNamesThem() {
    try (TestCluster cluster = Inside.empty(Inside.quick(1))) {
      TestMember member = Inside.stranger(cluster);
      witan(
              "snapshot restore %s --name ada --initial-advertise-peer-urls %s --data-dir %s"
                  .formatted(ETCDS, member.peerUrl(), member.settings().dataDir()))
          .ok();
      assertThatThrownBy(member::restart).hasMessageContainingAll("restored for ada", "--name");
    }
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
      restore @cut --data-dir @new                      | 1 | may be cut short
      restore @cut --data-dir @new --skip-hash-check    | 1 | it is cut short
      restore @changed --data-dir @new --skip-hash-check | 1 | does not match its checksum
      restore @full/synced --data-dir @new              | 1 | is no backup of Witan or etcd
      restore @absent --data-dir @new                   | 1 | There is no file
      restore @full --data-dir @new                     | 1 | is a folder
      restore @whole --data-dir @full                   | 1 | not empty: it holds 'synced'
      restore @whole --data-dir @cut                    | 1 | writable directory
      restore @whole --data-dir @new --bump-revision -1 | 2 | --bump-revision
      restore @whole --data-dir @new --mark-compacted=false | 2 | --bump-revision 0
      restore @whole --data-dir @new --initial-cluster a=http://a:1 | 2 | correct --name
      restore @whole --data-dir @new --initial-cluster a | 2 | --initial-cluster
      save @whole --data-dir @full                      | 1 | not Witan's
      save @whole --data-dir @absent                    | 1 | holds no member's data
      save @absent/file --data-dir @full                | 1 | folder exists
      save @absent/ --data-dir @full                    | 2 | There is no folder
      save @whole --keep 2 --data-dir @full             | 2 | leave out --keep
      """)
  void aMistakeIsNamedAndChangesNothing(String command, int status, String message)
      throws IOException {
    byte[] bytes = Files.readAllBytes(Files.copy(Path.of(ETCDS), directory.resolve("whole")));
    Files.write(directory.resolve("cut"), Arrays.copyOf(bytes, 20_480));
    bytes[20_000] ^= 1;
    Files.write(directory.resolve("changed"), bytes);
    Files.writeString(Files.createDirectory(directory.resolve("full")).resolve("synced"), "mine");
    var before = Folders.contents(directory);

    witan("snapshot " + command.replace("@", directory + "/")).fails(status, message);

    assertThat(Folders.contents(directory)).isEqualTo(before);
  }

  /** The members are given no founders of their own. */
  private static List<TestMember> restore(TestCluster cluster, Path... files) {
    List<TestMember> founders = Stream.of(files).map(file -> Inside.stranger(cluster)).toList();
    for (int i = 0; i < files.length; i++) {
      TestMember founder = founders.get(i);
      witan(
              "snapshot restore %s --name %s --data-dir %s --initial-advertise-peer-urls %s --initial-cluster %s --initial-cluster-token new"
                  .formatted(
                      files[i],
                      founder.name(),
                      founder.settings().dataDir(),
                      founder.peerUrl(),
                      initialCluster(founders)))
          .ok();
    }
    return founders;
  }

  private static String initialCluster(List<TestMember> founders) {
    return founders.stream()
        .map(founder -> founder.name() + "=" + founder.peerUrl())
        .collect(joining(","));
  }
}
