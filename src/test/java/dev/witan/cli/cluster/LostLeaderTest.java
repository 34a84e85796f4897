package dev.witan.cli.cluster;

import static dev.witan.support.Waits.eventually;
import static dev.witan.testkit.Inside.core;
import static dev.witan.testkit.Inside.quick;
import static java.util.Comparator.comparing;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import dev.witan.api.MembershipChange;
import dev.witan.cli.Cli;
import dev.witan.cli.shell.Exit;
import dev.witan.testkit.Inside;
import dev.witan.testkit.TestMember;
import dev.witan.wire.etcd.PutRequest;
import dev.witan.wire.store.Command;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What the commands say at members that have no leader. */
@Tag("slow")
class LostLeaderTest {
  @Test
  void survivorsAreRankedByTheirLogsThoughTheyKnowTheSameToBeCommitted(@TempDir Path directory) {
    try (var cluster = quick(4).start()) {
      TestMember leader = cluster.leader();
      List<TestMember> followers =
          cluster.followers().stream().sorted(comparing(TestMember::name)).toList();
      TestMember behind = followers.get(0);
      TestMember ahead = followers.get(1);
      cluster.awaitMatchingMembers();
      cluster.await(
          "all are level",
          () ->
              followers.stream()
                  .allMatch(
                      each ->
                          Inside.status(each).appliedIndex()
                              == Inside.status(leader).commitIndex()));
      followers.get(2).crash();
      cluster.isolate(behind);
      var put = PutRequest.newBuilder().setKey(ByteString.copyFromUtf8("k"));
      core(leader).write(Command.newBuilder().setPut(put).build(), Duration.ofSeconds(1));
      cluster.awaitNoLeader(leader, ahead, behind);
      leader.crash();

      for (List<TestMember> order : List.of(List.of(ahead, behind), List.of(behind, ahead))) {
        String[] endpoints = order.stream().map(TestMember::endpoint).toArray(String[]::new);
        assertThat(Cli.witan("status").at(endpoints).exits(Exit.NO_LEADER).out())
            .contains("start " + ahead.name() + ", which is furthest ahead");
      }
      Cli saving =
          Cli.witan("snapshot save --command-timeout=1s --dial-timeout=30s " + directory)
              .at(ahead.endpoint(), behind.endpoint());
      assertThat(saving.ok()).contains("from " + ahead.endpoint());
      assertThat(saving.err()).contains("The log at " + ahead.endpoint(), "--data-dir");

      assertThat(ahead.metric("witan_log_last_term"))
          .isPositive()
          .isEqualTo(behind.metric("witan_log_last_term"));
      assertThat(ahead.metric("witan_log_last_index"))
          .isGreaterThan(behind.metric("witan_log_last_index"));
    }
  }

  /** As from behind a port-forward, where every advertised URL leads to one member. */
  @Test
  void statusAtAFollowerThatIsCutOffFromTheLeaderAloneNamesThatLeader() {
    try (var cluster = quick(3).start()) {
      TestMember seen = cluster.member(0);
      for (TestMember hidden : List.of(cluster.member(1), cluster.member(2)))
        hidden.restartWith(Map.of("advertise-client-urls", seen.endpoint()));
      eventually("the URLs are on record")
          .until(
              () ->
                  seen.knownMembers().stream().map(known -> known.clientUrls()).distinct().count()
                      == 1);
      if (cluster.leader() == seen)
        seen.change(new MembershipChange.TransferLeadership(OptionalLong.empty()));
      TestMember leader = cluster.awaitLeaderOtherThan(seen);

      cluster.partition(List.of(seen), List.of(leader));
      cluster.awaitNoLeader(seen);

      assertThat(Cli.witan("status").at(seen.endpoint()).exits(Exit.FOUND_FAULTS).out())
          .contains(seen.name() + " is cut off from the leader", leader.name() + " leads in term")
          .doesNotContain("No leader", "--force-new-cluster");
    }
  }
}
