package dev.witan.process;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.witan.support.Etcdctl;
import dev.witan.support.ProcessCluster;
import dev.witan.support.ProcessCluster.Member;
import dev.witan.support.Program;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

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

  @Test
  void watchPrintsHistoryAndThenLiveEvents() {
    String start = revisionOf(at(0).run("put", "news/a", "old", "-w", "json"));
    try (Program watch = at(1).start("watch", "--prefix", "--prev-kv", "--rev", start, "news/")) {
      awaitOutput(watch, "old\n");
      at(2).run("del", "news/a");
      awaitOutput(watch, "DELETE\nnews/a\nold\nnews/a\n\n");
      assertThat(watch.out()).startsWith("PUT\nnews/a\nold\nDELETE\n");
    }
  }

  @Test
  void aLeaseIsGrantedRenewedListedAndRevokedThroughAnyMember() {
    String id = at(0).run("lease", "grant", "600").replaceFirst("(?s)lease (\\w+) granted.*", "$1");
    at(1).run("put", "tenant", "ada", "--lease", id);
    for (int member = 0; member < 3; member++) {
      assertThat(at(member).run("lease", "keep-alive", "--once", id))
          .contains("keepalived with TTL(600)");
      assertThat(at(member).run("lease", "timetolive", "--keys", id))
          .contains("granted with TTL(600s)", "attached keys([tenant])");
      assertThat(at(member).run("lease", "list")).contains(id);
    }

    at(2).run("lease", "revoke", id);

    assertThat(at(0).run("get", "tenant")).isEmpty();
    assertThat(at(1).run("lease", "timetolive", id)).contains("already expired");
  }

  @Test
  void etcdctlsLockAndTheLockServiceShareOneQueue() {
    try (Program first = at(0).start("lock", "gate")) {
      awaitOutput(first, "gate/");
      var second = cluster.members().get(1).json().start("/v3/lock/lock", "{'name':'Z2F0ZQ=='}");
      awaitKeys("gate/", 2);
      try (Program third = at(2).start("lock", "gate", "echo", "mine")) {
        awaitKeys("gate/", 3);
        assertThat(second).isNotDone();

        first.terminate();
        String key = second.join().get("key");
        assertThat(third.out()).isEmpty();

        cluster.members().get(0).json().post("/v3/lock/unlock", "{'key':'" + key + "'}");
        assertThat(third.awaitExit().out()).isEqualTo("mine\n");
      }
    }
  }

  @Test
  void electHandsOverWhenTheLeaderResigns() {
    try (Program listener = at(0).start("elect", "--listen", "chair");
        Program ada = at(1).start("elect", "chair", "ada")) {
      awaitOutput(ada, "\nada\n");
      awaitOutput(listener, "\nada\n");
      try (Program bo = at(2).start("elect", "chair", "bo")) {
        awaitKeys("chair/", 2);
        assertThat(bo.out()).isEmpty();

        ada.terminate();

        awaitOutput(bo, "\nbo\n");
        awaitOutput(listener, "\nbo\n");
      }
    }
  }

  @Test
  void anAlarmIsListedAndStopsPutsUntilItIsDisarmed() {
    cluster
        .leader()
        .json()
        .post("/v3/maintenance/alarm", "{'action':'ACTIVATE','memberID':5,'alarm':'NOSPACE'}");
    try {
      assertThat(at(0).run("alarm", "list")).contains("memberID:5 alarm:NOSPACE");
      assertThat(at(1).attempt("", "put", "more", "x").err()).contains("database space exceeded");
    } finally {
      at(2).run("alarm", "disarm");
    }
    assertThat(at(0).run("alarm", "list")).isEmpty();
    assertThat(at(1).run("put", "more", "x")).isEqualTo("OK\n");
  }

  @Test
  void snapshotSaveAcceptsTheBackup(@TempDir Path directory) throws IOException {
    String value = "treasure".repeat(10_000);
    at(0).run("put", "chest", value);
    Path file = directory.resolve("backup");

    assertThat(at(0).run("snapshot", "save", file.toString())).contains("Snapshot saved");

    assertThat(Files.readString(file, StandardCharsets.ISO_8859_1)).contains(value);
    assertThat(at(0).run("snapshot", "status", file.toString(), "-w=json"))
        .contains("\"revision\":");
  }

  @Test
  void everyEndpointIsHealthyAndDefragments() {
    Program.Outcome health = etcdctl.attempt("", "endpoint", "health");
    assertThat(health.status()).isZero();
    assertThat((health.out() + health.err()).lines())
        .filteredOn(line -> line.contains(" is healthy"))
        .hasSize(3);
    assertThat(etcdctl.run("defrag").lines())
        .hasSize(3)
        .allMatch(line -> line.startsWith("Finished defragmenting"));
  }

  @Test
  void endpointHashkvAgreesAcrossMembersAndFollowsTheHistory() {
    assertThat(hashAfterPut("1")).isNotEqualTo(hashAfterPut("2"));
  }

  private String hashAfterPut(String value) {
    String revision = revisionOf(etcdctl.run("put", "hashed", value, "-w", "json"));
    // Hashes are local, so each member must first have applied the put.
    for (int member = 0; member < 3; member++) at(member).run("get", "hashed");
    List<String> hashes =
        etcdctl
            .run("endpoint", "hashkv", "--rev", revision)
            .lines()
            .map(line -> line.substring(line.indexOf(", ")))
            .toList();
    assertThat(hashes).hasSize(3).containsOnly(hashes.get(0));
    return hashes.get(0);
  }

  private void awaitKeys(String prefix, int count) {
    await()
        .atMost(Program.PATIENCE)
        .until(
            () ->
                etcdctl
                        .run("get", "--prefix", "--keys-only", prefix)
                        .lines()
                        .filter(line -> !line.isEmpty())
                        .count()
                    == count);
  }

  private static void awaitOutput(Program program, String text) {
    program.awaitThat("it prints " + text, () -> program.out().contains(text));
  }

  private static Etcdctl at(int member) {
    return new Etcdctl(List.of(cluster.endpoints().get(member)));
  }

  private static String revisionOf(String json) {
    return json.replaceFirst("(?s).*\"revision\":(\\d+).*", "$1");
  }
}
