package dev.witan.member;

import dev.witan.member.observe.MemberLog;
import java.util.function.Supplier;

/** Tells the log, the metrics and {@link MemberState#stalledMillis} of a stalled applier. */
final class StallReporter {
  private static final long REPEAT_MILLIS = 30_000;

  private final MemberState shared;
  private final MemberLog log;
  private final Supplier<String> runningCode;
  private long nextWarning;

  /**
   * @param runningCode names the method that the applier is in
   */
  StallReporter(MemberState shared, MemberLog log, Supplier<String> runningCode) {
    this.shared = shared;
    this.log = log;
    this.runningCode = runningCode;
    shared.metrics.gauge(
        "witan_apply_stalled_seconds",
        "For how long committed entries have waited for a stalled applier, or 0.",
        () -> shared.stalledMillis() / 1000.0);
  }

  void observe(long stalledMillis) {
    long before = shared.stalledMillis();
    shared.noteStall(stalledMillis);
    if (stalledMillis == 0) {
      if (before > 0) log.info("Applying goes on, after a stall of %d s".formatted(before / 1000));
      nextWarning = 0;
    } else if (stalledMillis >= nextWarning) {
      nextWarning = stalledMillis + REPEAT_MILLIS;
      log.warn(
          ("Applying is stalled: the entries after %d have waited for %d s, so calls to this member time out. "
                  + "The applier is in %s. A state machine must not block: mend it, and restart the member.")
              .formatted(shared.progress.index(), stalledMillis / 1000, runningCode.get()));
    }
  }
}
