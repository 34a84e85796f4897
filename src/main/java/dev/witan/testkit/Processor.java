package dev.witan.testkit;

import java.util.concurrent.Executor;
import java.util.concurrent.Semaphore;

/** Lets the threads of one member work, so that they can be frozen as a process can. */
final class Processor implements Executor {
  private static final int ALL = Integer.MAX_VALUE;

  /** Each thread holds one while it works. Fair, so that busy ones cannot put off a pause. */
  private final Semaphore turns = new Semaphore(ALL, true);

  private volatile boolean paused;

  /** Runs the work on the calling thread, once the member is not paused. */
  @Override
  public void execute(Runnable work) {
    turns.acquireUninterruptibly();
    try {
      work.run();
    } finally {
      turns.release();
    }
  }

  /** Returns once the member neither sends nor answers. */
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
}
