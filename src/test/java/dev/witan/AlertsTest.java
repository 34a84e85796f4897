package dev.witan;

import static dev.witan.support.Waits.eventually;
import static dev.witan.testkit.Inside.quick;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Sets;
import dev.witan.support.Alert;
import dev.witan.support.Json;
import dev.witan.support.Notebook;
import dev.witan.support.Ports;
import dev.witan.support.Waits;
import dev.witan.testkit.TestCluster;
import dev.witan.testkit.TestMember;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Members serve what the alerts read. {@code AlertsIT} shows what the alerts make of it. */
class AlertsTest {
  private static final Set<String> METRICS_OF_PROMETHEUS = Set.of("up");
  private static final Set<String> LABELS_OF_PROMETHEUS = Set.of("job", "instance", "namespace");

  @AutoClose
  private static final TestCluster cluster = quick(3).peerTls().machines(new Notebook()).start();

  private static List<String> served;

  @BeforeAll
  static void scrapeAMemberWithTlsAsAPodIsScraped() {
    String url = "http://127.0.0.1:" + Ports.free();
    cluster.member(0).restartWith(Map.of("listen-metrics-urls", url));
    Waits.get(cluster.member(0).embedded().ready());
    Waits.get(cluster.member(0).embedded().entity(new Notebook(), "ada").submit("read")).orThrow();
    served = new Json(url).get("/metrics").text().lines().toList();
  }

  @ParameterizedTest
  @MethodSource("dev.witan.support.Alert#all")
  void everyMetricAndLabelOfAnAlertIsServed(Alert alert) {
    assertThat(alert.metrics()).isNotEmpty();
    for (String metric : Sets.difference(alert.metrics(), METRICS_OF_PROMETHEUS)) {
      List<String> samples =
          served.stream().filter(line -> line.matches(metric + "[{ ].*")).toList();
      assertThat(samples).as(metric).isNotEmpty();
      for (String label :
          Sets.difference(alert.labels(), Sets.union(LABELS_OF_PROMETHEUS, alert.ignoredLabels())))
        assertThat(samples).as(label).allMatch(line -> line.matches(".*[{,]" + label + "=.*"));
    }
    for (String label : alert.ignoredLabels())
      assertThat(served)
          .as(label)
          .anyMatch(
              line ->
                  alert
                          .yaml()
                          .contains(
                              line.replaceFirst(
                                  "^(\\w+)\\{(" + label + "=.*)}.*", "$1{job=\"witan\", $2}"))
                      && line.contains(label + "="));
  }

  @ParameterizedTest
  @MethodSource("dev.witan.support.Alert#all")
  void everyAlertSaysWhatToDoAndIsInTheManual(Alert alert) throws IOException {
    assertThat(alert.yaml()).contains("severity: ", "summary: ", "description: ");
    assertThat(Files.readString(Path.of("docs/monitoring.md")))
        .contains("| `" + alert.name() + "`");
  }

  @Test
  void theLeaderKeepsCountingFailuresWhileAMemberIsDown() {
    TestMember leader = cluster.leader();
    TestMember down = cluster.followers().get(0);
    String failures = "etcd_network_peer_sent_failures_total";
    var to = Map.of("To", Long.toHexString(down.id()));
    double before = leader.metric(failures, to);

    down.crash();

    eventually("a failure for each heartbeat")
        .until(() -> leader.metric(failures, to) > before + 5);
    down.restart();
  }

  @Test
  void anAlarmShowsAtEveryMemberUntilItIsDisarmed() {
    var json = new Json(cluster.leader().endpoint());
    for (String alarm : List.of("NOSPACE", "CORRUPT")) {
      String request = "{'action':'%s','memberID':1,'alarm':'" + alarm + "'}";
      json.post("/v3/maintenance/alarm", request.formatted("ACTIVATE"));
      awaitEverywhere("witan_alarm_raised", Map.of("alarm", alarm), 1);
      json.post("/v3/maintenance/alarm", request.formatted("DEACTIVATE"));
      awaitEverywhere("witan_alarm_raised", Map.of(), 0);
    }
  }

  @Test
  void historyUsesTheQuotaOnlyIfARetentionKeepsIt() {
    TestMember keeper = cluster.member(1);
    keeper.restartWith(Map.of("auto-compaction-retention", "1h"));
    cluster.leader();
    for (int i = 0; i < 3; i++)
      new Json(keeper.endpoint()).post("/v3/kv/put", "{'key':'YQ==','value':'YQ=='}");

    String used = "witan_store_quota_used_bytes";
    double withHistory = keeper.metric("etcd_mvcc_db_total_size_in_bytes");
    double live = keeper.metric("witan_store_live_bytes");
    assertThat(keeper.metric(used)).isEqualTo(withHistory).isGreaterThan(live);
    awaitEverywhere("witan_store_revision", Map.of(), keeper.metric("witan_store_revision"));
    assertThat(cluster.member(2).metric(used)).isEqualTo(live);
  }

  private static void awaitEverywhere(String metric, Map<String, String> labels, double value) {
    for (TestMember member : cluster.members())
      eventually(metric + " at " + member).until(() -> member.metric(metric, labels) == value);
  }
}
