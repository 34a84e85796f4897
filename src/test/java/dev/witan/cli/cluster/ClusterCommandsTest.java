package dev.witan.cli.cluster;

import static dev.witan.raft.config.Configurations.hex;
import static dev.witan.support.Waits.eventually;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonObject;
import dev.witan.cli.Cli;
import dev.witan.cli.shell.Exit;
import dev.witan.support.Ports;
import dev.witan.support.Rpc;
import dev.witan.testkit.TestCluster;
import dev.witan.testkit.TestMember;
import dev.witan.wire.Release;
import dev.witan.wire.etcd.AlarmRequest;
import dev.witan.wire.etcd.AlarmType;
import java.net.URI;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The commands on clusters whose members come and go. */
@Tag("slow")
class ClusterCommandsTest {
  @Test
  void statusFollowsAClusterFromHealthToALostQuorum() {
    try (var cluster = TestCluster.builder().simpleAuth().start()) {
      TestMember leader = cluster.leader();
      List<TestMember> followers = cluster.followers();
      String root = " --user=root:" + cluster.clientSettings().password();
      assertThat(settled("status" + root, leader, Exit.OK))
          .containsPattern(
              leader.name()
                  + " +"
                  + hex(leader.id())
                  + " +leader +up +"
                  + Pattern.quote(Release.VERSION)
                  + " +0 ")
          .contains("No alarms.", "The cluster can take 1 more failure.");

      TestMember learner = cluster.addLearner();
      assertThat(settled("status" + root, leader, Exit.OK))
          .containsPattern("learner +up +" + Pattern.quote(Release.VERSION));
      cluster.remove(learner);

      followers.get(0).crash();
      assertThat(settled("status" + root, leader, Exit.FOUND_FAULTS))
          .contains(followers.get(0).name() + " is unreachable from here", "One more failure");

      followers.get(1).crash();
      cluster.awaitNoLeader(leader);
      assertThat(witan("status" + root, leader).exits(Exit.NO_LEADER).out())
          .contains("Of 3 voters, 1 answers here, and 2 must.", "--force-new-cluster");
      String brief = root + " --command-timeout=1s --dial-timeout=30s";
      assertThat(witan("member list" + brief, leader).exits(Exit.NO_LEADER).out()).hasLineCount(4);
      witan("member remove --wait=1s " + followers.get(0).name() + brief, leader)
          .fails(Exit.FAILED, "changed nothing");
    }
  }

  @Test
  void statusShowsAnAlarmAndLeavesOutAnotherCluster() {
    try (var cluster = TestCluster.start(1);
        var other = TestCluster.start(1);
        var rpc = new Rpc(URI.create(cluster.member(0).endpoint()).getPort())) {
      TestMember only = cluster.member(0);
      rpc.call(
              AlarmRequest.newBuilder()
                  .setAction(AlarmRequest.AlarmAction.ACTIVATE)
                  .setAlarm(AlarmType.NOSPACE)
                  .setMemberID(only.id())
                  .build())
          .orThrow();

      Cli status = witan("status --json", only, other.member(0));

      JsonObject json = status.json(Exit.FOUND_FAULTS);
      assertThat(json.get("condition").getAsString()).isEqualTo("alarm");
      assertThat(json.get("alarms"))
          .hasToString("[{\"type\":\"NOSPACE\",\"member\":\"%s\"}]".formatted(hex(only.id())));
      assertThat(json.getAsJsonArray("members")).hasSize(1);
      assertThat(status.err()).contains("Leaving out " + other.member(0).endpoint());
    }
  }

  /** As from behind a port-forward, where the advertised URLs lead nowhere or to one member. */
  @Test
  void statusDoesNotTakeAHiddenQuorumForALostOne() {
    try (var cluster = TestCluster.start(2)) {
      TestMember seen = cluster.member(0);
      cluster.member(1).restartWith(Map.of("advertise-client-urls", seen.endpoint()));

      assertThat(
              eventually("the URL is on record")
                  .until(
                      () -> witan("status", seen),
                      run ->
                          run.status() == Exit.FOUND_FAULTS
                              && run.out().contains("another member answers"))
                  .out())
          .contains("A quorum works")
          .doesNotContain("--force-new-cluster");
    }
  }

