package dev.witan.member.replica;

import static dev.witan.member.replica.SimulatedCluster.ELECTION;
import static dev.witan.member.replica.SimulatedCluster.HEARTBEAT;
import static dev.witan.member.replica.SimulatedCluster.PATIENCE;
import static dev.witan.member.replica.SimulatedCluster.REQUEST_TIMEOUT;
import static org.assertj.core.api.Assertions.assertThat;

import dev.witan.store.auth.Access;
import dev.witan.wire.Result;
import dev.witan.wire.etcd.LeaseKeepAliveResponse;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

/** What a cluster does while appliers make no progress. Time is simulated. */
class StallScenariosTest {
  private static final long LEASE = 7;
  private static final long FOR_GOOD = 100L * PATIENCE;

  private final SimulatedCluster cluster = SimulatedCluster.of("ada", "bo", "cy");
  private final SimulatedMember leader = cluster.leader();
  private final List<SimulatedMember> followers = cluster.followers();
  private final long term = leader.status().term();

  @Test
  void callsAtAStalledMemberEndByTheirDeadlineAsUnknown() {
    cluster.await(cluster.grant(leader, LEASE, 60)).orThrow();
    cluster.converge();
    cluster.members().forEach(member -> member.process.stallApplier(FOR_GOOD));
    var write = cluster.put(leader);
    cluster.time.run(HEARTBEAT);
    List<CompletableFuture<?>> calls =
        List.of(
            write,
            cluster.put(followers.get(0)),
            cluster.read(leader),
            cluster.renew(leader, LEASE),
            cluster.timeLeft(leader, LEASE));

    cluster.time.run(REQUEST_TIMEOUT + HEARTBEAT);

    for (CompletableFuture<?> call : calls)
      assertThat(call.getNow(null)).isEqualTo(Result.failed(MemberErrors.TIMED_OUT));
  }

  @Test
  void aRenewalKeepsItsOwnDeadlineWhenItSharesAnEntry() {
    leader.process.stallApplier(FOR_GOOD);
    var hasty =
        new Call<LeaseKeepAliveResponse>(cluster.time.now() + ELECTION, new CompletableFuture<>());
    leader.tell(replica -> leader.process.duties.leases().renew(LEASE, Access.MEMBER, hasty));
    var patient = cluster.renew(leader, LEASE);

    cluster.time.run(ELECTION + HEARTBEAT);

    assertThat(hasty.answer()).isCompletedWithValue(Result.failed(MemberErrors.TIMED_OUT));
    assertThat(patient).isNotDone();
  }

  @Test
  void aStalledLeaderHandsOverToTheMemberThatIsAheadWhereLeasesExpire() {
    cluster.await(cluster.grant(leader, LEASE, 1)).orThrow();
    SimulatedMember sound = followers.get(1);
    leader.process.stallApplier(FOR_GOOD);
    followers.get(0).process.stallApplier(FOR_GOOD);
    cluster.await(cluster.put(sound, LEASE)).orThrow();

    cluster.runUntil("the hand-over", sound::leads);

    cluster.await(cluster.grant(sound, LEASE + 1, 1)).orThrow();
    cluster.runUntil("the expiries", cluster.checker.leases::areAllGone);
    assertThat(sound.status().term()).isEqualTo(term + 1);
    assertThat(leader.warnings).singleElement().asString().contains("stalled", sound.name);
  }

  @Test
  void aCommandThatBlocksEverywhereMovesNoLeadHoweverEntriesWereBatched() {
    leader.process.stallApplier(3000);
    cluster.await(cluster.put(followers.get(0))).orThrow();
    cluster.time.run(HEARTBEAT);
    // They have applied one entry more than the leader, and are stuck like it.
    followers.forEach(member -> member.process.stallApplier(3000 - ELECTION / 2));
    var unused = cluster.put(leader);

    cluster.time.run(6000);

    cluster.converge();
    assertThat(cluster.leader().status().term()).isEqualTo(term);
  }

  @Test
  void aFollowerThatIsAheadButStalledItselfIsNotGivenTheLead() {
    leader.process.stallApplier(FOR_GOOD);
    cluster.network.dropped = envelope -> envelope.hasHandOver();
    cluster.await(cluster.put(followers.get(0))).orThrow();
    cluster.time.run(1000 + ELECTION / 2);
    followers.forEach(member -> member.process.stallApplier(FOR_GOOD));
    var unused = cluster.put(leader);
    cluster.time.run(3000);
    cluster.network.heal();

    cluster.time.run(PATIENCE);

    assertThat(cluster.leader().status().term()).isEqualTo(term);
  }

  @Test
  void aFollowerOfTheLastReleaseSaysNothingOfItsApplierAndIsNotGivenTheLead() {
    cluster.followers().forEach(member -> member.process.omitsApplied = true);
    leader.process.stallApplier(FOR_GOOD);
    cluster.await(cluster.put(followers.get(0))).orThrow();

    cluster.time.run(PATIENCE);

    assertThat(cluster.leader().status().term()).isEqualTo(term);
  }

  @Test
  void onlyALongWaitOfCommittedEntriesIsAStall() {
    SimulatedMember member = followers.get(0);
    var replica = member.process.replica;
    member.process.stallApplier(8000);
    cluster.time.run(3000);
    assertThat(replica.stalledMillis()).as("with nothing to apply").isZero();

    cluster.await(cluster.put(leader)).orThrow();
    cluster.time.run(ELECTION);
    member.process.freeze(2000);
    cluster.time.run(2000 + ELECTION);
    assertThat(replica.stalledMillis()).as("after a pause of the whole process").isZero();

    cluster.time.run(1600);
    assertThat(replica.stalledMillis()).isBetween(2000L - 2 * HEARTBEAT, 2000L + 2 * HEARTBEAT);

    cluster.converge();
    assertThat(replica.stalledMillis()).isZero();
  }

  @Test
  void aStalledMemberTakesNoSnapshotUntilItAppliesAgain() {
    var trimmed = SimulatedCluster.blank("ada", "bo", "cy");
    trimmed.tailEntries = 0;
    trimmed.readsJournal = false;
    trimmed.startAll();
    SimulatedMember sender = trimmed.leader();
    SimulatedMember stalled = trimmed.followers().get(0);
    stalled.process.stallApplier(10_000);
    trimmed.await(trimmed.put(sender)).orThrow();
    trimmed.time.run(2000);
    trimmed.network.cut(sender, stalled);
    trimmed.await(trimmed.put(sender)).orThrow();
    trimmed.time.run(2L * ELECTION);
    trimmed.network.heal();

    trimmed.time.run(4000);

    assertThat(trimmed.restores).isZero();
    trimmed.converge();
    assertThat(trimmed.restores).isOne();
  }

  @Test
  void theGuaranteesHoldWhenLeadersStallInAStorm() {
    long handOvers = 0;
    for (long seed = 0; seed < 60; seed++) {
      var storm = new Storm(seed, line -> {});
      SimulatedCluster stormy = storm.cluster;
      for (long at : List.of(3L * ELECTION, 16L * ELECTION))
        stormy.time.after(
            at, () -> stormy.latestLeader().ifPresent(one -> one.process.stallApplier(2500)));
      storm.run();
      handOvers +=
          stormy.members().stream()
              .flatMap(member -> member.warnings.stream())
              .filter(warning -> warning.contains("stalled"))
              .count();
    }
    assertThat(handOvers).isPositive();
  }
}
