package dev.witan.process;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Iterables;
import com.google.common.collect.Lists;
import com.google.common.io.MoreFiles;
import com.google.common.io.RecursiveDeleteOption;
import com.google.protobuf.ByteString;
import dev.witan.support.ProcessCluster;
import dev.witan.support.Program;
import dev.witan.support.Rpc;
import dev.witan.support.Waits;
import dev.witan.wire.etcd.Event;
import dev.witan.wire.etcd.KeyValue;
import dev.witan.wire.etcd.RangeResponse;
import dev.witan.wire.etcd.RequestOp;
import dev.witan.wire.etcd.SnapshotRequest;
import dev.witan.wire.etcd.SnapshotResponse;
import dev.witan.wire.etcd.TxnRequest;
import dev.witan.wire.etcd.TxnResponse;
import dev.witan.wire.etcd.WatchResponse;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

/** Ordinary requests on a store that is as large as its heap allows, or larger than that heap. */
@Tag("slow")
class MemoryIT {
  /** The first release held 180,000 tiny keys in this heap, or 25 MiB of data. */
  static final List<String> SMALL =
      List.of("-Xmx192m", "-XX:-UseSerialGC", "-XX:+UseG1GC", "-XX:+ExitOnOutOfMemoryError");

  private static final int TINY_KEYS = 180_000;
  private static final int SECRETS = 2500;
  private static final int SECRET_BYTES = 100_000;

  @RegisterExtension @AutoClose final ProcessCluster three = ProcessCluster.unstarted(3, SMALL);
  @RegisterExtension @AutoClose final ProcessCluster one = ProcessCluster.unstarted(1, SMALL);
  private final List<Rpc> clients = new ArrayList<>();

  @AfterEach
  void hangUp() {
    clients.forEach(Rpc::close);
  }

  @Test
  void aFullIndexIsReadAndDeletedByOneTransactionUnderWatchersAndThenRestarts() {
    three.restartStopped();
    var filler = new Filler(connect(three.leader()));
    assertThat(filler.fill("k/", TINY_KEYS, 1)).isEmpty();
    long before = filler.revision();
    List<Rpc.Exchange> watchers =
        three.members().stream()
            .flatMap(member -> Stream.of(member, member))
            .map(member -> connect(member).open(Filler.watch("k/", before + 1)))
            .toList();
    TxnRequest txn =
        TxnRequest.newBuilder()
            .addSuccess(RequestOp.newBuilder().setRequestRange(Filler.range("k/")))
            .addSuccess(
                RequestOp.newBuilder().setRequestDeleteRange(Filler.delete("k/").setPrevKv(true)))
            .build();

    var answer = (TxnResponse) filler.rpc().call(txn).orThrow();

    List<KeyValue> listed = answer.getResponses(0).getResponseRange().getKvsList();
    assertThat(listed.size()).isEqualTo(TINY_KEYS);
    assertThat(listed.equals(answer.getResponses(1).getResponseDeleteRange().getPrevKvsList()))
        .isTrue();
    for (Rpc.Exchange watcher : watchers) {
      watcher.next(WatchResponse.class);
      assertThat(
              listed.equals(
                  Lists.transform(
                      watcher.next(WatchResponse.class).getEventsList(), Event::getPrevKv)))
          .isTrue();
    }
    three.killAll();
    three.restartStopped();
    for (ProcessCluster.Member member : three.members())
      assertThat(new Filler(connect(member)).revision()).isEqualTo(before + 1);
  }

