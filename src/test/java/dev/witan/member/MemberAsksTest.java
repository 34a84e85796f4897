package dev.witan.member;

import static org.assertj.core.api.Assertions.assertThat;

import dev.witan.api.MembershipChange;
import dev.witan.api.MembershipOutcome;
import dev.witan.api.MembershipRequest;
import dev.witan.member.replica.MembershipCall;
import dev.witan.member.upkeep.Quota;
import dev.witan.memory.HeapShares;
import dev.witan.store.auth.Access;
import dev.witan.support.Waits;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletionStage;
import org.apache.pekko.actor.testkit.typed.javadsl.ActorTestKit;
import org.apache.pekko.actor.testkit.typed.javadsl.TestProbe;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.Test;

class MemberAsksTest {
  private static final ActorTestKit kit = ActorTestKit.create();
  private static final MembershipRequest REMOVAL =
      MembershipRequest.of(new MembershipChange.Remove(7)).withRequestId("r");

  private final TestProbe<MemberProtocol.Command> actor = kit.createTestProbe();
  private final MemberState state =
      new MemberState(Runnable::run, new Quota(1 << 30, 1 << 30, false), HeapShares.ofThisJvm());
  private final MemberAsks asks = new MemberAsks(actor.ref(), kit.scheduler(), state);

  @AfterAll
  static void stop() {
    kit.shutdownTestKit();
  }

  @Test
  void aReplyJustBeforeTheActorsEndIsTheOutcome() {
    var outcome = ask();
    var gone = new MembershipOutcome.LeaderGone("r", 7);

    actor.expectMessageClass(MemberProtocol.ChangeMembership.class).replyTo().tell(gone);
    state.end(new Ending(false, ""));

    assertThat(Waits.get(outcome)).isEqualTo(gone);
  }

  @Test
  void aCallThatTheActorNeverTookChangedNothing() {
    var before = ask();
    state.end(new Ending(false, ""));
    var after = ask();

    assertThat(List.of(Waits.get(before), Waits.get(after)))
        .containsOnly(new MembershipOutcome.NotLeader("r", 7, Optional.empty()));
  }

  @Test
  void aCallToAnActorThatIsSilentMayStillCommit() {
    var outcome =
        asks.changeMembership(
            MembershipCall.of(REMOVAL.withTimeout(Duration.ZERO), Access.MEMBER, false, 0));

    assertThat(Waits.get(outcome)).isEqualTo(new MembershipOutcome.LeaderGone("r", 7));
  }

  private CompletionStage<MembershipOutcome> ask() {
    return asks.changeMembership(MembershipCall.of(REMOVAL, Access.MEMBER, false, 0));
  }
}
