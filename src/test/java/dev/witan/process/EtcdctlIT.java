package dev.witan.process;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.witan.support.Etcdctl;
import dev.witan.support.ProcessCluster;
import dev.witan.support.ProcessCluster.Member;
import dev.witan.support.Program;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

@Tag("interop")
class EtcdctlIT {
  @RegisterExtension static final ProcessCluster cluster = ProcessCluster.start(3);

  private final Etcdctl etcdctl = new Etcdctl(cluster.endpoints());

  @AfterAll
  static void stop() {
    cluster.close();
  }

  @Test
  void anyMemberTakesPutGetAndDel() {
    assertThat(at(0).run("put", "fruit/a", "apple")).isEqualTo("OK\n");
    assertThat(at(1).run("put", "fruit/b", "banana")).isEqualTo("OK\n");
    assertThat(at(2).run("get", "--prefix", "fruit/").lines())
        .containsExactly("fruit/a", "apple", "fruit/b", "banana");
    assertThat(at(2).run("del", "--prefix", "fruit/")).isEqualTo("2\n");
    assertThat(at(0).run("get", "--prefix", "fruit/")).isEmpty();
  }

  @Test
  void aTransactionTakesTheBranchThatItsComparisonPicks() {
    etcdctl.run("put", "door", "shut");
    String txn = "value(\"door\") = \"shut\"\n\nput door open\n\nget door\n\n";
    assertThat(etcdctl.runWithInput(txn, "txn")).isEqualTo("SUCCESS\n\nOK\n");
    assertThat(etcdctl.runWithInput(txn, "txn")).isEqualTo("FAILURE\n\ndoor\nopen\n");
  }

  @Test
  void compactionDropsEarlierRevisions() {
    String first = revisionOf(etcdctl.run("put", "age", "1", "-w", "json"));
    String second = revisionOf(etcdctl.run("put", "age", "2", "-w", "json"));
    assertThat(etcdctl.run("get", "age", "--rev", first)).isEqualTo("age\n1\n");

    assertThat(etcdctl.run("compact", second)).isEqualTo("compacted revision " + second + "\n");

    assertThat(etcdctl.attempt("", "get", "age", "--rev", first).err())
        .contains("etcdserver: mvcc: required revision has been compacted");
    assertThat(etcdctl.run("get", "age", "--rev", second)).isEqualTo("age\n2\n");
  }

  @Test
  void endpointStatusShowsOneLeader() {
    Member leader = cluster.leader();
    assertThat(etcdctl.run("endpoint", "status").lines())
        .hasSize(3)
        .filteredOn(line -> line.contains(", true, "))
        .singleElement()
        .asString()
        .startsWith(leader.endpoint() + ", ");
  }

  @Test
  void memberListShowsEveryMemberWithItsUrls() {
    String[] rows =
        cluster.members().stream()
            .map(
                m ->
                    "started, %s, http://127.0.0.1:%d, %s, false"
                        .formatted(m.name(), m.peerPort(), m.endpoint()))
            .toArray(String[]::new);
    // A member publishes its client URLs through the log, just after it has a leader.
    await()
        .atMost(Program.PATIENCE)
        .untilAsserted(
            () -> assertThat(etcdctl.run("member", "list")).hasLineCount(3).contains(rows));
  }

  private static Etcdctl at(int member) {
    return new Etcdctl(List.of(cluster.endpoints().get(member)));
  }

  private static String revisionOf(String json) {
    return json.replaceFirst("(?s).*\"revision\":(\\d+).*", "$1");
  }
}
