package dev.witan.interop;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import com.google.common.util.concurrent.MoreExecutors;
import dev.witan.support.Program;
import java.time.Duration;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.function.Consumer;

/** Repeats a step on a thread of its own. Like a controller, it outlives a step that fails. */
final class Loop implements AutoCloseable {
  private final ScheduledExecutorService thread = Executors.newSingleThreadScheduledExecutor();
  private String lastFault = "";

  Loop(Duration pause, Runnable step, Consumer<String> faults) {
    var unused =
        thread.scheduleWithFixedDelay(() -> run(step, faults), 0, pause.toMillis(), MILLISECONDS);
  }

  private void run(Runnable step, Consumer<String> faults) {
    try {
      step.run();
      lastFault = "";
    } catch (RuntimeException | AssertionError e) {
      if (!e.toString().equals(lastFault)) faults.accept(e.toString());
      lastFault = e.toString();
    }
  }

  @Override
  public void close() {
    MoreExecutors.shutdownAndAwaitTermination(thread, Program.PATIENCE);
  }
}
