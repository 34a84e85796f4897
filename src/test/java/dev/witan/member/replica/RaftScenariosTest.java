package dev.witan.member.replica;

import static dev.witan.member.replica.SimulatedCluster.ELECTION;
import static dev.witan.member.replica.SimulatedCluster.HEARTBEAT;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.Message;
import dev.witan.api.MembershipChange;
import dev.witan.raft.config.Configurations;
import dev.witan.raft.config.ProtocolVersion;
import dev.witan.wire.Result;
import dev.witan.wire.log.Configuration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

class RaftScenariosTest {
  @Test
  void theFirstElectionNeedsEveryFounder() {
    var cluster = SimulatedCluster.blank("ada", "bo", "cy");
    cluster.members().subList(0, 2).forEach(SimulatedMember::start);
    cluster.time.run(20L * ELECTION);
    assertThat(cluster.latestLeader()).isEmpty();

    cluster.startAll();

    Configuration first = cluster.checker.log().get(0).getConfiguration();
    assertThat(first.getClusterId()).isNotZero();
    assertThat(first.getMembersList())
        .hasSize(3)
        .allSatisfy(
            founder -> {
              assertThat(founder.getIncarnation())
                  .isEqualTo(cluster.byId(founder.getId()).disk.incarnation);
              assertThat(founder.getProfile().getProtocolVersion())
                  .isEqualTo(ProtocolVersion.LATEST);
            });
  }

  @Test
  void aLoneMemberAcknowledgesOnlyAfterItsSync() {
    var cluster = SimulatedCluster.of("ada");
    cluster.leader().process.stallDisk(ELECTION);

    var write = cluster.put(cluster.leader());
    cluster.time.run(ELECTION - 1);

    assertThat(write).isNotDone();
    assertThat(cluster.await(write)).isInstanceOf(Result.Ok.class);
  }

  @Test
  void aLeaderWithAStalledDiskCommitsOnItsFollowersAlone() {
    var cluster = SimulatedCluster.of("ada", "bo", "cy");
    cluster.leader().process.stallDisk(100L * ELECTION);

    assertThat(cluster.await(cluster.put(cluster.leader()))).isInstanceOf(Result.Ok.class);
  }

  @Test
  void aLeaderWhoseDiskHangsGivesUpTheLead() {
    var cluster = SimulatedCluster.of("ada", "bo", "cy");
    var stuck = cluster.leader();
    stuck.process.stallDisk(100L * ELECTION);
    cluster.await(cluster.put(stuck));

    cluster.time.run(10L * ELECTION);

    assertThat(cluster.leader()).isNotSameAs(stuck);
    assertThat(stuck.warnings).singleElement().asString().contains("disk");
  }

  @Test
  void aLeadersDeathCostsOtherMembersClientsNoError() {
    var cluster = SimulatedCluster.of("ada", "bo", "cy");
    var follower = cluster.followers().get(0);
    var writes = new ArrayList<CompletableFuture<Result<Message>>>();
    for (int i = 0; i < 10; i++) {
      writes.add(cluster.put(follower));
      cluster.time.run(1);
    }
    var read = cluster.read(follower);

    cluster.leader().crash();

    assertThat(writes)
        .allSatisfy(write -> assertThat(cluster.await(write)).isInstanceOf(Result.Ok.class));
    assertThat(cluster.await(read)).isInstanceOf(Result.Ok.class);
    assertThat(cluster.checker.state().revision()).isEqualTo(11);
  }

  @Test
  void aKilledLeaderIsReplacedWellWithinTheElectionTimeout() {
    var cluster = SimulatedCluster.of("ada", "bo", "cy");
    var pauses = new ArrayList<Long>();

    for (int round = 0; round < 100; round++) {
      SimulatedMember leader = cluster.leader();
      long start = cluster.time.now();
      leader.kill();
      cluster.await(cluster.put(cluster.running().get(0)));
      pauses.add(cluster.time.now() - start);
      leader.start();
      cluster.time.run(5L * ELECTION);
    }

    // The rest split their votes a few times, or heard the dead leader after its end.
    assertThat(pauses).filteredOn(pause -> pause < ELECTION / 2).hasSizeGreaterThan(75);
  }

  @Test
  void aSilentLeaderGetsTheFullElectionTimeout() {
    var cluster = SimulatedCluster.of("ada", "bo", "cy");
    var leader = cluster.leader();
    long term = leader.status().term();

    leader.process.freeze(ELECTION - 2L * HEARTBEAT);
    cluster.time.run(5L * ELECTION);

    assertThat(cluster.leader()).isSameAs(leader);
    assertThat(leader.status().term()).isEqualTo(term);
  }

  @Test
  void oneFollowerCutOffFromTheLeaderUnseatsNobody() {
    var cluster = SimulatedCluster.of("ada", "bo", "cy");
    var leader = cluster.leader();
    var stray = cluster.followers().get(0);
    long term = leader.status().term();

    cluster.network.cut(leader, stray);
    stray.tell(replica -> replica.raft().peerGone(leader.id()));
    cluster.time.run(20L * ELECTION);
    cluster.network.heal();
    cluster.converge();

    assertThat(cluster.running())
        .allSatisfy(member -> assertThat(member.status().term()).isEqualTo(term));
  }

