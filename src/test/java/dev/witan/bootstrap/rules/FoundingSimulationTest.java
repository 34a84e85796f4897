package dev.witan.bootstrap.rules;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.EnumMultiset;
import dev.witan.bootstrap.rules.FoundingChecker.Situation;
import java.util.ArrayList;
import java.util.List;
import java.util.TreeMap;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/**
 * Runs seeded {@link FoundingStorm}s. {@code -Dfounding.seeds=N} runs more, and {@code
 * -Dfounding.seed=N} replays one with a trace.
 */
@Tag("slow")
class FoundingSimulationTest {
  private static final long SEEDS = Long.getLong("founding.seeds", 200);

  @Test
  void noSecondClusterIsFoundedAndEveryPodEndsUpInTheFirst() {
    Long replay = Long.getLong("founding.seed");
    if (replay != null) {
      new FoundingStorm(replay, System.out::println).run();
      return;
    }
    var reached = EnumMultiset.create(Situation.class);
    var failures = new TreeMap<Long, Throwable>();
    for (long seed = 1; seed <= SEEDS; seed++) {
      var storm = new FoundingStorm(seed, line -> {});
      try {
        storm.run();
      } catch (AssertionError | RuntimeException e) {
        failures.put(seed, e);
      }
      reached.addAll(storm.set.checker.reached);
    }
    if (!failures.isEmpty())
      throw new AssertionError(
          "Seeds %s fail. Replay with: mvn test -Dtest=FoundingSimulationTest -Dfounding.seed=%d"
              .formatted(failures.keySet(), failures.firstKey()),
          failures.firstEntry().getValue());
    // Storms that never tempt a founder would prove nothing.
    assertThat(Situation.values())
        .allSatisfy(
            each ->
                assertThat(reached.count(each)).as("%s", each).isGreaterThan((int) SEEDS / 100));
  }

  @Test
  void aSeedReplaysExactly() {
    assertThat(story(7)).hasSizeGreaterThan(20).isEqualTo(story(7)).isNotEqualTo(story(12));
  }

  private static List<String> story(long seed) {
    var story = new ArrayList<String>();
    new FoundingStorm(seed, story::add).run();
    return story;
  }
}
