package dev.witan.edge.status;

import static org.assertj.core.api.Assertions.assertThat;

import dev.witan.health.Diagnosis;
import dev.witan.health.Diagnosis.Condition;
import dev.witan.health.Diagnosis.State;
import dev.witan.health.Verdict;
import dev.witan.member.observe.PollResult;
import dev.witan.member.replica.MemberStatus;
import dev.witan.raft.Contact;
import dev.witan.raft.config.Configurations;
import dev.witan.wire.log.Configuration;
import dev.witan.wire.log.Peer;
import dev.witan.wire.log.Position;
import dev.witan.wire.peer.MembersReply;
import dev.witan.wire.peer.Vitals;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Each test spoils a healthy cluster of three, which Ada leads and Bo looks at. */
class PollEvidenceTest {
  private static final long ADA = 1;
  private static final long BO = 2;
  private static final long CY = 3;
  private static final long TERM = 5;
  private static final long COMMIT = 100;

  private final Configuration.Builder configuration = Configuration.newBuilder().setClusterId(7);
  private final Map<Long, PollResult.Answer> answers = new HashMap<>();
  private long asker = BO;

  @BeforeEach
  void allAreWell() {
    for (long id : List.of(ADA, BO, CY)) {
      configuration.addMembers(Peer.newBuilder().setId(id).setIncarnation(id).setVoter(true));
      answer(id, TERM, ADA, vitals());
    }
    assertThat(diagnose().condition()).isEqualTo(Condition.HEALTHY);
    assertThat(diagnose().spare()).isOne();
  }

  @Test
  void aMemberOfAReleaseWithoutVitalsIsUpAndMayLead() {
    var reply = MembersReply.newBuilder().setLeader(ADA).setCommit(COMMIT).build();
    answers.put(ADA, new PollResult.Answer(TERM, reply));
    assertThat(diagnose().condition()).isEqualTo(Condition.HEALTHY);

    answers.remove(CY);
    assertThat(diagnose().stateOf(CY)).isEqualTo(State.UNREACHABLE);
  }

  @Test
  void aSilentMemberCountsAsFailedEvenIfTheLeaderHearsIt() {
    answers.remove(CY);
    assertThat(diagnose().stateOf(CY)).isEqualTo(State.SILENT_HERE);
    assertThat(diagnose().spare()).isZero();

    answer(ADA, TERM, ADA, vitals().addUnheard(CY));
    assertThat(diagnose().stateOf(CY)).isEqualTo(State.UNREACHABLE);
    assertThat(diagnose().condition()).isEqualTo(Condition.DEGRADED);
  }

  @Test
  void aMemberThatAnswersAndFollowsNobodyIsCutOff() {
    answer(CY, TERM, 0, vitals());
    assertThat(diagnose().stateOf(CY)).isEqualTo(State.CUT_OFF);
    assertThat(diagnose().spare()).isZero();
  }

  @Test
  void aMemberIsBehindOnlyIfItLacksWhatWasCommittedAtTheRollCallBefore() {
    answer(CY, TERM, ADA, vitals().setApplied(COMMIT - 10));
    assertThat(diagnose().stateOf(CY)).isEqualTo(State.UP);

    answer(CY, TERM, ADA, vitals().setApplied(COMMIT - 11));
    assertThat(diagnose().stateOf(CY)).isEqualTo(State.BEHIND);
  }

  @Test
  void aLeaderOfAnEarlierTermIsNone() {
    answer(CY, TERM + 1, 0, vitals());
    assertThat(diagnose().leader()).isZero();
    assertThat(diagnose().condition()).isEqualTo(Condition.NO_LEADER);
  }

  @Test
  void aLeaderThatIsAloneIsNoneBeforeItKnows() {
    asker = ADA;
    answers.keySet().retainAll(List.of(ADA));
    assertThat(diagnose().leader()).isZero();
    assertThat(diagnose().condition()).isEqualTo(Condition.NO_QUORUM);
  }

  @Test
  void aLeaderThatIsSilentHereLeadsWhileAnotherFollowsIt() {
    answers.remove(ADA);
    answer(BO, TERM, 0, vitals());
    assertThat(diagnose().leader()).isEqualTo(ADA);
    assertThat(diagnose().condition()).isEqualTo(Condition.DEGRADED);
    assertThat(diagnose().stateOf(ADA)).isEqualTo(State.SILENT_HERE);
    assertThat(diagnose().stateOf(BO)).isEqualTo(State.CUT_OFF);

    answer(BO, TERM, ADA, vitals());
    assertThat(diagnose().stateOf(BO)).as("hears, and is not heard").isEqualTo(State.CUT_OFF);

    answer(BO, TERM, 0, vitals());
    answer(CY, TERM, 0, vitals());
    assertThat(diagnose().condition()).isEqualTo(Condition.NO_LEADER);
  }

  @Test
  void aLeaderThatHasSteppedDownIsNoneWhateverItsFollowersSay() {
    answer(ADA, TERM, 0, vitals());
    assertThat(diagnose().condition()).isEqualTo(Condition.NO_LEADER);
  }

  @Test
  void aStalledMemberIsNamedWithTheRemedyAndCountsAsFailed() {
    answer(CY, TERM, ADA, vitals().setStalledMillis(7200));
    assertThat(diagnose().condition()).isEqualTo(Condition.DEGRADED);
    assertThat(diagnose().spare()).isZero();
    assertThat(Verdict.of(diagnose()).troubles())
        .singleElement()
        .asString()
        .contains(
            Configurations.hex(CY) + " has applied nothing for 7 s",
            "thread dump",
            "must not block");

    answer(ADA, TERM, ADA, vitals().setStalledMillis(7200));
    assertThat(diagnose().condition()).isEqualTo(Condition.STALLED);
  }

  @Test
  void aLearnerThatHasNotStartedCostsNoMargin() {
    configuration.addMembers(Peer.newBuilder().setId(4));
    assertThat(diagnose().stateOf(4L)).isEqualTo(State.UNSTARTED);
    assertThat(diagnose().spare()).isOne();
  }

  @Test
  void theSmallestQuotaCounts() {
    answer(CY, TERM, ADA, vitals().setQuotaBytes(120));
    assertThat(diagnose().condition()).isEqualTo(Condition.NEAR_QUOTA);
  }

  private static Vitals.Builder vitals() {
    return Vitals.newBuilder().setApplied(COMMIT).setCountedBytes(100).setQuotaBytes(1000);
  }

  private void answer(long id, long term, long leader, Vitals.Builder vitals) {
    var reply = MembersReply.newBuilder().setLeader(leader).setCommit(COMMIT).setVitals(vitals);
    answers.put(id, new PollResult.Answer(term, reply.build()));
  }

  private Diagnosis diagnose() {
    var own =
        new MemberStatus(
            asker,
            TERM,
            ADA,
            COMMIT,
            COMMIT,
            configuration.build(),
            Position.getDefaultInstance(),
            Contact.NONE);
    var roll = new PollResult(own, answers, List.of());
    return new Diagnosis(PollEvidence.of(roll, List.of(), COMMIT - 10));
  }
}
