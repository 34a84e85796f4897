package dev.witan.edge.limits;

import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * The bytes of one connection's answers that the client has not taken. They are counted in as they
 * are encoded and out as their frames leave.
 */
public final class UnsentBytes {
  /** Stands for the whole connection in HTTP/1.1. */
  public static final int ONLY_STREAM = 0;

  /** A stream that is read at 64 KB a second or more does not fall behind. */
  private static final long NANOS_PER_BYTE = 16_000;

  private static final class Debt {
    long bytes;
    int weight = 1;
    long since;
  }

  private final Budget.Account budget;
  private final Map<Integer, Debt> open = new HashMap<>();

  public UnsentBytes(Budget.Account budget) {
    this.budget = budget;
  }

  public synchronized void opened(int stream) {
    open.putIfAbsent(stream, new Debt());
  }

  /** Each byte counts {@code weight} times. Nothing is owed to a stream that has ended. */
  public synchronized void add(int stream, long bytes, int weight) {
    Debt debt = open.get(stream);
    if (debt == null) return;
    if (debt.bytes == 0) debt.since = System.nanoTime();
    debt.weight = weight;
    debt.bytes += bytes * weight;
    budget.take(bytes * weight);
  }

  public synchronized void sent(int stream, long bytes) {
    Debt debt = open.get(stream);
    if (debt == null || debt.bytes == 0) return;
    long paid = Math.min(debt.bytes, bytes * debt.weight);
    debt.bytes -= paid;
    if (debt.bytes > 0)
      debt.since += Math.min(bytes * NANOS_PER_BYTE, System.nanoTime() - debt.since);
    budget.giveBack(paid);
  }

  public synchronized void ended(int stream) {
    Debt debt = open.remove(stream);
    if (debt != null && debt.bytes > 0) budget.giveBack(debt.bytes);
  }

  public synchronized void endAll() {
    List.copyOf(open.keySet()).forEach(this::ended);
  }

  /** What is owed to the streams that have been behind for at least this long. */
  public synchronized long overdue(Duration age) {
    long now = System.nanoTime();
    return open.values().stream()
        .filter(debt -> now - debt.since >= age.toNanos())
        .mapToLong(debt -> debt.bytes)
        .sum();
  }
}
