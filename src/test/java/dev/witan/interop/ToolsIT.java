package dev.witan.interop;

import static org.assertj.core.api.Assertions.assertThat;

import dev.witan.support.ProcessCluster;
import dev.witan.support.Program;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Tools that know nothing of etcd. */
@Tag("interop")
class ToolsIT {
  @RegisterExtension @AutoClose static final ProcessCluster cluster = ProcessCluster.start(3);

  @Test
  void grpcurlListsAndDescribesEveryService() {
    List<String> services = succeed(grpcurl("", "list")).lines().toList();

    assertThat(services)
        .contains(
            "etcdserverpb.KV",
            "etcdserverpb.Watch",
            "etcdserverpb.Lease",
            "etcdserverpb.Cluster",
            "etcdserverpb.Maintenance",
            "v3lockpb.Lock",
            "v3electionpb.Election",
            "witan.v1.Membership",
            "grpc.health.v1.Health");
    for (String service : services)
      assertThat(succeed(grpcurl("", "describe", service)))
          .contains(service + " is a service", "rpc ");
    assertThat(succeed(grpcurl("", "describe", "mvccpb.Event.EventType"))).contains("DELETE = 1");
    assertThat(succeed(grpcurl("", "describe", "etcdserverpb.PutRequest.key")))
        .contains("bytes key = 1");
    assertThat(grpcurl("", "describe", "no.Such").awaitExit().err()).contains("Symbol not found");
  }

  @Test
  void grpcurlCallsAndStreamsWithNoProtoFiles() {
    try (Program watch = grpcurl("{'create_request':{'key':'YQ=='}}", "etcdserverpb.Watch/Watch")) {
      watch.awaitThat("the watch exists", () -> watch.out().contains("created"));
      succeed(grpcurl("{'key':'YQ==','value':'aGVsbG8='}", "etcdserverpb.KV/Put"));
      watch.awaitThat("the event comes", () -> watch.out().contains("aGVsbG8="));
    }
    assertThat(succeed(grpcurl("{'timeout':'20s'}", "witan.v1.Membership/List")))
        .contains("\"ok\"", "m1", "m2", "m3");
  }

  @Test
  void grpcHealthKnowsTheServerAndItsServices() {
    String check = "grpc.health.v1.Health/Check";
    assertThat(succeed(grpcurl("{}", check))).contains("\"SERVING\"");
    assertThat(succeed(grpcurl("{'service':'etcdserverpb.KV'}", check))).contains("\"SERVING\"");
    assertThat(grpcurl("{'service':'no.Such'}", check).awaitExit().err()).contains("NotFound");
    try (Program watch = grpcurl("{}", "grpc.health.v1.Health/Watch")) {
      watch.awaitThat("the status comes", () -> watch.out().contains("\"SERVING\""));
    }
  }

  @Test
  void promtoolFaultsOnlyNamesThatEtcdsDashboardsNeed() {
    for (ProcessCluster.Member member : cluster.members()) {
      member.json().post("/v3/kv/put", "{'key':'bQ=='}");
      member.json().post("/witan/v1/members/promote", "{'member_id':5}");
      String page = member.json().get("/metrics").text();

      assertThat(page)
          .contains("etcd_network_peer_sent_bytes_total{", "witan_membership_outcomes_total{");
      Program.Outcome check =
          Program.start(new ProcessBuilder("promtool", "check", "metrics"), page).awaitExit();
      assertThat((check.out() + check.err()).lines())
          .containsExactly(
              "etcd_debugging_mvcc_db_compaction_pause_duration_milliseconds use base unit \"seconds\" instead of \"milliseconds\"",
              "etcd_debugging_mvcc_db_compaction_total_duration_milliseconds use base unit \"seconds\" instead of \"milliseconds\"",
              "etcd_debugging_mvcc_watcher_total non-counter metrics should not have \"_total\" suffix");
    }
  }

  private static Program grpcurl(String request, String... arguments) {
    var command = new ArrayList<>(List.of("grpcurl", "-plaintext"));
    if (!request.isEmpty()) command.addAll(List.of("-d", request.replace('\'', '"')));
    command.add("127.0.0.1:" + cluster.members().get(0).clientPort());
    command.addAll(List.of(arguments));
    return Program.start(new ProcessBuilder(command));
  }

  private static String succeed(Program program) {
    Program.Outcome outcome = program.awaitExit();
    assertThat(outcome.status()).as("%s%s", outcome.out(), outcome.err()).isZero();
    return outcome.out();
  }
}
