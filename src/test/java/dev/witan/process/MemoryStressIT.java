package dev.witan.process;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Iterables;
import com.google.protobuf.Message;
import dev.witan.store.kv.StoreErrors;
import dev.witan.support.ProcessCluster;
import dev.witan.support.Rpc;
import dev.witan.support.Waits;
import dev.witan.wire.Result;
import dev.witan.wire.etcd.AlarmMember;
import dev.witan.wire.etcd.AlarmRequest;
import dev.witan.wire.etcd.AlarmResponse;
import dev.witan.wire.etcd.MemberAddRequest;
import dev.witan.wire.etcd.RangeRequest;
import dev.witan.wire.etcd.RequestOp;
import dev.witan.wire.etcd.SnapshotRequest;
import dev.witan.wire.etcd.TxnRequest;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/**
 * Fills a small heap to each limit, and then mixes all that weighs on it. {@code -Dstress.seed} and
 * {@code -Dstress.steps} vary the run.
 */
@Tag("slow")
class MemoryStressIT {
  private static final long SEED = Long.getLong("stress.seed", 1);
  private static final int STEPS = Integer.getInteger("stress.steps", 8);
  private static final int LARGE_BYTES = 200_000;

  /** The heap, what the JVM itself takes, and the engines' buffers. */
  private static final long MAX_RESIDENT_MIB = 192 + 400;

  private enum Step {
    DELETE_AND_REFILL,
    OVERWRITE,
    TRANSACTION,
    LISTS,
    STALLED_WATCHERS,
    SLOW_BACKUPS,
    JOIN,
    KILL
  }

  @RegisterExtension @AutoClose
  final ProcessCluster cluster =
      ProcessCluster.unstarted(3, MemoryIT.SMALL, "--quota-backend-bytes=" + (96 << 20));

  private final Random random = new Random(SEED);
  private final List<Rpc> clients = new ArrayList<>();
  private int tinyKeys;

  @AfterEach
  void hangUp() {
    clients.forEach(Rpc::close);
  }

  @Test
  void noMemberRunsOutOfMemoryAndEachRestartsOnItsHeap() throws IOException {
    cluster.restartStopped();
    fillToTheLimit("large/", LARGE_BYTES, "the quota of 96 MiB");
    shrink("large/", 250);
    tinyKeys = fillToTheLimit("tiny/", 1, "limit of 33 MiB on the index") * 9 / 10;
    shrink("tiny/", tinyKeys);

    var deck = new ArrayList<Step>();
    for (int step = 0; step < STEPS; step++) {
      if (deck.isEmpty()) deck.addAll(List.of(Step.values()));
      take(deck.remove(random.nextInt(deck.size())));
      assertThat(cluster.members())
          .as("seed %d, step %d", SEED, step)
          .allMatch(ProcessCluster.Member::isRunning);
    }

    for (ProcessCluster.Member member : cluster.members())
      assertThat(peakResidentMiB(member)).isLessThan(MAX_RESIDENT_MIB);
    cluster.killAll();
    cluster.restartStopped();
    for (ProcessCluster.Member member : cluster.members())
      Waits.eventually(member.name() + " serves")
          .ignoreExceptions()
          .until(() -> new Filler(connect(member)).count("tiny/") == tinyKeys);
    assertThat(cluster.logs()).doesNotContain("OutOfMemory", "CORRUPT", "at dev.witan");
  }

