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
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.platform.commons.util.ExceptionUtils;

class LoopTest {
  @RegisterExtension final LogLines log = new LogLines();

  private final List<String> events = new CopyOnWriteArrayList<>();
  private final Loops loops = new Loops("test", 1);
  private final Loop loop = loops.next();

  @AfterEach
  void close() {
    loops.close();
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
  void anInterruptDoesNotOutliveItsRound() {
    var interrupted = new CompletableFuture<Boolean>();
    loop.execute(
        () -> {
          Thread.currentThread().interrupt();
          loop.schedule(Duration.ZERO, () -> interrupted.complete(Thread.interrupted()));
        });

    assertThat(get(interrupted)).isFalse();
  }

  @Test
  void afterTheEndTasksStillRunOneAfterAnother() {
    loops.close();

    loop.execute(
        () -> {
          loop.execute(() -> events.add("second"));
          events.add("first");
        });

    assertThat(events).containsExactly("first", "second");
  }
}
