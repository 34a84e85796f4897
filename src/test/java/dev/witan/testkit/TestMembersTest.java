package dev.witan.testkit;

import static dev.witan.support.Asks.assertHolds;
import static dev.witan.support.Asks.put;
import static dev.witan.support.Waits.get;
import static dev.witan.testkit.Inside.quick;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.witan.Witan;
import dev.witan.api.MembershipChange;
import dev.witan.api.WitanException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class TestMembersTest {
  @Test
  void membersAreAddedPromotedAndRemoved() {
    try (var cluster = quick(1).start()) {
      put(cluster.client(), "first");
      TestMember voter = cluster.add();
      TestMember learner = cluster.addLearner();
      assertThat(cluster.awaitMatchingMembers())
          .extracting(known -> known.name() + " " + known.role())
          .containsExactlyInAnyOrder("m0 VOTER", "m1 VOTER", "m2 LEARNER");
      assertThatThrownBy(cluster::addLearner).hasMessageContaining("TOO_MANY_LEARNERS");
      cluster.promote(learner);
      cluster.remove(cluster.member(0));
      assertThat(cluster.member(0).isRunning()).isFalse();
      assertThat(cluster.members()).containsExactly(voter, learner);
      assertThat(cluster.awaitMatchingMembers())
          .extracting(known -> known.name() + " " + known.role())
          .containsExactlyInAnyOrder("m1 VOTER", "m2 VOTER");
      assertHolds(cluster.client(), "first");
    }
  }

  @Test
  void aStopHandsOverACrashDoesNotAndTerminationLosesTheData() {
    try (var cluster = quick(3).setting("election-timeout", "20s").start()) {
      TestMember first = cluster.leader();
      put(first.embedded(), "kept");
      first.stop();
      assertThat(Inside.status(first).leads()).isFalse();
      first.restartWith(settings -> settings.with("max-txn-ops", 7));

      TestMember second = cluster.leader();
      Witan embedded = second.embedded();
      second.pause();
      second.crash();
      assertThat(Inside.status(second).leads()).isTrue();
      get(embedded.stopped());
      second.restart();
      assertHolds(second.embedded(), "kept");

      first.restart();
      assertThat(first.settings().maxTxnOps()).isEqualTo(7);
      first.terminate();
      assertThat(first.settings().dataDir()).doesNotExist();
      assertThat(cluster.followers()).hasSize(1);
    }
  }

  @Test
  void aMemberThatCannotStartSaysWhy() {
    try (var cluster = quick(1).start()) {
      assertThatThrownBy(() -> cluster.member(0).restartWith(Map.of("name", "other")))
          .isInstanceOf(WitanException.class)
          .hasMessageContaining("belongs to member m0");
    }
  }

  @Test
  void aWaitThatFailsGivesEachMembersState() {
    // The start needs more patience, so this wait has a watchman of its own.
    try (var cluster = quick(3).start()) {
      var hasty = new ClusterObserver(cluster.members(), cluster.network(), Duration.ofMillis(20));
      cluster.member(0).stop();
      cluster.member(1).pause();
      cluster.isolate(cluster.member(2));
      assertThatThrownBy(() -> hasty.await("a leader", hasty::leader))
          .isInstanceOf(AssertionError.class)
          .hasMessageStartingWith("Waited 20 ms in vain for a leader.")
          .hasMessageFindingMatch("m0 .*: stopped, term \\d+, leader")
          .hasMessageFindingMatch("m1 .*: paused")
          .hasMessageFindingMatch("m2 .*: running.*m0 VOTER.*cut off from \\[m0, m1]");
    }
  }

  @Test
  void eachWaitFailsWhileItsConditionDoesNotHold() {
    try (var cluster = quick(3).setting("election-timeout", "20s").start()) {
      TestMember leader = cluster.leader();
      assertGivesUp("no leader", cluster::awaitNoLeader);
      assertGivesUp("a leader other than", () -> cluster.awaitLeaderOtherThan(leader));
      cluster.isolate(cluster.followers().get(0));
      leader.change(
          new MembershipChange.AddLearner(List.of("http://127.0.0.1:" + Inside.reservePort())));
      assertGivesUp("matching member lists", cluster::awaitMatchingMembers);
      cluster.isolate(leader);
      assertGivesUp("a leader", cluster::leader);
    }
  }

  @Test
  void theStartFailsOnceItsPatienceEnds() {
    var builder =
        quick(2)
            .setting("election-timeout", "50s")
            .setting("initial-election-tick-advance", false)
            .patience(Duration.ofMillis(20));
    assertThatThrownBy(builder::start).hasMessageContainingAll("20 ms in vain", "leader none");
  }

  /** An interrupted wait looks once. */
  private static void assertGivesUp(String what, Runnable wait) {
    Thread.currentThread().interrupt();
    try {
      assertThatThrownBy(wait::run).hasMessageContainingAll("in vain for " + what, "m2 (");
    } finally {
      Thread.interrupted();
    }
  }
}