  @Test
  void membersAreChangedByNameOrId() {
    try (var cluster = TestCluster.start(2)) {
      TestMember first = cluster.leader();
      TestMember second = cluster.followers().get(0);
      TestMember learner = cluster.addLearner();
      cluster.awaitMatchingMembers();

      witan("member transfer-leadership " + learner.name(), first)
          .fails(Exit.FAILED, "Refused", "Promote it first");
      Cli.witan("put k v").at(learner.endpoint(), first.endpoint()).ok();
      learner.stop();
      Cli promote = witan("member promote --wait=1m " + learner.name(), second).awaitErr("Waiting");
      learner.restart();
      assertThat(promote.ok()).contains("Promoted " + learner.name(), "3 voters, and needs 2");

      assertThat(witan("member transfer-leadership " + hex(second.id()), first).ok())
          .contains("The leader is now " + second.name());
      assertThat(cluster.leader()).isSameAs(second);

      witan("member leave", first, second).fails(Exit.USAGE, "Name the one");
      witan("member remove nobody", first)
          .fails(Exit.USAGE, "The members are " + cluster.member(0).name());
      assertThat(witan("member leave --delete-data", second).ok())
          .contains(second.name(), "has left. It deletes its data", "2 voters");

      String remove = "member remove --request-id=r " + hex(learner.id());
      assertThat(witan(remove, first).ok()).contains("Removed " + learner.name());
      assertThat(witan(remove, first).ok()).contains("Removed " + hex(learner.id()), "1 voter,");
      assertThat(witan("member leave --json", first).json(Exit.FAILED).get("reason").getAsString())
          .isEqualTo("last_voter");

      String url = "http://127.0.0.1:" + Ports.free();
      witan("member add %s --peer-urls=%s".formatted(first.name(), url), first)
          .fails(Exit.USAGE, "already");
      assertThat(witan("member add it's --peer-urls=" + url, first).ok())
          .contains("--name 'it'\\''s'", first.name() + "=" + first.peerUrl());
      assertThat(witan("member list", first).ok())
          .containsPattern("joining +" + url + " +\\(not started\\)");
      assertThat(witan("status", first).exits(Exit.FOUND_FAULTS).out()).contains("has not started");
    }
  }

  @Test
  void aWatchMissesAndRepeatsNothingWhenItsMemberIsCutOffOrDies() {
    try (var cluster = TestCluster.start(3)) {
      TestMember leader = cluster.leader();
      TestMember[] both = cluster.followers().toArray(TestMember[]::new);
      Cli watch = witan("watch k", both).onTerminal().awaitErr("Watching");
      // On a busy machine the second endpoint may have been the first to answer.
      int chosen = watch.err().contains(both[0].endpoint()) ? 0 : 1;
      TestMember first = both[chosen];

      cluster.isolate(first);
      witan("put k 1", leader).ok();
      witan("put k 2", leader).ok();
      watch.awaitOut("2\n");
      cluster.heal();
      both[1 - chosen].crash();
      settled("get k", leader, Exit.OK);
      witan("put k 3", leader).ok();
      watch.awaitOut("3\n").closeOutput();
      witan("del k", leader).ok();

      assertThat(watch.exits(Exit.CLOSED_PIPE).out())
          .isEqualTo(
              IntStream.rangeClosed(1, 3).mapToObj("PUT\nk\n%d\n"::formatted).collect(joining()));
      assertThat(watch.err()).contains("Lost the watch at " + first.endpoint());
    }
  }

  /** The output, once the command ends with that status. */
  private static String settled(String line, TestMember at, int status) {
    return eventually(line + " exits with " + status)
        .until(() -> witan(line, at), run -> run.status() == status)
        .out();
  }

  private static Cli witan(String line, TestMember... at) {
    return Cli.witan(line).at(Stream.of(at).map(TestMember::endpoint).toArray(String[]::new));
  }
}
