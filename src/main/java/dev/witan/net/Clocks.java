package dev.witan.net;

import java.time.Instant;
import java.time.temporal.ChronoUnit;

/** The two clocks that a member reads. */
public final class Clocks {
  private Clocks() {}

  /** The clock of every deadline, which never goes back. */
  public static long millis() {
    return System.nanoTime() / 1_000_000;
  }

  /** The time of day, in microseconds since 1970. */
  public static long epochMicros() {
    return ChronoUnit.MICROS.between(Instant.EPOCH, Instant.now());
  }
}
