package dev.witan.testkit;

import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.Executor;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.Semaphore;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;

/** Runs all the actors of one member, so that they can be frozen as a process can. */
final class Processor implements AutoCloseable {
  private static final int THREADS_PER_SYSTEM = 2;
  private static final int ALL = Integer.MAX_VALUE;

  private final String member;
  private final Map<String, ExecutorService> pools = new HashMap<>();

  /** Each task holds one while it runs. Fair, so that busy actors cannot put off a pause. */
  private final Semaphore turns = new Semaphore(ALL, true);

  private volatile boolean paused;

  Processor(String member) {
    this.member = member;
  }

  synchronized Executor threadsFor(String system) {
    ExecutorService pool = pools.computeIfAbsent(system, unused -> newPool());
    return task -> pool.execute(() -> runInTurn(task));
  }

  /** Returns once no actor is running. */
  synchronized void pause() {
    if (!paused) turns.acquireUninterruptibly(ALL);
    paused = true;
  }

  synchronized void resume() {
    if (paused) turns.release(ALL);
    paused = false;
  }

  boolean isPaused() {
    return paused;
  }

  @Override
  public synchronized void close() {
    resume();
    pools.values().forEach(Threads::end);
  }

  private ExecutorService newPool() {
    return new ThreadPoolExecutor(
        THREADS_PER_SYSTEM,
        THREADS_PER_SYSTEM,
        0,
        TimeUnit.SECONDS,
        new LinkedBlockingQueue<>(),
        Threads.named(member),
        new ThreadPoolExecutor.DiscardPolicy());
  }

  private void runInTurn(Runnable task) {
    turns.acquireUninterruptibly();
    try {
      task.run();
    } finally {
      turns.release();
    }
  }
}
