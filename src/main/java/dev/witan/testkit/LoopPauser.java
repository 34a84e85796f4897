package dev.witan.testkit;

import dev.witan.net.Loop;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** Holds up the event loops of one member, so that it can be frozen as a process can. */
final class LoopPauser {
  private final List<Loop> loops = new ArrayList<>();
  private volatile CompletableFuture<Void> resumed = CompletableFuture.allOf();

  synchronized void add(Loop loop) {
    loops.removeIf(Loop::isClosing);
    loops.add(loop);
    if (isPaused()) freeze(loop);
  }

  /** Returns once the member neither sends nor answers. */
  synchronized void pause() {
    if (isPaused()) return;
    resumed = new CompletableFuture<>();
    loops.forEach(this::freeze);
  }

  synchronized void resume() {
    resumed.complete(null);
  }

  boolean isPaused() {
    return !resumed.isDone();
  }

  private void freeze(Loop loop) {
    CompletableFuture<Void> until = resumed;
    var frozen = new CompletableFuture<Void>();
    loop.execute(
        () -> {
          frozen.complete(null);
          // After its end, a loop runs tasks on the caller's thread.
          if (!loop.isClosing()) until.join();
        });
    frozen.join();
  }
}
