package dev.witan.process;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Maps;
import com.google.common.io.MoreFiles;
import com.google.common.io.RecursiveDeleteOption;
import dev.witan.support.Json;
import dev.witan.support.ProcessCluster;
import dev.witan.support.ProcessCluster.Member;
import dev.witan.support.Program;
import dev.witan.wire.etcd.ResponseHeader;
import java.io.IOException;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The recipes of docs/membership.md, on real processes. */
@Tag("slow")
class MembershipIT {
  @Test
  void allMembersLeaveAtOnceAndTheOneThatCannotHoldsTheData() {
    try (var cluster = ProcessCluster.start(5)) {
      put(cluster.leader());
      Map<Member, String> ids =
          Maps.toMap(
              cluster.members(),
              member -> Long.toUnsignedString(member.status().getHeader().getMemberId()));

      var calls =
          cluster.members().stream()
              .map(
                  member ->
                      leaveUntilDecided(
                          member,
                          "{'request_id':'%s','member_id':'%s','delete_data':true}"
                              .formatted(member.name(), ids.get(member))))
              .toList();

      List<String> endings = calls.stream().map(CompletableFuture::join).toList();
      assertThat(endings)
          .as(cluster.logs())
          .containsExactlyInAnyOrder("ok", "ok", "ok", "ok", "last_voter");
      Member survivor = cluster.members().get(endings.indexOf("last_voter"));
      assertHoldsTheValue(survivor);
      assertThat(members(survivor, "list", "{}").json().getAsJsonArray("members")).hasSize(1);
      for (Member left : cluster.members()) {
        if (left == survivor) continue;
        assertThat(left.awaitExit().status()).isZero();
        assertThat(left.dataDir().resolve("journal")).isEmptyDirectory();
      }
      Program.Outcome again = cluster.members().get(endings.indexOf("ok")).runToExit();
      assertThat(again.status()).isZero();
      assertThat(again.err()).contains("was removed from its cluster");
      assertThat(cluster.logs()).doesNotContain("Exception");
    }
  }

  @Test
  void aWipedMemberIsToldTheRemedyAndALostQuorumIsRecovered() throws IOException {
    try (var cluster = ProcessCluster.start(3)) {
      Member first = cluster.leader();
      put(first);
      long revision = first.status().getHeader().getRevision();
      long clusterId = first.status().getHeader().getClusterId();

      assertThat(first.terminate().status()).isZero();
      Member survivor = cluster.leader();
      assertThat(first.log())
          .as("it saw its successor before it exited")
          .containsPattern("Member " + survivor.name() + " .* leads in term");
      assertThat(first.runToExit("--force-new-cluster").err())
          .contains("Cannot force a new cluster while");

      MoreFiles.deleteRecursively(first.dataDir(), RecursiveDeleteOption.ALLOW_INSECURE);
      Program.Outcome wiped = first.runToExit();
      assertThat(wiped.status()).isEqualTo(1);
      assertThat(wiped.err()).contains("another data directory", "witan member remove");

      Member former = cluster.followers().get(0);
      cluster.killAll();
      long beforeForcing = 1000 * Instant.now().toEpochMilli();
      survivor.restart("--force-new-cluster");
      assertHoldsTheValue(survivor);
      ResponseHeader forced = survivor.status().getHeader();
      assertThat(forced.getClusterId()).isNotEqualTo(clusterId);
      assertThat(forced.getRevision())
          .isBetween(beforeForcing, 1000 * (Instant.now().toEpochMilli() + 1));
      assertThat(
              survivor
                  .json()
                  .post("/v3/kv/range", "{'key':'aw==','revision':%d}".formatted(revision))
                  .get("message"))
          .contains("compacted");

      survivor.restart("--force-new-cluster");
      assertHoldsTheValue(survivor);
      assertThat(survivor.status().getHeader().getClusterId()).isEqualTo(forced.getClusterId());
      assertThat(former.runToExit().err())
          .contains("was replaced by cluster", "The data here is untouched");
      assertThat(former.dataDir().resolve("journal")).isNotEmptyDirectory();
    }
  }

  private static CompletableFuture<String> leaveUntilDecided(Member member, String request) {
    return member
        .json()
        .start("/witan/v1/members/leave", request)
        .thenCompose(
            reply -> {
              assertThat(reply.status()).isEqualTo(200);
              return "true".equals(reply.get("retryable"))
                  ? leaveUntilDecided(member, request)
                  : CompletableFuture.completedFuture(
                      Objects.requireNonNullElse(reply.get("reason"), reply.get("outcome")));
            });
  }

  private static Json.Reply members(Member member, String call, String request) {
    return member.json().post("/witan/v1/members/" + call, request);
  }

  private static void put(Member member) {
    assertThat(member.json().post("/v3/kv/put", "{'key':'aw==','value':'dg=='}").status())
        .isEqualTo(200);
  }

  private static void assertHoldsTheValue(Member member) {
    assertThat(member.json().post("/v3/kv/range", "{'key':'aw=='}").get("kvs.0.value"))
        .isEqualTo("dg==");
  }
}