  @Test
  void moreDataThanHeapIsListedBackedUpKilledRestoredAndDeleted(@TempDir Path temp)
      throws IOException {
    one.restartStopped();
    ProcessCluster.Member member = one.leader();
    var filler = new Filler(connect(member));
    assertThat(filler.fill("s/", SECRETS, SECRET_BYTES)).isEmpty();
    assertAreSecrets(
        ((RangeResponse) filler.rpc().call(Filler.range("s/").setLimit(10_000).build()).orThrow())
            .getKvsList());

    List<Rpc.Exchange> backups =
        Stream.generate(() -> connect(member).openUnhurried(SnapshotRequest.getDefaultInstance()))
            .limit(3)
            .toList();
    backups.forEach(Rpc.Exchange::halfClose);
    List<ByteString> heads =
        backups.stream().map(backup -> backup.next(SnapshotResponse.class).getBlob()).toList();
    assertThat(filler.fill("s/", SECRETS / 3, SECRET_BYTES)).isEmpty();
    filler.compact().orThrow();
    Path file = temp.resolve("backup");
    try (OutputStream out = Files.newOutputStream(file)) {
      heads.get(0).writeTo(out);
      for (var part = backups.get(0).next(); part.isPresent(); part = backups.get(0).next())
        ((SnapshotResponse) part.get().orThrow()).getBlob().writeTo(out);
    }
    member.restart();
    assertThat(new Filler(connect(member)).count("s/")).isEqualTo(SECRETS);

    member.kill();
    MoreFiles.deleteRecursively(member.dataDir(), RecursiveDeleteOption.ALLOW_INSECURE);
    ProcessBuilder restore =
        Program.witan(
            temp,
            List.of("snapshot", "restore", file.toString(), "--data-dir=" + member.dataDir()));
    restore.command().add(restore.command().indexOf("-jar"), "-Xmx32m");
    Program.run(restore).orFail();
    one.restartStopped();

    var restored = new Filler(connect(member));
    Rpc.Exchange watcher = restored.rpc().open(Filler.watch("s/", 0));
    watcher.next(WatchResponse.class);
    restored.rpc().call(Filler.delete("s/").build()).orThrow();
    assertAreSecrets(
        Lists.transform(watcher.next(WatchResponse.class).getEventsList(), Event::getPrevKv));
    assertThat(restored.fill("last", 1, 1)).isEmpty();
    restored.compact().orThrow();
    Waits.eventually("the space returns")
        .ignoreExceptions()
        .until(() -> bytesIn(member.dataDir()) < 40 << 20);
  }

  @Test
  void aFollowerTakesASnapshotThatDoesNotFitBesideItsStoreOrSaysWhatHeapItNeeds() {
    three.members().forEach(member -> member.runWith("-Xmx512m"));
    ProcessCluster.Member small = three.members().get(2);
    small.runWith();
    for (ProcessCluster.Member member : three.members())
      member.restart("--snapshot-count=1", "--snapshot-catchup-entries=1");
    three.elect(three.members().get(0));
    var filler = new Filler(connect(three.members().get(0)));
    assertThat(filler.fill("k/", TINY_KEYS, 0)).isEmpty();
    assertThat(new Filler(connect(small)).count("k/")).isEqualTo(TINY_KEYS);

    leaveBehind(small, filler);
    small.restart();
    Waits.eventually("it catches up")
        .ignoreExceptions()
        .until(() -> new Filler(connect(small)).revision() == filler.revision());
    assertThat(small.log()).contains("Restarting in place");

    small.kill();
    assertThat(filler.fill("more/", 4 * TINY_KEYS, 0)).isEmpty();
    Program.Outcome exit = small.runToExit();
    assertThat(exit.status()).isEqualTo(1);
    assertThat(exit.err()).contains("which a heap of 192 MiB cannot hold", "-Xmx");
  }

  /** Until the leader's journal has moved past what the member has. */
  private static void leaveBehind(ProcessCluster.Member member, Filler filler) {
    member.kill();
    // With these, the old index and the new one are well past what the heap holds together.
    assertThat(filler.fill("late/", 15_000, 0)).isEmpty();
    assertThat(filler.fill("large/", 250, SECRET_BYTES)).isEmpty();
  }

  private static void assertAreSecrets(List<KeyValue> kvs) {
    assertThat(kvs.size()).isEqualTo(SECRETS);
    assertThat(
            IntStream.range(0, SECRETS)
                .filter(i -> !kvs.get(i).getValue().equals(Filler.value(i, SECRET_BYTES))))
        .isEmpty();
  }

  private static long bytesIn(Path folder) throws IOException {
    try (Stream<Path> paths = Files.walk(folder)) {
      return paths.mapToLong(path -> path.toFile().length()).sum();
    }
  }

  private Rpc connect(ProcessCluster.Member member) {
    clients.add(new Rpc(member.clientPort()));
    return Iterables.getLast(clients);
  }
}
