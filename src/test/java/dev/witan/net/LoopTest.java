package dev.witan.net;

import static dev.witan.support.Waits.eventually;
import static dev.witan.support.Waits.get;
import static org.assertj.core.api.Assertions.assertThat;

import dev.witan.support.LogLines;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.platform.commons.util.ExceptionUtils;

class LoopTest {
  @RegisterExtension final LogLines log = new LogLines();

  private final AtomicInteger rounds = new AtomicInteger();
  private final List<String> events = new CopyOnWriteArrayList<>();
  private final Loop loop =
      Loop.start(
          "test",
          round -> {
            rounds.incrementAndGet();
            round.run();
          });

  @AfterEach
  void close() {
    loop.close();
  }

  @Test
  void noTaskIsMissedJustAsTheLoopFallsAsleep() {
    for (int i = 0; i < 5_000; i++) get(CompletableFuture.runAsync(() -> {}, loop));
  }

  @Test
  void timersRunInTheOrderOfTheirTimesUnlessCancelled() {
    loop.execute(
        () -> {
          loop.schedule(Duration.ofDays(1), () -> events.add("too late"));
          loop.schedule(Duration.ZERO, () -> events.add("first"));
          loop.schedule(Duration.ZERO, () -> events.add("cancelled")).cancel();
          loop.schedule(Duration.ofMillis(5), () -> events.add("second"));
        });

    eventually("both").untilAsserted(() -> assertThat(events).containsExactly("first", "second"));
  }

  @Test
  void tasksWithoutEndHoldUpNoTimer() {
    var due = new CompletableFuture<Boolean>();
    loop.execute(
        new Runnable() {
          @Override
          public void run() {
            if (!due.isDone()) loop.execute(this);
          }
        });

    loop.schedule(Duration.ofMillis(5), () -> due.complete(true));

    get(due);
  }

  @Test
  void theLoopOutlivesWhateverATaskThrows() {
    loop.execute(() -> ExceptionUtils.throwAsUncheckedException(new TimeoutException()));
    loop.execute(() -> ExceptionUtils.throwAsUncheckedException(new StackOverflowError()));

    get(CompletableFuture.runAsync(() -> {}, loop));
    assertThat(log.warnings()).hasSize(2).allMatch(line -> line.contains("internal fault"));
  }

  @Test
  void anInterruptDoesNotMakeTheLoopSpin() {
    var spun = new CompletableFuture<Integer>();
    loop.execute(
        () -> {
          Thread.currentThread().interrupt();
          loop.schedule(Duration.ofMillis(100), () -> spun.complete(rounds.get()));
        });

    assertThat(get(spun)).isLessThan(10);
  }

  @Test
  void afterTheEndTasksStillRunOneAfterAnother() {
    loop.close();

    loop.execute(
        () -> {
          loop.execute(() -> events.add("second"));
          events.add("first");
        });

    assertThat(events).containsExactly("first", "second");
  }
}
