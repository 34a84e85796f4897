package dev.witan.bootstrap.rules;

import static org.assertj.core.api.Assertions.assertThat;

import dev.witan.wire.log.Configuration;
import dev.witan.wire.log.Peer;
import dev.witan.wire.log.Position;
import dev.witan.wire.log.Profile;
import dev.witan.wire.peer.Report;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import org.junit.jupiter.api.Test;

/** What a process without a leader makes of reports that are easily misread. */
class StrandedTest {
  private static final long ELECTION = 1000;
  private static final long LATE = 60 * ELECTION;
  private static final long CLUSTER = 7;

  private final BootstrapDecision bearings =
      new BootstrapDecision(first -> List.of("w-0", "w-1"), "token", ELECTION);

  @Test
  void noFounderIsNamedWhileTheFirstOrdinalIsUnknown() {
    var sighting = new ReportRound(List.of(), List.of("No StatefulSet."), OptionalInt.empty());
    assertThat(bearings.judge(blank(1).build(), sighting, 0))
        .isEqualTo(new BootstrapAction.Wait("Not founding a cluster yet. No StatefulSet."));
  }

  @Test
  void theAdviceNamesTheSurvivorWithAWriteThatItDoesNotKnowToBeCommitted() {
    bearings.begin(false, 0);
    Report holder = member(1, 5).setLast(at(1, 11)).build();
    assertThat(reason(judge(member(0, 5), LATE, holder))).contains("-from=w-1.");
  }

  @Test
  void aLongerLogOfAnEarlierTermIsNotFurther() {
    bearings.begin(false, 0);
    Report current = member(1, 5).setLast(at(2, 11)).build();
    assertThat(reason(judge(member(0, 5).setLast(at(1, 20)), LATE, current)))
        .contains("-from=w-1.");
  }

  @Test
  void aVoterThatWasLostAsItWasPromotedCountsAgainstTheQuorum() {
    Report.Builder survivor = member(0, 1).setUncommitted(voters(2));
    bearings.begin(false, 0);
    assertThat(reason(judge(blank(1), LATE, survivor.build()))).contains("which lacks w-1");
    assertThat(reason(judge(survivor, LATE))).contains("which lacks w-1");
    bearings.begin(true, 0);
    assertThat(judge(survivor, LATE)).isEqualTo(new BootstrapAction.Force());
  }

  @Test
  void aSurvivorThatKnowsOfNoCommitMayForceButNotOneWithAnEmptyLog() {
    bearings.begin(true, 0);
    assertThat(judge(member(0, 3).setCommit(0), LATE)).isEqualTo(new BootstrapAction.Force());
    assertThat(judge(member(0, 3).setCommit(0).clearLast(), LATE))
        .isEqualTo(new BootstrapAction.Stay());
  }

  @Test
  void oneSilentRoundDoesNotForceAClusterThatWasJustSeenAlive() {
    bearings.begin(true, 0);
    judge(member(0, 3), LATE, member(1, 3).setLeader(2).build());
    assertThat(judge(member(0, 3), LATE + ELECTION)).isEqualTo(new BootstrapAction.Stay());
    assertThat(judge(member(0, 3), LATE + 10 * ELECTION)).isEqualTo(new BootstrapAction.Force());
  }

  @Test
  void aFormerLeadersRefusalDoesNotHideTheRecovery() {
    bearings.begin(false, 0);
    Report deposed = member(0, 3).setObstacle("member w-1 has not fallen silent.").build();
    assertThat(reason(judge(blank(1), LATE, deposed))).contains("-from=w-0.");
  }

  @Test
  void aCopyOfABlankDirectoryGetsNeitherTheOriginalsPlaceNorOneOfItsOwn() {
    bearings.begin(false, 0);
    Report.Builder copy = blank(3).setIncarnation(member(1, 3).getIncarnation());
    Report leader = member(0, 3).setLeader(1).build();
    assertThat(judge(copy, LATE, leader)).isInstanceOf(BootstrapAction.Wait.class);
    assertThat(new MembershipReconciler(leader, Optional.empty()).receive(copy.build()))
        .containsInstanceOf(MembershipReconciler.Refuse.class);
  }

  @Test
  void copiesOfOneDirectoryFoundNothing() {
    bearings.begin(false, 0);
    Report copy = blank(1).setIncarnation(blank(0).getIncarnation()).build();
    judge(blank(0), 0, copy);
    assertThat(reason(judge(blank(0), LATE, copy))).contains("w-0 and w-1 have copies");
  }

  private BootstrapAction judge(Report.Builder own, long now, Report... others) {
    return bearings.judge(own.build(), new ReportRound(List.of(others), List.of()), now);
  }

  private static String reason(BootstrapAction verdict) {
    assertThat(verdict).isInstanceOf(BootstrapAction.Wait.class);
    return ((BootstrapAction.Wait) verdict).reason();
  }

  private static Report.Builder blank(int ordinal) {
    return Report.newBuilder()
        .setName("w-" + ordinal)
        .addPeerUrls("http://w-" + ordinal + ":2380")
        .setIncarnation(200 + ordinal);
  }

  private static Report.Builder member(int ordinal, int voters) {
    return blank(ordinal)
        .setIncarnation(100 + ordinal)
        .setMemberId(ordinal + 1L)
        .setClusterId(CLUSTER)
        .setConfiguration(voters(voters))
        .setCommit(10)
        .setLast(at(1, 10));
  }

  private static Configuration voters(int count) {
    var cluster = Configuration.newBuilder().setClusterId(CLUSTER);
    for (int ordinal = 0; ordinal < count; ordinal++)
      cluster.addMembers(
          Peer.newBuilder()
              .setId(ordinal + 1L)
              .setIncarnation(100 + ordinal)
              .setVoter(true)
              .setProfile(Profile.newBuilder().setName("w-" + ordinal)));
    return cluster.build();
  }

  private static Position at(long term, long index) {
    return Position.newBuilder().setTerm(term).setIndex(index).build();
  }
}
