package dev.witan.cli;

/** The exit statuses of all commands. The JVM itself exits with 3 when it runs out of memory. */
final class Exit {
  static final int OK = 0;
  static final int FAILED = 1;
  static final int USAGE = 2;

  /** The command did its job, and what it found is not well. */
  static final int FOUND_FAULTS = 4;

  /** What a shell gives for Ctrl-C. */
  static final int INTERRUPTED = 130;

  private Exit() {}
}
