package dev.witan.member.upkeep;

import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;

/** Tells which revision the store had a fixed time ago. */
final class RevisionAge {
  private static final int SAMPLES = 100;

  private record Sample(long time, long revision) {}

  private final long ageMillis;
  private final Deque<Sample> samples = new ArrayDeque<>();
  private long oldEnough = Long.MIN_VALUE;

  RevisionAge(Duration age) {
    ageMillis = age.toMillis();
  }

  /**
   * Notes the present revision, and returns the latest that is known to have the age. Until one
   * has, that is {@link Long#MIN_VALUE}.
   */
  long advance(long now, long revision) {
    if (samples.isEmpty() || now - samples.getLast().time() >= ageMillis / SAMPLES)
      samples.add(new Sample(now, revision));
    while (!samples.isEmpty() && now - samples.element().time() >= ageMillis)
      oldEnough = samples.remove().revision();
    return oldEnough;
  }
}
