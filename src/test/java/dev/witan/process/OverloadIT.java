package dev.witan.process;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.google.protobuf.ByteString;
import com.google.protobuf.Message;
import com.google.protobuf.util.JsonFormat;
import dev.witan.support.Http2;
import dev.witan.support.ProcessCluster;
import dev.witan.support.ProcessCluster.Member;
import dev.witan.support.Program;
import dev.witan.support.Rpc;
import dev.witan.wire.Result;
import dev.witan.wire.etcd.KeyValue;
import dev.witan.wire.etcd.RangeRequest;
import dev.witan.wire.etcd.RangeResponse;
import dev.witan.wire.etcd.TxnRequest;
import dev.witan.wire.etcd.WatchCreateRequest;
import dev.witan.wire.etcd.WatchRequest;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Three members with small heaps, under more than they can take. */
@Tag("slow")
class OverloadIT {
  private static final int CONNECTIONS = 10;
  private static final int CALLERS = 5000;
  private static final int KEYS = 50;

  /** Enough to pass the quota, so that history is compacted and snapshots are saved meanwhile. */
  private static final int WRITES = 200;

  private static final ByteString VALUE =
      ByteString.copyFromUtf8("0123456789abcdef".repeat(1 << 16));

  // The JVM would choose this collector on most machines, and it needs the most room.
  @RegisterExtension
  static final ProcessCluster cluster =
      ProcessCluster.start(
          3,
          List.of("-Xmx512m", "-XX:+ExitOnOutOfMemoryError", "-XX:-UseSerialGC", "-XX:+UseG1GC"));

  private final List<AutoCloseable> sockets = new ArrayList<>();
  private final ExecutorService threads = Executors.newCachedThreadPool();

  @AfterEach
  void stop() throws Exception {
    for (AutoCloseable socket : sockets) socket.close();
    threads.shutdownNow();
    cluster.close();
  }

  @Test
  void largeWritesAndReadersThatNeverReadCostNeitherTheLeaderNorAnAcknowledgedWrite()
      throws Exception {
    Member leader = cluster.leader();
    long term = leader.status().getRaftTerm();
    List<byte[]> writes =
        IntStream.range(0, KEYS)
            .mapToObj(key -> LargeWriters.putting("large/" + key, VALUE))
            .toList();
    for (int key = 0; key < 8; key++)
      leader.kv().txn(TxnRequest.parseFrom(writes.get(key))).toCompletableFuture().join();
    for (Member member : cluster.members()) askWithoutReading(member);

    var writers = new ArrayList<LargeWriters>();
    for (int i = 0; i < CONNECTIONS; i++)
      writers.add(
          new LargeWriters(
              "c" + i, keep(new Http2(cluster.members().get(i % 3).clientPort())), writes));
    var enough = new AtomicBoolean();
    var running = new ArrayList<Future<?>>();
    for (LargeWriters each : writers)
      running.add(
          threads.submit(
              () -> {
                each.run(CALLERS / CONNECTIONS, enough::get);
                return null;
              }));
    for (int round = 1; round <= 4; round++) {
      int due = WRITES * round / 4;
      await()
          .atMost(Program.PATIENCE)
          .until(
              () ->
                  acknowledged(writers).size() >= due || running.stream().anyMatch(Future::isDone));
      for (Member member : cluster.members()) askWithoutReading(member);
    }
    enough.set(true);
    for (Future<?> each : running) each.get();
    for (AutoCloseable socket : sockets) socket.close();

    assertThat(writers)
        .flatMap(each -> each.refusals.keySet())
        .anyMatch(text -> text.contains("those in flight have reached the limit"));
    for (Member member : cluster.members()) {
      assertThat(member.log())
          .contains("does not read its answers")
          .doesNotContain("OutOfMemoryError", "ERROR");
      assertThat(member.status().getRaftTerm()).isEqualTo(term);
      assertThat(read(member, LargeWriters.RECEIPTS))
          .map(kv -> kv.getKey().toStringUtf8())
          .containsAll(acknowledged(writers));
      assertThat(read(member, "large/1")).isNotEmpty().allMatch(kv -> kv.getValue().equals(VALUE));
    }
    assertThat(cluster.leader()).isSameAs(leader);
  }

  private static List<String> acknowledged(List<LargeWriters> writers) {
    return writers.stream().flatMap(each -> each.acknowledged.stream()).toList();
  }

  /** Asks for gigabytes of ranges and events, over both protocols. */
  private void askWithoutReading(Member member) throws IOException {
    RangeRequest range = prefix("large/1");
    var all = prefix("large/");
    var watch = WatchCreateRequest.newBuilder().setKey(all.getKey()).setRangeEnd(all.getRangeEnd());
    Http2 connection = keep(new Http2(member.clientPort()));
    for (int i = 0; i < 100; i++) {
      connection.call("Watch/Watch", WatchRequest.newBuilder().setCreateRequest(watch).build());
      connection.call("KV/Range", range);
    }
    for (int i = 0; i < 10; i++) {
      Http2.post(
          keep(Http2.connect(member.clientPort())),
          "/v3/watch",
          "{'create_request':%s}".formatted(JsonFormat.printer().print(watch)));
      Http2.post(
          keep(Http2.connect(member.clientPort())),
          "/v3/kv/range",
          JsonFormat.printer().print(range.toBuilder().setLimit(5)));
    }
  }

  private static List<KeyValue> read(Member member, String prefix) {
    try (var rpc = new Rpc(member.clientPort())) {
      // The member may still be closing the connections that filled it up.
      var range =
          prefix(prefix).toBuilder().setLimit(prefix.equals(LargeWriters.RECEIPTS) ? 0 : 3).build();
      Result<Message> answer =
          await()
              .atMost(Program.PATIENCE)
              .until(() -> rpc.call(range), result -> result instanceof Result.Ok);
      return ((RangeResponse) answer.orThrow()).getKvsList();
    }
  }

  private static RangeRequest prefix(String start) {
    return RangeRequest.newBuilder()
        .setKey(ByteString.copyFromUtf8(start))
        .setRangeEnd(ByteString.copyFromUtf8(start + "~"))
        .build();
  }

  private <T extends AutoCloseable> T keep(T socket) {
    sockets.add(socket);
    return socket;
  }
}
