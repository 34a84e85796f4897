package dev.witan.member;

import static dev.witan.support.Waits.eventually;
import static dev.witan.support.Waits.get;
import static dev.witan.testkit.Inside.core;
import static dev.witan.testkit.Inside.quick;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import dev.witan.api.MembershipChange;
import dev.witan.api.MembershipOutcome;
import dev.witan.api.MembershipRequest;
import dev.witan.api.RefusalReason;
import dev.witan.member.observe.ClusterEvent;
import dev.witan.member.observe.PollResult;
import dev.witan.member.observe.RecentEvents;
import dev.witan.testkit.TestMember;
import dev.witan.wire.log.Configuration;
import dev.witan.wire.peer.EndedCall;
import dev.witan.wire.peer.Vitals;
import java.util.List;
import org.junit.jupiter.api.Test;

class MemberPollTest {
  private static PollResult rollAt(TestMember member) {
    return get(core(member).pollMembers());
  }

  private static PollResult awaitAnswers(TestMember asker, int count) {
    return eventually(count + " answers")
        .until(() -> rollAt(asker), roll -> roll.answers().size() == count);
  }

  @Test
  void aMemberHearsFromAllThatRunWithOrWithoutALeader() {
    try (var cluster = quick(3).realNetwork().setting("quota-backend-bytes", 200_000).start()) {
      TestMember first = cluster.leader();
      TestMember asker = cluster.followers().get(0);
      TestMember other = cluster.followers().get(1);
      get(Keys.put(core(other), "key")).orThrow();
      long written = core(other).progress().index();
      var promotion = MembershipRequest.of(new MembershipChange.Promote(asker.id()));
      get(core(other).changeMembership(promotion, true));

      Vitals vitals = awaitAnswers(asker, 3).answers().get(other.id()).reply().getVitals();
      assertThat(vitals.getApplied()).isGreaterThanOrEqualTo(written);
      assertThat(vitals.getCountedBytes()).isPositive();
      assertThat(vitals.getQuotaBytes()).isEqualTo(200_000);
      assertThat(vitals.getCallsList())
          .extracting(EndedCall::getChange, EndedCall::getTargetName, EndedCall::getReason)
          .containsExactly(tuple("promote", asker.name(), "not_a_learner"));

      first.crash();
      TestMember second = cluster.awaitLeaderOtherThan(first);
      assertThat(awaitAnswers(asker, 2).answers()).containsOnlyKeys(asker.id(), other.id());
      eventually("the election is noted")
          .untilAsserted(
              () ->
                  assertThat(rollAt(asker).events())
                      .extracting(ClusterEvent::text)
                      .anyMatch(text -> text.startsWith(first.name() + " leads in term"))
                      .anyMatch(text -> text.startsWith(second.name() + " leads in term")));

      other.crash();
      cluster.awaitNoLeader();
      PollResult alone = awaitAnswers(asker, 1);
      assertThat(alone.answers().get(asker.id()).reply().getLeader()).isZero();
    }
  }

  @Test
  void theAnnalsAreBoundedAndRetriesTakeOnePlace() {
    var annals = new RecentEvents();
    var none = Configuration.getDefaultInstance();
    for (int i = 1; i <= 100; i++) {
      annals.note(ClusterEvent.Kind.LEADER, "event " + i);
      annals.note(
          new MembershipChange.Remove(i), new MembershipOutcome.Ok("r", i, List.of()), none);
    }
    var refusal =
        new MembershipOutcome.ClusterChangeNotPermitted(
            "r".repeat(100_000), 7, RefusalReason.INVALID_REQUEST, "m".repeat(100_000));
    for (int i = 0; i < 100; i++) annals.note(new MembershipChange.Promote(7), refusal, none);

    assertThat(annals.events()).hasSize(RecentEvents.MAX_EVENTS);
    assertThat(annals.events().get(RecentEvents.MAX_EVENTS - 1).text()).isEqualTo("event 100");
    assertThat(annals.calls()).hasSize(RecentEvents.MAX_CALLS);
    assertThat(annals.calls().get(RecentEvents.MAX_CALLS - 2).getTarget()).isEqualTo(100);
    EndedCall last = annals.calls().get(RecentEvents.MAX_CALLS - 1);
    assertThat(last.getTimes()).isEqualTo(100);
    assertThat(last.getSerializedSize()).isLessThan(1000);
  }
}
