package dev.witan.tls;

import com.google.common.base.Ascii;
import java.time.Duration;
import java.util.HashSet;
import java.util.Set;
import java.util.function.Consumer;

/** Strangers cause these warnings, so each is given once a minute, and only so many are. */
public final class TlsLog {
  private static final Duration PERIOD = Duration.ofMinutes(1);
  private static final int WARNINGS_PER_PERIOD = 32;
  private static final int MAX_CHARS = 600;

  private final Consumer<String> info;
  private final Consumer<String> warn;
  private final Set<String> given = new HashSet<>();
  private long periodStart = System.nanoTime();

  public TlsLog(Consumer<String> info, Consumer<String> warn) {
    this.info = info;
    this.warn = warn;
  }

  void info(String message) {
    info.accept(message);
  }

  public synchronized void warn(String message) {
    if (System.nanoTime() - periodStart > PERIOD.toNanos()) {
      periodStart = System.nanoTime();
      given.clear();
    }
    String line = Ascii.truncate(message, MAX_CHARS, "...");
    if (given.size() < WARNINGS_PER_PERIOD && given.add(line)) warn.accept(line);
  }
}
