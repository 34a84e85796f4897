package dev.witan.edge.service;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Iterables;
import com.google.common.collect.Lists;
import com.google.common.hash.Hashing;
import com.google.protobuf.ByteString;
import com.google.protobuf.Message;
import dev.witan.edge.EdgeFixture;
import dev.witan.edge.InMemoryMember;
import dev.witan.edge.limits.EdgeErrors;
import dev.witan.member.replica.MemberErrors;
import dev.witan.support.Json;
import dev.witan.support.Ports;
import dev.witan.support.Rpc;
import dev.witan.wire.Result;
import dev.witan.wire.etcd.AlarmRequest;
import dev.witan.wire.etcd.CampaignRequest;
import dev.witan.wire.etcd.DefragmentRequest;
import dev.witan.wire.etcd.DefragmentResponse;
import dev.witan.wire.etcd.HashKVRequest;
import dev.witan.wire.etcd.LeaderRequest;
import dev.witan.wire.etcd.LeaseGrantRequest;
import dev.witan.wire.etcd.LeaseKeepAliveRequest;
import dev.witan.wire.etcd.LeaseLeasesRequest;
import dev.witan.wire.etcd.LeaseRevokeRequest;
import dev.witan.wire.etcd.LeaseTimeToLiveRequest;
import dev.witan.wire.etcd.LockRequest;
import dev.witan.wire.etcd.SnapshotRequest;
import dev.witan.wire.etcd.SnapshotResponse;
import dev.witan.wire.etcd.WatchRequest;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class MaintenanceTest extends EdgeFixture {
  @ParameterizedTest
  @ValueSource(ints = {0, 99_000})
  void aBackupIsWholeSectorsAndThenTheirDigest(int valueBytes) throws Exception {
    put(putOf("a", "x".repeat(valueBytes)));

    Rpc.Exchange stream = rpc.open(SnapshotRequest.getDefaultInstance());
    stream.halfClose();
    List<SnapshotResponse> pieces = stream.rest(SnapshotResponse.class);

    List<SnapshotResponse> blobs = pieces.subList(0, pieces.size() - 1);
    ByteString content = ByteString.copyFrom(Lists.transform(blobs, SnapshotResponse::getBlob));
    assertThat(content.size()).isGreaterThan(valueBytes).matches(size -> size % 512 == 0);
    assertThat(Iterables.getLast(pieces).getBlob().toByteArray())
        .isEqualTo(Hashing.sha256().hashBytes(content.toByteArray()).asBytes());
    long left = content.size();
    for (SnapshotResponse blob : blobs) {
      left -= blob.getBlob().size();
      assertThat(blob.getBlob().size()).isBetween(1, 32 * 1024);
      assertThat(blob.getRemainingBytes()).isEqualTo(left);
    }
  }

  @Test
  void defragmentSucceedsAndDowngradeIsRefusedWithARemedy() {
    assertThat(rpc.call(DefragmentRequest.getDefaultInstance()))
        .isEqualTo(Result.ok(DefragmentResponse.getDefaultInstance()));

    Json.Reply downgrade =
        json().post("/v3/maintenance/downgrade", "{'action':'ENABLE','version':'3.5'}");
    assertThat(downgrade.status()).isEqualTo(501);
    assertThat(downgrade.get("message")).contains("not supported", "restore a backup");
    assertThat(member.lastCommand).isNull();
  }

  @Test
  void aLearnerGivesBackupsButNoWatchesLeasesLocksOrAlarms() {
    member.id = InMemoryMember.LEARNER;

    assertThat(rpc.call(SnapshotRequest.getDefaultInstance()).orThrow())
        .isInstanceOf(SnapshotResponse.class);
    assertThat(
            List.<Message>of(
                WatchRequest.getDefaultInstance(),
                LeaseGrantRequest.getDefaultInstance(),
                LeaseRevokeRequest.getDefaultInstance(),
                LeaseKeepAliveRequest.getDefaultInstance(),
                LeaseTimeToLiveRequest.getDefaultInstance(),
                LeaseLeasesRequest.getDefaultInstance(),
                LockRequest.getDefaultInstance(),
                CampaignRequest.getDefaultInstance(),
                LeaderRequest.getDefaultInstance(),
                AlarmRequest.getDefaultInstance(),
                HashKVRequest.getDefaultInstance(),
                DefragmentRequest.getDefaultInstance()))
        .allSatisfy(
            request ->
                assertThat(rpc.call(request))
                    .isEqualTo(Result.failed(EdgeErrors.NOT_FOR_LEARNERS)));
    assertThat(page("/readyz")).startsWith("503 ").contains("[-]non_learner failed");
    assertThat(page("/livez")).isEqualTo("200 ok\n");
  }

  @Test
  void aHealthyMemberSaysSoOnEveryPage() {
    assertThat(page("/version"))
        .isEqualTo("200 {'etcdserver':'3.7.0','etcdcluster':'3.7.0','storage':'3.7.0'}");
    assertThat(page("/health")).isEqualTo("200 {'health':'true','reason':''}");
    assertThat(page("/readyz")).isEqualTo("200 ok\n");
    assertThat(page("/livez?verbose")).isEqualTo("200 [+]serializable_read ok\nok\n");
    assertThat(page("/readyz/non_learner?verbose")).isEqualTo("200 [+]non_learner ok\nok\n");
    assertThat(json().post("/health", "").status()).isEqualTo(405);
  }

  @Test
  void withoutAQuorumAMemberIsAliveButNotReady() {
    member.failure = MemberErrors.TIMED_OUT;
    assertThat(page("/health"))
        .isEqualTo("503 {'health':'false','reason':'RANGE ERROR:etcdserver: request timed out'}");

    member.leader = 0;
    assertThat(page("/health")).isEqualTo("503 {'health':'false','reason':'RAFT NO LEADER'}");
    assertThat(page("/readyz"))
        .startsWith("503 ")
        .contains("[-]linearizable_read failed: etcdserver: no leader\n");
    assertThat(List.of("/livez", "/health?serializable=true", "/readyz?exclude=linearizable_read"))
        .allMatch(path -> page(path).startsWith("200 "));
  }

  @Test
  void eitherAlarmFailsHealthButOnlyCorruptionFailsReadiness() {
    json().post("/v3/maintenance/alarm", "{'action':'ACTIVATE','memberID':5,'alarm':'NOSPACE'}");
    assertThat(page("/health")).isEqualTo("503 {'health':'false','reason':'ALARM NOSPACE'}");
    assertThat(List.of("/readyz", "/health?exclude=NOSPACE"))
        .allMatch(path -> page(path).startsWith("200 "));
    assertThat(json().post("/v3/maintenance/status", "").text()).doesNotContain("witanVersion");
    assertThat(json().post("/v3/maintenance/status", "").get("errors.0"))
        .isEqualTo("memberID:5 alarm:NOSPACE ");

    json().post("/v3/maintenance/alarm", "{'action':'ACTIVATE','memberID':5,'alarm':'CORRUPT'}");
    assertThat(page("/health?exclude=NOSPACE"))
        .isEqualTo("503 {'health':'false','reason':'ALARM CORRUPT'}");
    assertThat(page("/readyz")).startsWith("503 ").contains("[-]data_corruption failed");
  }

  @Test
  void aMetricsUrlServesMonitoringAndNoCalls() throws Exception {
    int metricsPort = Ports.free();
    reopen(settings().with("listen-metrics-urls", "http://127.0.0.1:" + metricsPort));
    var monitoring = new Json("http://127.0.0.1:" + metricsPort);
    put(putOf("a", "1"));

    assertThat(monitoring.get("/metrics").text()).contains("grpc_method=\"Put\"");
    assertThat(List.of("/health", "/livez", "/readyz"))
        .allMatch(path -> monitoring.get(path).status() == 200);
    assertThat(monitoring.post("/v3/kv/range", "{'key':'YQ=='}").status()).isEqualTo(404);
    try (var client = new Rpc(metricsPort)) {
      assertThat(client.call(putOf("a", "2")))
          .isEqualTo(Result.failed(EdgeErrors.unknownMethod("/etcdserverpb.KV/Put")));
    }
  }

  private String page(String path) {
    Json.Reply reply = json().get(path);
    return reply.status() + " " + reply.text().replace('"', '\'');
  }
}
