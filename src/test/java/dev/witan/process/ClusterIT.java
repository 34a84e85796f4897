package dev.witan.process;

import static com.google.protobuf.ByteString.copyFromUtf8;
import static java.util.stream.Collectors.toMap;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.google.protobuf.ByteString;
import dev.witan.support.ProcessCluster;
import dev.witan.support.ProcessCluster.Member;
import dev.witan.support.Program;
import dev.witan.wire.etcd.KVClient;
import dev.witan.wire.etcd.KeyValue;
import dev.witan.wire.etcd.PutRequest;
import dev.witan.wire.etcd.RangeRequest;
import io.grpc.Status;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Three processes under faults. The tests share them, and each keeps to keys of its own. */
@Tag("slow")
class ClusterIT {
  private static final int MAX_REQUEST_BYTES = 1536 * 1024;

  // Frequent snapshots put snapshot writing, log truncation and transfer in the way of the kills.
  @RegisterExtension
  static final ProcessCluster cluster =
      ProcessCluster.start(3, "--snapshot-count=300", "--snapshot-catchup-entries=20");

  @BeforeEach
  void heal() {
    cluster.restartStopped();
  }

  @AfterAll
  static void stop() {
    cluster.close();
  }

  @Test
  void acknowledgedWritesSurviveKillingTheLeader() {
    Member leader = cluster.leader();
    List<Member> followers = cluster.followers();
    var load = new Load("leader/");
    load.awaitMore(500);

    leader.kill();
    cluster.leader();
    load.awaitMore(500);
    load.stop();

    assertThat(load.failedAt.keySet())
        .doesNotContainAnyElementsOf(followers.stream().map(Member::name).toList());
    cluster.restartStopped();
    load.assertEveryMemberHoldsTheAcknowledgedWrites();
  }

  @Test
  void acknowledgedWritesSurviveKillingEveryMember() {
    var load = new Load("all/");
    load.awaitMore(1000);

    cluster.killAll();
    load.stop();

    cluster.restartStopped();
    load.assertEveryMemberHoldsTheAcknowledgedWrites();
  }

  @Test
  void withoutAQuorumOnlySerializableReadsWork() {
    Member survivor = cluster.leader();
    join(survivor.kv().put(put("quorum", "before")));
    cluster.followers().forEach(Member::kill);

    var impatient = survivor.clientSettings().withDeadline(Duration.ofSeconds(2));
    KVClient kv = KVClient.create(impatient, cluster.system());
    var write = kv.put(put("quorum", "after"));
    var read = kv.range(get("quorum").build());

    assertThat(List.of(statusOf(write).getCode(), statusOf(read).getCode()))
        .isSubsetOf(Status.Code.DEADLINE_EXCEEDED, Status.Code.UNAVAILABLE);
    kv.close();
    assertThat(
            join(survivor.kv().range(get("quorum").setSerializable(true).build()))
                .getKvs(0)
                .getValue())
        .isEqualTo(copyFromUtf8("before"));
  }

  @Test
  void aRequestOfExactlyTheLimitReplicatesAndOneByteMoreIsRefused() {
    PutRequest largest = putOfSize(MAX_REQUEST_BYTES);
    KVClient follower = cluster.followers().get(0).kv();

    join(follower.put(largest));
    Status refusal = statusOf(follower.put(putOfSize(MAX_REQUEST_BYTES + 1)));

    assertThat(refusal.getCode()).isEqualTo(Status.Code.INVALID_ARGUMENT);
    assertThat(refusal.getDescription()).isEqualTo("etcdserver: request is too large");
    for (Member member : cluster.members()) {
      assertThat(join(member.kv().range(get("large").build())).getKvs(0).getValue())
          .isEqualTo(largest.getValue());
    }
  }

  private static PutRequest putOfSize(int bytes) {
    var value = new byte[bytes];
    new Random(bytes).nextBytes(value);
    var request = put("large", "").toBuilder().setValue(ByteString.copyFrom(value));
    int overhead = request.build().getSerializedSize() - bytes;
    PutRequest exact = request.setValue(request.getValue().substring(overhead)).build();
    assertThat(exact.getSerializedSize()).isEqualTo(bytes);
    return exact;
  }

  private static PutRequest put(String key, String value) {
    return PutRequest.newBuilder().setKey(copyFromUtf8(key)).setValue(copyFromUtf8(value)).build();
  }

  private static RangeRequest.Builder get(String key) {
    return RangeRequest.newBuilder().setKey(copyFromUtf8(key));
  }

  private static Status statusOf(CompletionStage<?> call) {
    return join(call.handle((reply, e) -> e == null ? Status.OK : Status.fromThrowable(e)));
  }

  private static <T> T join(CompletionStage<T> call) {
    return call.toCompletableFuture().join();
  }

  /** Writers at every member, each putting fresh keys until it is stopped or a call fails. */
  private static final class Load {
    private static final int WRITERS_PER_MEMBER = 8;

    private final String prefix;
    private final AtomicLong keys = new AtomicLong();
    private final Map<String, Long> acknowledgedRevisions = new ConcurrentHashMap<>();
    private final Map<String, Throwable> failedAt = new ConcurrentHashMap<>();
    private final AtomicInteger writers = new AtomicInteger();
    private final CompletableFuture<Boolean> allStopped = new CompletableFuture<>();
    private volatile boolean stopping;

    Load(String prefix) {
      this.prefix = prefix;
      writers.set(WRITERS_PER_MEMBER * cluster.members().size());
      for (Member member : cluster.members()) {
        for (int i = 0; i < WRITERS_PER_MEMBER; i++) write(member.name(), member.kv());
      }
    }

    private void write(String member, KVClient kv) {
      String key = prefix + keys.incrementAndGet();
      kv.put(put(key, "value of " + key))
          .whenComplete(
              (reply, failure) -> {
                if (failure == null)
                  acknowledgedRevisions.put(key, reply.getHeader().getRevision());
                else failedAt.put(member, failure);

                if (failure == null && !stopping) write(member, kv);
                else if (writers.decrementAndGet() == 0) allStopped.complete(true);
              });
    }

    void awaitMore(int writes) {
      int goal = acknowledgedRevisions.size() + writes;
      await()
          .atMost(Program.PATIENCE)
          .until(() -> acknowledgedRevisions.size() >= goal || allStopped.isDone());
      assertThat(allStopped).as("the writers failed with %s", failedAt).isNotDone();
    }

    void stop() {
      stopping = true;
      assertThat(allStopped).succeedsWithin(Program.PATIENCE);
    }

    void assertEveryMemberHoldsTheAcknowledgedWrites() {
      RangeRequest all = get(prefix).setRangeEnd(copyFromUtf8(prefix + "~")).build();
      for (Member member : cluster.members()) {
        List<KeyValue> stored = join(member.kv().range(all)).getKvsList();
        assertThat(stored)
            .allMatch(kv -> kv.getVersion() == 1, "applied once")
            .allMatch(kv -> kv.getValue().equals(copyFromUtf8("value of ").concat(kv.getKey())));
        Map<String, Long> revisions =
            stored.stream()
                .collect(toMap(kv -> kv.getKey().toStringUtf8(), KeyValue::getModRevision));
        assertThat(acknowledgedRevisions.entrySet())
            .filteredOn(write -> !revisions.entrySet().contains(write))
            .as("acknowledged writes that %s lacks", member.name())
            .isEmpty();
      }
    }
  }
}
