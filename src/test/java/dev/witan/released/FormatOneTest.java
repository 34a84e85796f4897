package dev.witan.released;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import dev.witan.api.Machines;
import dev.witan.backup.BackupFile;
import dev.witan.backup.BackupProgress;
import dev.witan.backup.Restore;
import dev.witan.store.index.KeyRange;
import dev.witan.store.kv.StoreView;
import dev.witan.support.Asks;
import dev.witan.support.Rpc;
import dev.witan.support.Stores;
import dev.witan.support.Tally;
import dev.witan.support.Users;
import dev.witan.testkit.Inside;
import dev.witan.testkit.TestCluster;
import dev.witan.testkit.TestMember;
import dev.witan.wire.etcd.PutRequest;
import dev.witan.wire.etcd.RangeRequest;
import java.io.IOException;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/**
 * The files were written by the first release, and must never be written anew. The directory has a
 * snapshot and a log after it, and the backup holds the same state.
 */
class FormatOneTest {
  private static final Path FIXTURES = Path.of("src/test/resources/format-1");
  private static final long LEASE = 77;

  @Test
  void itsDataDirectoryOpensWhole() throws IOException {
    try (TestCluster cluster = Inside.empty(Inside.quick(1).machines(Tally.V1))) {
      TestMember member = Inside.stranger(cluster);
      unzip(FIXTURES.resolve("data-dir.zip"), member.settings().dataDir());
      member.restart();

      assertWhole(cluster.leader());
      assertThat(Long.toHexString(member.id())).isEqualTo("58b2409b659732bb");
      assertThat(Long.toHexString(Inside.status(member).configuration().getClusterId()))
          .isEqualTo("41fddf9ea1158db7");
    }
  }

  @Test
  void itsBackupRestoresWhole() throws Exception {
    try (TestCluster cluster = Inside.empty(Inside.quick(1).machines(Tally.V1))) {
      TestMember member = Inside.stranger(cluster);
      BackupProgress unheard = (stage, done, total) -> {};
      new Restore(new Restore.Kept(), "token", Map.of())
          .write(
              BackupFile.read(FIXTURES.resolve("backup"), false, unheard),
              member.settings().dataDir(),
              unheard);
      member.restart();

      assertWhole(cluster.leader());
    }
  }

  private static void assertWhole(TestMember member) {
    assertThat(Asks.sum(member.embedded())).isEqualTo(new Machines.Replied<>(7L, 1));
    StoreView view = Inside.core(member).localView();
    assertThat(view.revision()).isEqualTo(9);
    assertThat(view.compactRevision()).isEqualTo(4);
    assertThat(keys(view, 9))
        .containsExactly(
            "app/a=3 2-7 v3 lease 0",
            "app/b=txn 9-9 v1 lease 0",
            "base=kept 3-3 v1 lease 0",
            "leased=v 8-8 v1 lease 77");
    assertThat(keys(view, 5))
        .containsExactly(
            "app/a=2 2-4 v2 lease 0", "base=kept 3-3 v1 lease 0", "gone=x 5-5 v1 lease 0");
    assertThat(view.lease(LEASE).orElseThrow().getTtl()).isEqualTo(100_000);
    assertThat(view.keysOf(LEASE)).containsExactly(ByteString.copyFromUtf8("leased"));
    try (var rpc = new Rpc(Inside.port(member))) {
      String token = Users.login(rpc, "app");
      assertThat(Users.outcome(rpc.call(put("app/c"), "token", token))).isEqualTo("ok");
      assertThat(Users.outcome(rpc.call(put("base"), "token", token)))
          .contains("permission denied");
    }
  }

  private static PutRequest put(String key) {
    return PutRequest.newBuilder().setKey(ByteString.copyFromUtf8(key)).build();
  }

  private static List<String> keys(StoreView view, long revision) {
    var all =
        RangeRequest.newBuilder()
            .setKey(KeyRange.OPEN_END)
            .setRangeEnd(KeyRange.OPEN_END)
            .setRevision(revision);
    return Stores.range(view, all.build()).getKvsList().stream()
        .map(
            kv ->
                "%s=%s %d-%d v%d lease %d"
                    .formatted(
                        kv.getKey().toStringUtf8(),
                        kv.getValue().toStringUtf8(),
                        kv.getCreateRevision(),
                        kv.getModRevision(),
                        kv.getVersion(),
                        kv.getLease()))
        .toList();
  }

  private static void unzip(Path archive, Path folder) throws IOException {
    try (var zip = FileSystems.newFileSystem(archive);
        Stream<Path> paths = Files.walk(zip.getPath(""))) {
      for (Path path : paths.toList()) {
        if (Files.isDirectory(path)) Files.createDirectories(folder.resolve(path.toString()));
        else Files.copy(path, folder.resolve(path.toString()));
      }
    }
  }
}
