package dev.witan.net;

import io.netty.channel.EventLoop;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Executor;
import java.util.concurrent.Future;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Runs tasks on one of Netty's event loops. Actors run here, so a message passes between a socket
 * and an actor without waking another thread. Nothing that runs here may block.
 *
 * <p>Netty 4.2 lets tasks keep its sockets waiting for a second, which is an election timeout. So
 * tasks are given to it in short rounds.
 */
public final class Loop implements Executor {
  /** A task that is due later. */
  public interface Timer {
    /** Any thread may call this. */
    void cancel();
  }

  private static final Logger log = LoggerFactory.getLogger(Loop.class);
  private static final long ROUND_NANOS = 2_000_000;

  final EventLoop events;

  private final Queue<Runnable> tasks = new ConcurrentLinkedQueue<>();
  private final Queue<Runnable> flushes = new ArrayDeque<>();
  private final AtomicBoolean roundDue = new AtomicBoolean();
  private final AtomicBoolean runningLeftovers = new AtomicBoolean();
  private final Runnable round = this::round;
  private long busyNanos;
  private volatile boolean ended;

  Loop(EventLoop events) {
    this.events = events;
  }

  /** After the loop's end the caller runs the task, so that nobody waits for it in vain. */
  @Override
  public void execute(Runnable task) {
    tasks.add(task);
    if (ended) runLeftovers();
    else startRound();
  }

  /** Runs the task at once if this is the loop's thread, and queues it if not. */
  public void enter(Runnable task) {
    if (events.inEventLoop()) task.run();
    else execute(task);
  }

  /** Any thread may call this. A timer that the loop does not live to see is dropped. */
  public Timer schedule(Duration delay, Runnable task) {
    try {
      Future<?> due = events.schedule(() -> attempt(task), delay.toNanos(), TimeUnit.NANOSECONDS);
      return () -> {
        // Cancelling gives the loop a task.
        if (!events.isShuttingDown()) due.cancel(false);
      };
    } catch (RejectedExecutionException stopped) {
      return () -> {};
    }
  }

  /**
   * Runs the flush at the end of the round, so that all that the round sends shares one write. Only
   * the loop's thread may call this.
   */
  public void flushLater(Runnable flush) {
    flushes.add(flush);
    startRound();
  }

  public boolean isClosing() {
    return events.isShuttingDown();
  }

  /** To be called once Netty's thread has ended. */
  void end() {
    ended = true;
    runLeftovers();
  }

  private void startRound() {
    if (roundDue.get() || roundDue.getAndSet(true)) return;
    try {
      events.execute(round);
    } catch (RejectedExecutionException stopped) {
      // The tasks are run as leftovers.
    }
  }

  private void round() {
    long began = System.nanoTime() - busyNanos;
    for (Runnable task; (task = tasks.poll()) != null; ) {
      attempt(task);
      if (System.nanoTime() - began > ROUND_NANOS) break;
    }
    // A connection that has more to write queues itself again, for the next round.
    for (int left = flushes.size(); left > 0; left--) attempt(flushes.remove());
    // An interrupt that a task left behind would close the next channel that is used.
    Thread.interrupted();

    busyNanos = System.nanoTime() - began;
    if (busyNanos > ROUND_NANOS) {
      busyNanos = 0;
      // Netty looks at its sockets before it runs a timer.
      schedule(Duration.ZERO, round);
      return;
    }
    roundDue.set(false);
    if (!tasks.isEmpty() || !flushes.isEmpty()) startRound();
  }

  /** Still one at a time and never one within another, which tasks count on. */
  private void runLeftovers() {
    while (!tasks.isEmpty() && runningLeftovers.compareAndSet(false, true)) {
      for (Runnable task; (task = tasks.poll()) != null; ) attempt(task);
      runningLeftovers.set(false);
    }
  }

  private static void attempt(Runnable task) {
    try {
      task.run();
    } catch (Throwable bug) {
      // Every other connection and actor depends on this thread, and Scala throws any kind.
      log.error("A task failed on an internal fault", bug);
    }
  }
}
