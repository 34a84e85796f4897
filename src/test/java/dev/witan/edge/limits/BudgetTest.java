package dev.witan.edge.limits;

import static dev.witan.support.Waits.get;
import static org.assertj.core.api.Assertions.assertThat;

import dev.witan.net.Loop;
import dev.witan.net.Loops;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** How clients share a part of the heap. */
class BudgetTest {
  private static final long LIMIT = 1_000_000;
  private static final long LARGE = 400_000;

  private final Loops loops = new Loops("test", 1);
  private final Loop loop = loops.next();
  private final Budget budget = new Budget(LIMIT, 10);
  private final List<String> events = new CopyOnWriteArrayList<>();

  @AfterEach
  void close() {
    loops.close();
  }

  @Test
  void howeverManyAreGreedyRoomIsLeftForTheNext() {
    for (int greedy = 0; greedy < 5; greedy++) {
      Budget.Account account = budget.open(loop);
      assertThat(account.tryTake(100, LIMIT)).isTrue();
      while (account.tryTake(100, LIMIT)) assertThat(budget.used()).isLessThan(LIMIT);
      if (greedy == 0) assertThat(budget.usedRatio()).isBetween(0.79, 0.81);
    }
  }

  @Test
  void clientsTakeTurnsAndTheHeaviestIsRefusedFirst() {
    Budget.Account holder = budget.open(loop);
    holder.take(LIMIT);
    Budget.Account flood = budget.open(loop);
    Budget.Account single = budget.open(loop);
    for (int i = 1; i <= 3; i++) claim(flood, "flood " + i, 3);
    claim(single, "single", 3);
    assertThat(settled()).containsExactly("flood 3 refused");

    holder.giveBack(LIMIT);
    assertThat(settled()).endsWith("flood 1", "single");
    flood.giveBack(LARGE);
    assertThat(settled()).endsWith("flood 2");
    assertThat(budget.used()).isEqualTo(2 * LARGE);
  }

  @Test
  void aClaimEndsAtItsDeadlineOrWhenWithdrawnAndThenTakesNothing() {
    Budget.Account holder = budget.open(loop);
    holder.take(LIMIT);
    Budget.Account account = budget.open(loop);

    assertThat(get(account.claim(LARGE, LIMIT, 1, Duration.ofMillis(1)).granted())).isFalse();
    claim(account, "withdrawn", 1).withdraw();
    holder.giveBack(LIMIT);

    assertThat(settled()).containsExactly("withdrawn refused");
    assertThat(budget.used()).isZero();
  }

  @Test
  void idleClientsDoNotShrinkTheShareOfABusyOne() {
    IntStream.range(0, 10_000).forEach(idle -> budget.open(loop));
    Budget.Account flood = budget.open(loop);
    Budget.Account modest = budget.open(loop);
    modest.take(LIMIT / 10);
    flood.take(LIMIT);

    assertThat(flood.isOverShare()).isTrue();
    assertThat(modest.isOverShare()).isFalse();
  }

  private Budget.Claim claim(Budget.Account account, String name, long weight) {
    Budget.Claim claim = account.claim(LARGE, LIMIT, weight, Duration.ofDays(1));
    var unused =
        claim.granted().thenAccept(granted -> events.add(granted ? name : name + " refused"));
    return claim;
  }

  private List<String> settled() {
    get(CompletableFuture.runAsync(() -> {}, loop));
    return events;
  }
}