  private void take(Step step) {
    switch (step) {
      case DELETE_AND_REFILL -> {
        askAnyone(Filler.delete("tiny/").setPrevKv(true).build());
        refill("tiny/", tinyKeys, 1);
      }
      case OVERWRITE -> {
        refill("tiny/", random.nextInt(tinyKeys), 1);
        refill("large/", random.nextInt(250), LARGE_BYTES);
      }
      case TRANSACTION -> {
        var txn = TxnRequest.newBuilder();
        for (String prefix : List.of("tiny/", "large/"))
          txn.addSuccess(
              RequestOp.newBuilder()
                  .setRequestRange(
                      Filler.range(prefix).setSortTarget(RangeRequest.SortTarget.MOD)));
        askAnyone(
            txn.addSuccess(
                    RequestOp.newBuilder()
                        .setRequestDeleteRange(Filler.delete("large/").setPrevKv(true)))
                .build());
        refill("large/", 250, LARGE_BYTES);
      }
      case LISTS -> {
        for (int i = 0; i < 12; i++)
          stall(
              Filler.range(i % 2 == 0 ? "tiny/" : "large/")
                  .setSortTarget(RangeRequest.SortTarget.forNumber(random.nextInt(5)))
                  .build(),
              true);
      }
      case STALLED_WATCHERS -> {
        for (int i = 0; i < 12; i++) stall(Filler.watch(i % 2 == 0 ? "tiny/" : "large/", 0), false);
      }
      case SLOW_BACKUPS -> {
        for (int i = 0; i < 3; i++) stall(SnapshotRequest.getDefaultInstance(), true);
      }
      case JOIN -> {
        if (cluster.members().size() == 3) join();
      }
      case KILL -> {
        anyone().restart();
        cluster.leader();
      }
    }
  }

  /** Returns how many keys there are then. */
  private int fillToTheLimit(String prefix, int valueBytes, String limit) {
    var filler = new Filler(connect(cluster.leader()));
    assertThat(filler.fill(prefix, Integer.MAX_VALUE / 2, valueBytes))
        .contains(StoreErrors.NO_SPACE);
    Waits.eventually("the log names the limit").until(() -> cluster.logs().contains(limit));
    return (int) filler.count(prefix);
  }

  private void shrink(String prefix, int keys) {
    var filler = new Filler(connect(cluster.leader()));
    filler.rpc().call(Filler.delete(prefix).setKey(Filler.key(prefix, keys)).build()).orThrow();
    filler.compact();
    Waits.eventually("the alarms stay disarmed")
        .until(
            () -> {
              var alarms =
                  (AlarmResponse) filler.rpc().call(AlarmRequest.getDefaultInstance()).orThrow();
              for (AlarmMember alarm : alarms.getAlarmsList())
                filler
                    .rpc()
                    .call(
                        AlarmRequest.newBuilder()
                            .setAction(AlarmRequest.AlarmAction.DEACTIVATE)
                            .setMemberID(alarm.getMemberID())
                            .setAlarm(alarm.getAlarm())
                            .build());
              return alarms.getAlarmsCount() == 0;
            });
  }

  private void refill(String prefix, int keys, int valueBytes) {
    Waits.eventually("the writes are taken")
        .atMost(Duration.ofMinutes(2))
        .until(() -> new Filler(connect(anyone())).fill(prefix, keys, valueBytes).isEmpty());
  }

  /** An answer may be ended for what it keeps alive, and then says so. */
  private void askAnyone(Message request) {
    if (connect(anyone()).call(request) instanceof Result.Failed<Message> failed)
      assertThat(failed.error().message())
          .containsAnyOf("the call was carried out", "request timed out");
  }

  private void stall(Message request, boolean last) {
    Rpc.Exchange call = connect(anyone()).openUnhurried(request);
    if (last) call.halfClose();
  }

  private void join() {
    Rpc rpc = connect(cluster.leader());
    ProcessCluster.Member newcomer = cluster.newMember();
    rpc.call(MemberAddRequest.newBuilder().addPeerURLs(newcomer.peerUrl()).build()).orThrow();
    newcomer.restart("--initial-cluster-state=existing");
    Waits.eventually("it has the keys")
        .ignoreExceptions()
        .until(() -> new Filler(connect(newcomer)).count("tiny/") == tinyKeys);
  }

  private static long peakResidentMiB(ProcessCluster.Member member) throws IOException {
    Path status = Path.of("/proc", Long.toString(member.pid()), "status");
    if (!Files.exists(status)) return 0;
    return Long.parseLong(Files.readString(status).replaceFirst("(?s).*VmHWM:\\s*(\\d+).*", "$1"))
        >> 10;
  }

  private ProcessCluster.Member anyone() {
    return cluster.members().get(random.nextInt(cluster.members().size()));
  }

  private Rpc connect(ProcessCluster.Member member) {
    clients.add(new Rpc(member.clientPort()));
    return Iterables.getLast(clients);
  }
}
