package dev.witan.store.machine;

import java.util.Map;
import java.util.OptionalLong;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.LongAdder;

/** What this member has run of each machine since it started. It is not replicated. */
public final class MachineCounters {
  private static final long SAMPLE_MILLIS = 2000;

  /** Commands include timers, messages and monitors. */
  public record Reading(long commands, long failed, double perSecond) {}

  private static final class Counts {
    final LongAdder commands = new LongAdder();
    final LongAdder failed = new LongAdder();
    long sampled;
    volatile double perSecond;
  }

  private final Map<String, Counts> byName = new ConcurrentHashMap<>();
  private OptionalLong sampledAt = OptionalLong.empty();

  public void count(String machine, boolean failed) {
    Counts counts = byName.computeIfAbsent(machine, name -> new Counts());
    counts.commands.increment();
    if (failed) counts.failed.increment();
  }

  /** To be called often, by one thread. The first call leaves a start's replay out of the rate. */
  public void tick(long nowMillis) {
    long elapsed = nowMillis - sampledAt.orElse(nowMillis);
    if (sampledAt.isPresent() && elapsed < SAMPLE_MILLIS) return;
    sampledAt = OptionalLong.of(nowMillis);
    for (Counts counts : byName.values()) {
      long commands = counts.commands.sum();
      if (elapsed > 0)
        counts.perSecond = 1000.0 * (double) (commands - counts.sampled) / (double) elapsed;
      counts.sampled = commands;
    }
  }

  public Reading of(String machine) {
    Counts counts = byName.get(machine);
    return counts == null
        ? new Reading(0, 0, 0)
        : new Reading(counts.commands.sum(), counts.failed.sum(), counts.perSecond);
  }
}
