package dev.witan.api;

import java.time.Duration;

/** How much history automatic compaction keeps. */
public sealed interface Retention {
  /** All of it: automatic compaction is off. */
  record Off() implements Retention {}

  /** Every revision that was current within the last {@code duration}. */
  record Period(Duration duration) implements Retention {}

  /** The newest {@code count} revisions. */
  record Revisions(long count) implements Retention {}
}
