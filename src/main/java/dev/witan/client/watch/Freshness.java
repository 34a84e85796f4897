package dev.witan.client.watch;

import java.time.Duration;
import org.apache.pekko.stream.javadsl.Source;

/** When a copy of some keys was last known to hold every write, by {@link System#nanoTime}. */
public record Freshness(long currentAt) {
  /** Confirmations come each second or two, and an election must fit between two of them. */
  public static final Duration LIMIT = Duration.ofSeconds(5);

  private static final Duration CHECK_INTERVAL = Duration.ofMillis(250);

  public static Freshness now() {
    return new Freshness(System.nanoTime());
  }

  /** Reads the clock, so it is right just after a pause too. */
  public boolean isStale() {
    return System.nanoTime() - currentAt > LIMIT.toNanos();
  }

  /** Mixes {@code tick} into a stream, so that its reader looks at the clock while it is silent. */
  public static <T> Source<T, ?> withTicks(Source<T, ?> stream, T tick) {
    return stream.merge(Source.tick(CHECK_INTERVAL, CHECK_INTERVAL, tick), true);
  }
}
