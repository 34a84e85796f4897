package dev.witan.bootstrap.rules;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.base.Splitter;
import dev.witan.wire.log.Peer;
import dev.witan.wire.log.Profile;
import dev.witan.wire.peer.Report;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * A cluster is written one letter an ordinal: Leader, voter, dead voter, voter not yet heard,
 * learner.
 */
class MembershipReconcilerTest {
  @ParameterizedTest
  @CsvSource({
    "L v v v v, 3, remove w-4",
    "L v v d v, 3, remove w-3",
    "L v v u v, 3, remove w-3",
    "u v v v L, 3, hand to w-1",
    "v v v d L, 3, remove w-3",
    "v v v v L, 3, hand to w-0",
    "d v v v L, 3, hand to w-1",
    "l v L, 1, remove w-1",
    "d v L, 1, nothing",
    "L d v, 3, nothing",
    "L v v, 5, nothing",
    "L d v, 0, nothing",
    "L v v v v v v v v v v, 9, remove w-10"
  })
  void scalingDownTakesTheDeadFirstAndLeavesTheLeadWithOneThatStays(
      String cluster, int replicas, String step) {
    assertThat(words(new MembershipReconciler(leaderOf(cluster), scaledTo(replicas)).shrink()))
        .isEqualTo(step);
  }

  @Test
  void nobodyIsRemovedUnlessTheStatefulSetSaysSo() {
    Report leader = leaderOf("v L d");
    assertThat(new MembershipReconciler(leader, Optional.empty()).shrink()).isEmpty();
    assertThat(new MembershipReconciler(leader, Optional.of(new Replicas("other", 0, 1))).shrink())
        .isEmpty();
    assertThat(
            words(new MembershipReconciler(leader, Optional.of(new Replicas("w", 1, 2))).shrink()))
        .isEqualTo("remove w-0");
  }

  @ParameterizedTest
  @CsvSource({
    "L v v, w-3, 3, 4, admit w-3",
    "L v v, w-3, 3, 3, refuse",
    "L v d, w-2, 2, 3, remove w-2",
    "L v d, w-2, 9, 3, remove w-2",
    "L v v, w-2, 9, 3, refuse",
    "L v u, w-2, 2, 3, refuse",
    "L v v, w-0, 9, 3, refuse",
    "L v d, w-3, 2, 4, refuse"
  })
  void aBlankProcessReplacesOnlyItsOwnSilentSelf(
      String cluster, String name, int host, int replicas, String step) {
    Report asker =
        Report.newBuilder().setName(name).addPeerUrls(url(host)).setIncarnation(99).build();
    assertThat(
            words(new MembershipReconciler(leaderOf(cluster), scaledTo(replicas)).receive(asker)))
        .isEqualTo(step);
  }

  @Test
  void aNewcomerThatIsSlowToStartKeepsItsPlace() {
    Report asker =
        Report.newBuilder().setName("w-2").addPeerUrls(url(2)).setIncarnation(102).build();
    assertThat(new MembershipReconciler(leaderOf("L v d"), scaledTo(3)).receive(asker)).isEmpty();
  }

  private static Optional<Replicas> scaledTo(int count) {
    return Optional.of(new Replicas("w", 0, count));
  }

  private static Report leaderOf(String cluster) {
    var report = Report.newBuilder();
    int ordinal = 0;
    for (String kind : Splitter.on(' ').split(cluster)) {
      long id = ordinal + 1L;
      report
          .getConfigurationBuilder()
          .addMembers(
              Peer.newBuilder()
                  .setId(id)
                  .setIncarnation(100 + ordinal)
                  .addPeerUrls(url(ordinal))
                  .setVoter(!kind.equals("l"))
                  .setProfile(Profile.newBuilder().setName("w-" + ordinal++)));
      if (kind.equals("L")) report.setMemberId(id).setLeader(id);
      if (kind.equals("d")) report.addSilent(id);
      if (kind.equals("d") || kind.equals("u")) report.addUnheard(id);
    }
    return report.build();
  }

  private static String url(int host) {
    return "http://host" + host + ":2380";
  }

  private static String words(Optional<MembershipReconciler.Task> next) {
    MembershipReconciler.Task task = next.orElse(null);
    if (task instanceof MembershipReconciler.Remove remove)
      return "remove " + remove.member().getProfile().getName();
    if (task instanceof MembershipReconciler.HandOver to)
      return "hand to " + to.successor().getProfile().getName();
    if (task instanceof MembershipReconciler.Admit admit)
      return "admit " + admit.newcomer().getName();
    return task == null ? "nothing" : "refuse";
  }
}
