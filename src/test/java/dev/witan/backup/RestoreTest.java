package dev.witan.backup;

import static dev.witan.backup.Backups.UNHEARD;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.collect.Iterables;
import com.google.common.hash.Hashing;
import com.google.common.primitives.Bytes;
import com.google.protobuf.ByteString;
import dev.witan.journal.DataDirectory;
import dev.witan.journal.StoppedDirectory;
import dev.witan.member.start.StoppedMember;
import dev.witan.memory.HeapShares;
import dev.witan.store.Store;
import dev.witan.store.index.KeyRange;
import dev.witan.store.kv.StoreView;
import dev.witan.store.machine.MachineCatalog;
import dev.witan.support.Folders;
import dev.witan.support.InMemory;
import dev.witan.support.Stores;
import dev.witan.wire.etcd.AlarmRequest;
import dev.witan.wire.etcd.AlarmType;
import dev.witan.wire.etcd.CompactionRequest;
import dev.witan.wire.etcd.DeleteRangeRequest;
import dev.witan.wire.etcd.PutRequest;
import dev.witan.wire.etcd.RangeRequest;
import dev.witan.wire.etcd.RequestOp;
import dev.witan.wire.etcd.TxnRequest;
import dev.witan.wire.store.Command;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.concurrent.CancellationException;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class RestoreTest {
  private static final Restore BUMPING = new Restore(new Restore.Bumped(1000), "token", Map.of());

  @TempDir(factory = InMemory.class)
  Path directory;

  @Test
  void oneFileGivesEveryFounderTheSameIndex() throws Exception {
    for (String founder : List.of("a", "b"))
      BUMPING.write(read(EtcdSnapshotTest.SNAPSHOT), directory.resolve(founder), UNHEARD);

    String index = "snapshots/0000000000000000001_0000000000000000000/index";
    assertThat(directory.resolve("a").resolve(index))
        .hasSameBinaryContentAs(directory.resolve("b").resolve(index));
  }

  @Test
  void eachCopyOfARestoredDirectoryGetsAnIncarnationOfItsOwn() throws Exception {
    Path original = directory.resolve("original");
    BUMPING.write(read(EtcdSnapshotTest.SNAPSHOT), original, UNHEARD);
    Path copy = directory.resolve("copy");
    for (Path part : Folders.contents(original).keySet())
      Files.copy(original.resolve(part), copy.resolve(part));

    var incarnations = new ArrayList<Long>();
    for (Path each : List.of(original, copy, original)) {
      try (DataDirectory opened = DataDirectory.open(each)) {
        incarnations.add(opened.incarnation());
      }
    }
    assertThat(incarnations.get(0))
        .isNotZero()
        .isNotEqualTo(incarnations.get(1))
        .isEqualTo(incarnations.get(2));
  }

  @Test
  void anotherFileBumpOrTokenGivesAnotherDigest() throws Exception {
    Path one = saved("one", put("1"));
    assertThat(
            List.of(
                digest(BUMPING, one),
                digest(BUMPING, saved("other", put("2"))),
                digest(new Restore(new Restore.Kept(), "token", Map.of()), one),
                digest(new Restore(new Restore.Bumped(0), "token", Map.of()), one),
                digest(new Restore(new Restore.ByClock(), "token", Map.of()), one),
                digest(new Restore(new Restore.Bumped(1000), "other", Map.of()), one)))
        .doesNotHaveDuplicates();
  }

  @Test
  void theAlarmsOfTheOldMembersAreLeftBehind() throws Exception {
    var alarm =
        AlarmRequest.newBuilder()
            .setAction(AlarmRequest.AlarmAction.ACTIVATE)
            .setMemberID(7)
            .setAlarm(AlarmType.CORRUPT);
    BackupFile backup =
        read(saved("alarmed", put("1"), Command.newBuilder().setAlarm(alarm).build()));
    assertThat(backup.contents().start().getAlarmsList()).hasSize(1);

    BUMPING.write(backup, directory.resolve("data"), UNHEARD);

    var lent = new ArrayList<StoreView>();
    StoppedMember.read(
        directory.resolve("data"),
        directory.resolve("scratch"),
        MachineCatalog.EMPTY,
        (view, unconfirmed) -> lent.add(view));
    StoreView restored = lent.get(0);
    assertThat(restored.alarms()).isEmpty();
    assertThat(List.of(restored.revision(), restored.compactRevision())).containsOnly(1002L);
  }

  @Test
  void aCutOrAChangedByteInAnySectorOfABackupIsRefused() throws Exception {
    byte[] whole = Files.readAllBytes(saved("whole", put("1")));
    for (int at = 0; at < whole.length; at += at < 100 || at > whole.length - 600 ? 1 : 499) {
      byte[] changed = whole.clone();
      changed[at] ^= 1;
      for (byte[] bad : List.of(changed, Arrays.copyOf(whole, at))) {
        Path file = Files.write(directory.resolve("bad"), bad);
        assertThatThrownBy(() -> read(file))
            .isInstanceOf(BackupException.class)
            .hasMessageContaining(file.toString());
      }
    }
  }

  @Test
  void aBackupHoldsTheSameStoreAndCountsItsKeysWhateverTheHistory() throws Exception {
    var random = new SplittableRandom(1);
    for (int round = 0; round < 30; round++) {
      Store store = Stores.inMemory();
      for (int i = random.nextInt(40); i > 0; i--) {
        ByteString key = ByteString.copyFromUtf8("k" + random.nextInt(6));
        var put = RequestOp.newBuilder().setRequestPut(PutRequest.newBuilder().setKey(key));
        var delete =
            RequestOp.newBuilder()
                .setRequestDeleteRange(
                    DeleteRangeRequest.newBuilder().setKey(key).setRangeEnd(KeyRange.OPEN_END));
        var txn = TxnRequest.newBuilder().addSuccess(random.nextInt(4) == 0 ? delete : put);
        if (random.nextInt(4) == 0) txn.addSuccess(random.nextBoolean() ? delete : put);
        store.apply(Command.newBuilder().setTxn(txn).build()).orThrow();
        if (random.nextInt(8) == 0) {
          var unused =
              store.apply(
                  Command.newBuilder()
                      .setCompact(
                          CompactionRequest.newBuilder().setRevision(store.view().revision()))
                      .build());
        }
      }
      var all =
          RangeRequest.newBuilder()
              .setKey(KeyRange.OPEN_END)
              .setRangeEnd(KeyRange.OPEN_END)
              .build();

      assertThat(read(saved("counted", store)).contents().keys())
          .isEqualTo(Stores.range(store.view(), all).getCount());
      assertThat(Stores.saved(Backups.load(directory.resolve("counted")).view()))
          .isEqualTo(Stores.saved(store.view()));
    }
  }

  @Test
  void aBackupOfALaterFormatNamesTheRemedy() throws Exception {
    byte[] content = Arrays.copyOf("witan backup 2\n".getBytes(UTF_8), 512);
    Path file =
        Files.write(
            directory.resolve("later"),
            Bytes.concat(content, Hashing.sha256().hashBytes(content).asBytes()));
    assertThatThrownBy(() -> read(file)).hasMessageContaining("newer Witan");
  }

  @ParameterizedTest
  @ValueSource(strings = {"volume", "volume/new/data"})
  void aRestoreThatIsAbandonedLeavesNothing(String target) throws Exception {
    Files.createDirectories(directory.resolve("volume/lost+found"));
    BackupFile backup = read(EtcdSnapshotTest.SNAPSHOT);
    var before = Folders.contents(directory);

    assertThatThrownBy(
            () ->
                BUMPING.write(
                    backup,
                    directory.resolve(target),
                    (stage, done, total) -> {
                      throw new CancellationException();
                    }))
        .isInstanceOf(CancellationException.class);

    assertThat(Folders.contents(directory)).isEqualTo(before);
  }

  @Test
  void aBackupThatChangesDuringItsRestoreIsNamedAndLeavesNothing() throws Exception {
    BackupFile checked = read(saved("backup", put("1")));
    saved("backup", put("2"));

    assertThatThrownBy(() -> BUMPING.write(checked, directory.resolve("data"), UNHEARD))
        .isInstanceOf(BackupException.class)
        .hasMessageContaining(checked.path() + ": it has changed");
    assertThat(directory.resolve("data")).doesNotExist();
  }

  @Test
  void theKeysThatAPassRemembersAreBoundedWithTheRemedy() {
    var keys = new KeyRevisions(new HeapShares(64 << 20));
    ByteString large = ByteString.copyFrom(new byte[8 << 20]);
    for (String name : List.of("a", "a", "b", "c")) {
      keys.put(ByteString.copyFromUtf8(name).concat(large), 1);
      keys.remove(ByteString.copyFromUtf8("b").concat(large));
    }

    assertThatThrownBy(() -> keys.put(large, 1)).hasMessageContaining("raise the heap to -Xmx");
  }

  @Test
  void noMemberOpensARestoreThatWasKilled() throws Exception {
    Path data = directory.resolve("data");
    BUMPING.write(read(EtcdSnapshotTest.SNAPSHOT), data, UNHEARD);
    // It is written last.
    Files.delete(data.resolve("witan.identity"));

    assertThatThrownBy(() -> DataDirectory.open(data)).hasMessageContaining("is damaged");
  }

  @Test
  void pruningCountsBackFromTheNewBackupAndSparesAllElse() throws Exception {
    var folder = new BackupFolder(directory);
    List<Path> days =
        IntStream.range(0, 5)
            .mapToObj(day -> folder.fileFor(Instant.EPOCH.plus(Duration.ofDays(day))))
            .toList();
    Path draft = Path.of(days.get(2) + ".123.part");
    for (Path file : Iterables.concat(days, List.of(draft, directory.resolve("by-hand.backup"))))
      Files.createFile(file);
    Path scratch = Files.createDirectory(Path.of(draft + ".work"));
    Files.createFile(scratch.resolve("000001.sst"));

    assertThat(folder.prune(days.get(3), 2))
        .containsExactlyInAnyOrder(days.get(0), days.get(1), draft, scratch);

    assertThat(Folders.contents(directory)).hasSize(1 + 4);
    assertThat(folder.newest()).isEqualTo(days.get(4));
  }

  private long digest(Restore restore, Path file) throws Exception {
    Path data = Files.createTempDirectory(directory, "data");
    restore.write(read(file), data, UNHEARD);
    try (StoppedDirectory stopped = StoppedDirectory.open(data)) {
      return stopped
          .snapshot()
          .orElseThrow()
          .read((meta, in) -> meta.getRestoration().getDigest())
          .state();
    }
  }

  private Path saved(String name, Command... commands) throws BackupException {
    var store = Stores.inMemory();
    for (Command command : commands) store.apply(command).orThrow();
    return saved(name, store);
  }

  private Path saved(String name, Store store) throws BackupException {
    return Backups.save(store.view(), directory.resolve(name));
  }

  private static Command put(String value) {
    return Command.newBuilder()
        .setPut(
            PutRequest.newBuilder()
                .setKey(ByteString.copyFromUtf8("k"))
                .setValue(ByteString.copyFromUtf8(value)))
        .build();
  }

  private static BackupFile read(Path file) throws BackupException {
    return BackupFile.read(file, false, UNHEARD);
  }
}
