package dev.witan.edge;

import static dev.witan.support.Waits.eventually;
import static dev.witan.testkit.Inside.quick;
import static org.assertj.core.api.Assertions.assertThat;

import dev.witan.support.Json;
import dev.witan.testkit.TestMember;
import java.time.Instant;
import java.util.ArrayList;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class MetricsTest {
  private static final String MVCC = "etcd_debugging_mvcc_";
  private static final String DASHBOARDS =
      """
      etcd_server_has_leader 1.0
      etcd_server_leader_changes_seen_total
      etcd_server_proposals_committed_total
      etcd_server_proposals_applied_total
      etcd_server_proposals_failed_total 0.0
      etcd_server_proposals_pending 0.0
      etcd_server_quota_backend_bytes
      etcd_mvcc_db_total_size_in_bytes
      etcd_mvcc_db_total_size_in_use_in_bytes
      etcd_disk_wal_fsync_duration_seconds_bucket{
      etcd_disk_backend_commit_duration_seconds_bucket{
      etcd_network_client_grpc_received_bytes_total
      etcd_network_client_grpc_sent_bytes_total
      etcd_network_peer_received_bytes_total{From=
      etcd_network_peer_sent_bytes_total{To=
      etcd_network_peer_sent_failures_total{To=
      etcd_network_peer_round_trip_time_seconds_bucket{To=
      grpc_server_started_total{grpc_method="Put",grpc_service="etcdserverpb.KV",grpc_type="unary"} 2.0
      grpc_server_handled_total{grpc_code="OK",grpc_method="Put",grpc_service="etcdserverpb.KV",grpc_type="unary"} 1.0
      grpc_server_handled_total{grpc_code="InvalidArgument",grpc_method="Put",
      grpc_server_handled_total{grpc_code="OK",grpc_method="LeaseKeepAlive",grpc_service="etcdserverpb.Lease",grpc_type="bidi_stream"} 1.0
      grpc_server_handled_total{grpc_code="OK",grpc_method="Snapshot",grpc_service="etcdserverpb.Maintenance",grpc_type="server_stream"} 1.0
      grpc_server_handling_seconds_bucket{grpc_method="Put",
      witan_membership_outcomes_total{outcome="ok",reason=""}
      witan_membership_outcomes_total{outcome="cluster_change_not_permitted",reason="unknown_member"} 1.0
      """;

  @Test
  void compactionAndWatchersAreCountedAsInEtcd() {
    try (var cluster = quick(1).start()) {
      TestMember member = cluster.leader();
      var json = new Json(member.endpoint());
      assertThat(member.metric(MVCC + "compact_revision")).isEqualTo(-1);
      assertThat(member.metric(MVCC + "db_compaction_last")).isZero();
      long start = Instant.now().getEpochSecond();
      for (int i = 0; i < 4; i++) json.post("/v3/kv/put", "{'key':'YQ=='}");

      json.post("/v3/kv/compaction", "{'revision':4,'physical':true}");

      assertThat(member.metric(MVCC + "current_revision")).isEqualTo(5);
      assertThat(member.metric(MVCC + "compact_revision")).isEqualTo(4);
      assertThat(member.metric(MVCC + "db_compaction_keys_total")).isEqualTo(2);
      assertThat(member.metric(MVCC + "db_compaction_last"))
          .isBetween((double) start, (double) Instant.now().getEpochSecond());

      try (Stream<String> watches =
          json.lines("/v3/watch", "{'create_request':{'key':'YQ=='}}".repeat(2))) {
        assertThat(watches.limit(2).toList()).allMatch(line -> line.contains("created"));
        assertThat(json.get("/metrics").text()).contains("\n" + MVCC + "watcher_total 2.0\n");
      }
      eventually("their end").until(() -> member.metric(MVCC + "watcher_total") == 0);
    }
  }

  @Test
  void aMemberHasTheSeriesThatDashboardsRead() {
    try (var cluster = quick(1).start()) {
      var json = new Json(cluster.leader().endpoint());
      json.post("/v3/kv/put", "{'key':'YQ=='}");
      json.post("/v3/kv/put", "{}");
      json.post("/v3/lease/keepalive", "{'ID':1}");
      json.post("/v3/maintenance/snapshot", "");
      cluster.add();
      json.post("/witan/v1/members/promote", "{'member_id':5}");

      var wanted = new ArrayList<>(DASHBOARDS.lines().toList());
      // The Prometheus client reads this one from /proc.
      if (org.junit.jupiter.api.condition.OS.LINUX.isCurrentOs())
        wanted.add("process_resident_memory_bytes");
      eventually("every series")
          .untilAsserted(
              () -> {
                String page = json.get("/metrics").text();
                assertThat(wanted).filteredOn(start -> !page.contains("\n" + start)).isEmpty();
              });
    }
  }
}
