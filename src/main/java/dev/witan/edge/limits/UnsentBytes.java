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

  private static final class Backlog {
    long bytes;
    int weight = 1;
    long since;
  }

  private final Budget.Account budget;
  private final Map<Integer, Backlog> open = new HashMap<>();

  public UnsentBytes(Budget.Account budget) {
    this.budget = budget;
  }

  public synchronized void opened(int stream) {
    open.putIfAbsent(stream, new Backlog());
  }

  /** Each byte counts {@code weight} times. Nothing is counted for an ended stream. */
  public synchronized void add(int stream, long bytes, int weight) {
    Backlog backlog = open.get(stream);
    if (backlog == null) return;
    if (backlog.bytes == 0) backlog.since = System.nanoTime();
    backlog.weight = weight;
    backlog.bytes += bytes * weight;
    budget.take(bytes * weight);
  }

  public synchronized void sent(int stream, long bytes) {
    Backlog backlog = open.get(stream);
    if (backlog == null || backlog.bytes == 0) return;
    long freed = Math.min(backlog.bytes, bytes * backlog.weight);
    backlog.bytes -= freed;
    if (backlog.bytes > 0)
      backlog.since += Math.min(bytes * NANOS_PER_BYTE, System.nanoTime() - backlog.since);
    budget.giveBack(freed);
  }

  public synchronized void ended(int stream) {
    Backlog backlog = open.remove(stream);
    if (backlog != null && backlog.bytes > 0) budget.giveBack(backlog.bytes);
  }

  public synchronized void endAll() {
    List.copyOf(open.keySet()).forEach(this::ended);
  }

  /** The unsent bytes of the streams that have been behind for at least this long. */
  public synchronized long overdue(Duration age) {
    long now = System.nanoTime();
    return open.values().stream()
        .filter(backlog -> now - backlog.since >= age.toNanos())
        .mapToLong(backlog -> backlog.bytes)
        .sum();
  }
}
