package dev.witan.cli.bench;

import com.google.common.base.Ascii;

/** What is measured, and how unless the user says otherwise. */
public enum Workload {
  // Puts get the longest warm-up, since a server's JVM has the most to compile for them.
  PUT("puts", 256, 6, 25),
  GET("gets", 256, 6, 8),
  ONE_CALLER("puts", 1, 1, 8),
  WATCH("puts", 16, 6, 8);

  /** What its calls are. */
  public final String calls;

  public final int callers;
  public final int connections;
  public final int warmUpSeconds;

  Workload(String calls, int callers, int connections, int warmUpSeconds) {
    this.calls = calls;
    this.callers = callers;
    this.connections = connections;
    this.warmUpSeconds = warmUpSeconds;
  }

  /** As the command line spells it. */
  public String word() {
    return Ascii.toLowerCase(name()).replace('_', '-');
  }
}
