package dev.witan.interop;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.google.protobuf.ByteString;
import dev.witan.support.Etcdctl;
import dev.witan.support.Json;
import dev.witan.support.ProcessCluster;
import dev.witan.support.ProcessCluster.Member;
import dev.witan.support.Program;
import dev.witan.support.Rpc;
import dev.witan.support.Users;
import dev.witan.wire.etcd.KeyValue;
import dev.witan.wire.etcd.RangeRequest;
import dev.witan.wire.etcd.RangeResponse;
import java.time.Duration;
import java.util.Map;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

@Tag("interop")
class PatroniIT {
  // So short that a member to which Patroni fails over finds its token expired.
  @RegisterExtension
  static final ProcessCluster cluster =
      ProcessCluster.start(3, "--bcrypt-cost=4", "--auth-token-ttl=5");

  private static final Map<String, String> LOGIN =
      Map.of("username", "patroni", "password", Users.passwordOf("patroni"));

  @BeforeAll
  static void confinePatroni() {
    new Etcdctl(cluster.endpoints()).enableAuth("patroni", "/service/test/");
  }

  @AfterAll
  static void stop() {
    cluster.close();
  }

  @Test
  void thePrimaryOutlivesWitansLeaderAndIsReplacedWhenItStops() throws Exception {
    try (var ada = Patroni.start("ada", cluster.endpoints(), LOGIN)) {
      ada.awaitPrimary();
      ada.sql("create table notes as select 'before' as note");
      try (var bo = Patroni.start("bo", cluster.endpoints(), LOGIN)) {
        try {
          bo.awaitReplica();
          staysPrimaryWhileTheLeaderIsKilled(ada, bo);
          takesOver(bo, ada);
        } catch (RuntimeException | AssertionError e) {
          e.addSuppressed(new AssertionError("--- ada\n" + ada.log() + "--- bo\n" + bo.log()));
          throw e;
        }
      }
    }
  }

  private static void staysPrimaryWhileTheLeaderIsKilled(Patroni primary, Patroni replica) {
    KeyValue lock = leaderKey();
    assertThat(lock.getValue().toStringUtf8()).isEqualTo("ada");
    // Demotion restarts PostgreSQL, so this would betray even a brief one.
    String startTime = primary.sql("select pg_postmaster_start_time()");

    // The worst case: the primary loses its connection as Witan loses its leader.
    Member victim =
        cluster.members().stream()
            .filter(member -> member.endpoint().equals(primary.witanEndpoint()))
            .findFirst()
            .orElseThrow();
    String id = asRoot(victim, "/v3/maintenance/status", "{}").get("header.member_id");
    await("the victim leads")
        .atMost(Program.PATIENCE)
        .until(
            () ->
                asRoot(victim, "/v3/maintenance/transfer-leadership", "{'targetID':'" + id + "'}")
                        .status()
                    == 200);
    victim.kill();
    awaitRenewal(lock.getLease());

    assertThat(leaderKey()).isEqualTo(lock);
    assertThat(primary.sql("select pg_postmaster_start_time()")).isEqualTo(startTime);
    assertThat(replica.sql("select pg_is_in_recovery()")).isEqualTo("t");
    primary.sql("insert into notes values ('during')");
  }

  private static void takesOver(Patroni replica, Patroni primary) {
    // A replica counts as one before it streams, and only a streaming one is sent the last rows.
    await()
        .atMost(Program.PATIENCE)
        .until(() -> primary.sql("select state from pg_stat_replication"), "streaming"::equals);

    primary.stop();
    replica.awaitPrimary();

    assertThat(leaderKey().getValue().toStringUtf8()).isEqualTo("bo");
    replica.sql("insert into notes values ('after')");
    assertThat(replica.sql("select note from notes").lines())
        .containsExactlyInAnyOrder("before", "during", "after");
  }

  /** Waits until the lease has more time left than it could have without a renewal from now on. */
  private static void awaitRenewal(long lease) {

    long before = secondsLeft(lease);
    long start = System.nanoTime();
    await("the primary renews its lease")
        .atMost(Program.PATIENCE)
        .until(
            () -> {
              long elapsed = Duration.ofNanos(System.nanoTime() - start).toSeconds();
              // The extra second covers rounding.
              return secondsLeft(lease) > Math.max(0, before - elapsed) + 1;
            });
  }

  private static long secondsLeft(long lease) {
    String ttl = asRoot(anyMember(), "/v3/lease/timetolive", "{'ID':'" + lease + "'}").get("TTL");
    return ttl == null ? 0 : Long.parseLong(ttl);
  }

  private static KeyValue leaderKey() {
    var read = RangeRequest.newBuilder().setKey(ByteString.copyFromUtf8(Patroni.LEADER_KEY));
    try (var rpc = new Rpc(anyMember().clientPort())) {
      return ((RangeResponse) rpc.call(read.build(), "token", Users.login(rpc, "root")).orThrow())
          .getKvs(0);
    }
  }

  private static Json.Reply asRoot(Member member, String route, String body) {
    try (var rpc = new Rpc(member.clientPort())) {
      return member.json().post(route, body, "Authorization", Users.login(rpc, "root"));
    }
  }

  private static Member anyMember() {
    return cluster.members().stream().filter(Member::isRunning).findFirst().orElseThrow();
  }
}
