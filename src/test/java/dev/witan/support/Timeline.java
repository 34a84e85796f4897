package dev.witan.support;

import java.util.Comparator;
import java.util.List;
import java.util.PriorityQueue;
import java.util.SplittableRandom;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;

/** Simulated time, and the only source of chance. */
public final class Timeline {
  private record Event(long time, long order, Runnable action) {}

  public final SplittableRandom random;
  private final PriorityQueue<Event> events =
      new PriorityQueue<>(Comparator.comparingLong(Event::time).thenComparingLong(Event::order));
  private final Consumer<String> trace;
  private long now;
  private long order;

  public Timeline(long seed, Consumer<String> trace) {
    random = new SplittableRandom(seed);
    this.trace = trace;
  }

  public long now() {
    return now;
  }

  public boolean chance(double probability) {
    return random.nextDouble() < probability;
  }

  public <T> T pick(List<T> choices) {
    return choices.get(random.nextInt(choices.size()));
  }

  public void note(String what) {
    trace.accept(now + " " + what);
  }

  public void after(long delay, Runnable action) {
    events.add(new Event(now + delay, order++, action));
  }

  public void run(long millis) {
    runUntil(() -> false, millis);
  }

  /** False if the time ran out first. */
  public boolean runUntil(BooleanSupplier done, long millis) {
    long end = now + millis;
    while (!done.getAsBoolean()) {
      if (events.isEmpty() || events.peek().time() > end) {
        now = end;
        return false;
      }
      Event next = events.remove();
      now = next.time();
      next.action().run();
    }
    return true;
  }
}