  @Test
  void anIsolatedLeaderStepsDownAndFailsItsCallsByTheirDeadline() {
    var cluster = SimulatedCluster.of("ada", "bo", "cy");
    var leader = cluster.leader();
    cluster.isolate(leader);

    var write = cluster.put(leader);
    var read = cluster.read(leader);
    cluster.time.run(2L * ELECTION);
    assertThat(leader.leads()).isFalse();
    var late = cluster.put(leader);

    assertThat(cluster.await(write)).isEqualTo(Result.failed(MemberErrors.TIMED_OUT));
    assertThat(cluster.await(read)).isEqualTo(Result.failed(MemberErrors.TIMED_OUT));
    assertThat(cluster.await(late)).isEqualTo(Result.failed(MemberErrors.NEVER_PROPOSED));
  }

  @Test
  void anIsolatedLeadersWriteIsProposedAnewOnceItIsKnownToBeLost() {
    var cluster = SimulatedCluster.of("ada", "bo", "cy");
    var deposed = cluster.leader();
    cluster.isolate(deposed);
    var stranded = cluster.put(deposed);
    cluster.runUntil(
        "a new leader",
        () -> cluster.latestLeader().filter(leader -> leader != deposed).isPresent());

    cluster.network.heal();

    assertThat(cluster.await(stranded)).isInstanceOf(Result.Ok.class);
    assertThat(cluster.checker.state().revision()).isEqualTo(2);
  }

  @Test
  void aWriteWhoseAnswerASnapshotHidFailsAsUnknown() {
    var cluster = SimulatedCluster.blank("ada", "bo", "cy");
    cluster.tailEntries = 0;
    cluster.readsJournal = false;
    cluster.startAll();
    var leader = cluster.leader();
    var deaf = cluster.followers().get(0);
    cluster.network.cut(leader, deaf);

    var hidden = cluster.put(deaf);
    cluster.time.run(2L * ELECTION);
    cluster.network.heal();

    assertThat(cluster.await(hidden)).isEqualTo(Result.failed(MemberErrors.OUTCOME_HIDDEN));
    cluster.converge();
    assertThat(cluster.restores).isEqualTo(1);
    assertThat(cluster.checker.state().revision()).isEqualTo(2);
  }

  @Test
  void aRestartWithoutAQuorumStillServesWhatWasCommitted() {
    var cluster = SimulatedCluster.of("ada", "bo", "cy");
    var survivor = cluster.leader();
    cluster.await(cluster.put(survivor));
    cluster.time.run(3L * HEARTBEAT);

    cluster.members().forEach(SimulatedMember::crash);
    survivor.start();
    cluster.time.run(HEARTBEAT);

    assertThat(survivor.process.machine.applied().view().revision()).isEqualTo(2);
  }

  @Test
  void aWipedDiskCannotVoteAsItsFormerSelf() {
    var cluster = SimulatedCluster.of("ada", "bo", "cy");
    var leader = cluster.leader();
    var behind = cluster.followers().get(0);
    var wiped = cluster.followers().get(1);
    behind.crash();
    cluster.await(cluster.put(leader));

    leader.crash();
    wiped.wipe();
    wiped.start();
    behind.start();
    cluster.time.run(20L * ELECTION);

    assertThat(cluster.latestLeader()).isEmpty();
    assertThat(wiped.halted).contains("another data directory", "member remove");
  }

  @Test
  void foundersWithCopiesOfOneDirectoryFoundNothing() {
    var cluster = SimulatedCluster.blank("ada", "bo", "cy");
    SimulatedMember copy = cluster.members().get(2);
    copy.disk = new SimulatedDisk(cluster.members().get(1).disk.incarnation, copy.id(), 0);
    cluster.members().forEach(SimulatedMember::start);
    cluster.time.run(20L * SimulatedCluster.ELECTION);

    assertThat(cluster.latestLeader()).isEmpty();
    assertThat(cluster.members())
        .flatExtracting(member -> member.warnings)
        .anyMatch(warning -> warning.contains("is a copy of"));
  }

  @Test
  void aNewcomerWithACopyOfAMembersDirectoryGetsNoVote() {
    var cluster = SimulatedCluster.of("ada", "bo");
    long id =
        cluster
            .await(
                cluster.change(
                    cluster.leader(),
                    new MembershipChange.AddVoter(List.of(SimulatedMember.url("cy")))))
            .memberId();
    SimulatedMember copy = cluster.machineFor("cy", id);
    copy.disk = new SimulatedDisk(cluster.leader().disk.incarnation, id, copy.disk.clusterId);
    copy.start();
    cluster.time.run(20L * SimulatedCluster.ELECTION);

    assertThat(Configurations.isVoter(cluster.checker.configuration(), id)).isFalse();
    assertThat(cluster.leader().warnings).anyMatch(warning -> warning.contains("is a copy of"));
  }
}
