package dev.witan.member.replica;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.collect.Multiset;
import com.google.common.collect.TreeMultiset;
import dev.witan.bank.BankAudit;
import dev.witan.bank.FaultyBank;
import dev.witan.bank.TestBank;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntFunction;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/**
 * Runs seeded {@link Storm}s. {@code -Dsimulation.seeds=N} runs more, and {@code
 * -Dsimulation.seed=N} replays one with a trace.
 */
@Tag("slow")
class SimulationTest {
  @Test
  void theGuaranteesHoldUnderEveryStorm() {
    Long replay = Long.getLong("simulation.seed");
    if (replay != null) {
      new Storm(replay, System.out::println).run();
      return;
    }
    long restores = 0;
    long logReads = 0;
    long commits = 0;
    long removals = 0;
    long expiries = 0;
    long leavesFailedOver = 0;
    var entities = TreeMultiset.<String>create();
    long seeds = Long.getLong("simulation.seeds", 1000);
    for (long seed = 0; seed < seeds; seed++) {
      var storm = new Storm(seed, line -> {});
      try {
        storm.run();
      } catch (AssertionError | RuntimeException e) {
        throw new AssertionError(
            "%s. Replay with: mvn test -Dtest=SimulationTest -Dsimulation.seed=%d"
                .formatted(e.getMessage(), seed),
            e);
      }
      restores += storm.cluster.restores;
      logReads += storm.cluster.logReads;
      expiries += storm.cluster.checker.leases.expiries;
      removals += storm.cluster.checker.configuration().getRemovedCount();
      leavesFailedOver += storm.churn.leavesFailedOver;
      commits += storm.cluster.checker.log().size();
      if (storm.bank != null) countEntities(storm, entities);
    }
    // Storms so fierce that nothing happens would prove nothing.
    assertThat(commits / seeds).isGreaterThan(50);
    assertThat(removals).isGreaterThan(seeds / 4);
    assertThat(leavesFailedOver).isGreaterThan(seeds / 20);
    assertThat(restores).isGreaterThan(seeds / 4);
    assertThat(logReads).isGreaterThan(seeds / 4);
    assertThat(expiries).isGreaterThan(seeds / 2);
    assertThat(entities.entrySet())
        .hasSize(BankAudit.Seen.values().length + 11)
        .allMatch(count -> count.getCount() > entities.count("storms") / 5);
  }

  private static void countEntities(Storm storm, Multiset<String> counts) {
    SimulatedCluster cluster = storm.cluster;
    BankStorm bank = storm.bank;
    counts.add("storms");
    cluster.checker.entities.audit.seen().forEach(seen -> counts.add(seen.name()));
    counts.add("retried requests", bank.clients.retries);
    counts.add("resolved failures", bank.clients.failuresResolved);
    counts.add("waits for space", cluster.checker.entities.waitsForSpace);
    counts.add("snapshots saved", cluster.snapshotsSaved);
    counts.add("snapshots overtaken by a flush", cluster.snapshotsOvertaken);
    counts.add("snapshots installed", cluster.restores);
    counts.add("upgrades", bank.rollout.isInEffect() ? 1 : 0);
    counts.add("upgrades amid faults", bank.upgradedAmidFaults ? 1 : 0);
    counts.add("restarts without the old code", bank.rollout.restartsWithoutOldCode);
    counts.add("joins without the old code", bank.rollout.joinsWithoutOldCode);
  }

  @Test
  void aSeedReplaysExactly() {
    assertThat(story(9)).hasSizeGreaterThan(50).isEqualTo(story(9)).isNotEqualTo(story(10));
  }

  @Test
  void theCheckerCatchesADiskThatConfirmsBeforeItSyncs() {
    var cluster = SimulatedCluster.of("ada", "bo", "cy");
    cluster.disksLie = true;

    assertThatThrownBy(() -> cluster.await(cluster.put(cluster.leader())))
        .hasMessageContaining("before they were durable");
  }

  @Test
  void theCheckerCatchesALeaveThatIsRetriedWithoutItsMember() {
    assertThatThrownBy(
            () -> {
              for (long seed = 0; seed < 200; seed++) {
                var storm = new Storm(seed, line -> {});
                storm.churn.forgetsWhoLeaves = true;
                storm.run();
              }
            })
        .hasMessageContaining("a retry changed its target");
  }

  @Test
  void aSeedWithEntitiesReplaysExactly() {
    assertThat(story(2)).isEqualTo(story(2));
  }

  @Test
  void theCheckerCatchesATimerThatFiresTwice() {
    assertThatThrownBy(() -> runWith(FaultyBank.DoubleFiring::new))
        .hasMessageStartingWith("Doubled timer");
  }

  @Test
  void theCheckerCatchesALostMessage() {
    assertThatThrownBy(() -> runWith(FaultyBank.LostMessage::new))
        .hasMessageStartingWith("Lost message")
        .hasMessageContaining("Wrong total");
  }

  /** Several, since a storm may be too fierce for the bank to open. */
  private static void runWith(IntFunction<TestBank> versions) {
    for (long seed = 0; seed < 10; seed++) {
      var storm = new Storm(seed, line -> {});
      storm.bank = new BankStorm(storm.cluster, versions);
      storm.run();
    }
  }

  private static List<Object> story(long seed) {
    var story = new ArrayList<Object>();
    var storm = new Storm(seed, story::add);
    storm.run();
    story.addAll(storm.cluster.checker.log());
    return story;
  }
}
