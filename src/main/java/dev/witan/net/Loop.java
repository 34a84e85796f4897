package dev.witan.net;

import com.google.common.util.concurrent.Uninterruptibles;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.channels.ClosedChannelException;
import java.nio.channels.SelectableChannel;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Comparator;
import java.util.List;
import java.util.NavigableSet;
import java.util.Queue;
import java.util.TreeSet;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One thread that serves sockets, timers and tasks. Actors run here as tasks, so a message passes
 * between a socket and an actor without waking another thread. Nothing that runs here may block.
 */
public final class Loop implements Executor, AutoCloseable {
  /** The most that one read or one write holds. */
  public static final int BUFFER_BYTES = 64 << 10;

  private static final Logger log = LoggerFactory.getLogger(Loop.class);

  /** How long tasks may keep the sockets waiting. */
  private static final long TASK_NANOS = 2_000_000;

  /** What stands behind a registered channel. */
  interface Ready extends Runnable {
    void loopEnded();
  }

  /** A task that is due later. */
  public final class Timer {
    private final long due;
    private final long number = timersMade.incrementAndGet();
    private final Runnable task;
    private volatile boolean cancelled;

    private Timer(Duration delay, Runnable task) {
      due = now() + delay.toNanos();
      this.task = task;
    }

    /** Any thread may call this. */
    public void cancel() {
      cancelled = true;
      if (!ended) enter(() -> timers.remove(this));
    }
  }

  final ByteBuffer reads = ByteBuffer.allocate(BUFFER_BYTES);
  final ByteBuffer writes = ByteBuffer.allocateDirect(BUFFER_BYTES);

  private final long origin = System.nanoTime();
  private final Selector selector;
  private final Thread thread;
  private final Executor turns;
  private final Queue<Runnable> tasks = new ConcurrentLinkedQueue<>();
  private final Queue<Runnable> ready = new ArrayDeque<>();
  private final Queue<Runnable> flushes = new ArrayDeque<>();
  private final AtomicLong timersMade = new AtomicLong();
  private final NavigableSet<Timer> timers =
      new TreeSet<>(
          Comparator.<Timer>comparingLong(timer -> timer.due)
              .thenComparingLong(timer -> timer.number));
  private final AtomicBoolean asleep = new AtomicBoolean();
  private final AtomicBoolean runningLeftovers = new AtomicBoolean();
  private volatile boolean closing;
  private volatile boolean ended;

  private Loop(String name, Executor turns) throws IOException {
    this.turns = turns;
    selector = Selector.open();
    thread = new Thread(this::run, name);
    thread.setDaemon(true);
  }

  /**
   * Starts the thread.
   *
   * @param turns runs each round of work on the thread that calls it, and may make it wait first
   */
  public static Loop start(String name, Executor turns) {
    try {
      var loop = new Loop(name, turns);
      loop.thread.start();
      return loop;
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** After the loop's end the caller runs the task, so that nobody waits for it in vain. */
  @Override
  public void execute(Runnable task) {
    tasks.add(task);
    if (ended) runLeftovers();
    else if (asleep.get() && asleep.getAndSet(false)) selector.wakeup();
  }

  /** Runs the task at once if this is the loop's thread, and queues it if not. */
  public void enter(Runnable task) {
    if (Thread.currentThread() == thread) task.run();
    else execute(task);
  }

  /** Any thread may call this. A timer that the loop does not live to see is dropped. */
  public Timer schedule(Duration delay, Runnable task) {
    var timer = new Timer(delay, task);
    enter(
        () -> {
          if (!timer.cancelled && !ended) timers.add(timer);
        });
    return timer;
  }

  /** Resets the connections that are left, and waits for the thread to end. */
  @Override
  public void close() {
    closing = true;
    selector.wakeup();
    if (Thread.currentThread() != thread) Uninterruptibles.joinUninterruptibly(thread);
  }

  SelectionKey register(SelectableChannel channel, int interest, Ready owner) throws IOException {
    if (closing) throw new ClosedChannelException();
    channel.configureBlocking(false);
    return channel.register(selector, interest, owner);
  }

  /** Writing waits for the end of the round, so that all that the round sends shares one write. */
  void flushLater(Runnable flush) {
    flushes.add(flush);
  }

  private void run() {
    Runnable round = this::round;
    while (!closing) {
      try {
        select();
        turns.execute(round);
      } catch (IOException e) {
        log.error("Cannot wait for the sockets", e);
        break;
      }
    }
    closing = true;
    for (SelectionKey key : List.copyOf(selector.keys()))
      attempt(((Ready) key.attachment())::loopEnded);
    try {
      selector.close();
    } catch (IOException e) {
      log.debug("Cannot close a selector", e);
    }
    ended = true;
    runLeftovers();
  }

  private void select() throws IOException {
    // An interrupt that a task left behind would end every wait at once, for good.
    Thread.interrupted();
    // Set before the look at the queue, so that a task which that misses wakes the selector.
    asleep.set(true);
    long nanos = timers.isEmpty() ? Long.MAX_VALUE : timers.first().due - now();
    if (nanos <= 0 || closing || !tasks.isEmpty() || !flushes.isEmpty()) {
      asleep.set(false);
      selector.selectNow(this::noteReady);
    } else {
      selector.select(this::noteReady, nanos / 1_000_000 + 1);
      asleep.set(false);
    }
  }

  private void noteReady(SelectionKey key) {
    ready.add((Ready) key.attachment());
  }

  private void round() {
    for (Runnable socket; (socket = ready.poll()) != null; ) attempt(socket);
    long began = now();
    while (!timers.isEmpty() && timers.first().due <= began) {
      Timer timer = timers.first();
      timers.remove(timer);
      if (!timer.cancelled) attempt(timer.task);
    }
    for (Runnable task; (task = tasks.poll()) != null; ) {
      attempt(task);
      if (now() - began > TASK_NANOS) break;
    }
    // A socket that has more to write queues itself again, for the next round.
    for (int left = flushes.size(); left > 0; left--) attempt(flushes.remove());
  }

  /** Still one at a time and never one within another, which tasks count on. */
  private void runLeftovers() {
    while (!tasks.isEmpty() && runningLeftovers.compareAndSet(false, true)) {
      for (Runnable task; (task = tasks.poll()) != null; ) attempt(task);
      runningLeftovers.set(false);
    }
  }

  private long now() {
    return System.nanoTime() - origin;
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
