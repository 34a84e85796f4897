package dev.witan.faults;

import com.google.common.base.Ascii;
import java.util.List;
import java.util.Map;

/** One call on keys, as its client saw it. Times are microseconds since the run began. */
record Op(String member, long invoked, long completed, Request request, Answer answer) {
  /**
   * Every call is a transaction: it reads, and then writes if its guards hold.
   *
   * @param guards the revision at which each key must have last changed, or 0 if it must be absent
   * @param value put under each of {@code puts}. No other call has it, so a change names its call
   */
  record Request(
      Map<String, Long> guards,
      List<String> reads,
      List<String> puts,
      List<String> deletes,
      String value,
      long lease) {
    static Request read(List<String> keys) {
      return new Request(Map.of(), keys, List.of(), List.of(), "", 0);
    }

    /** Also reads what it replaces. */
    static Request put(String key, String value, long lease) {
      return new Request(Map.of(), List.of(key), List.of(key), List.of(), value, lease);
    }

    boolean writes() {
      return !puts.isEmpty();
    }

    @Override
    public String toString() {
      return writes()
          ? "read %s, and if %s put %s=%s and delete %s"
              .formatted(reads, guards, puts, Ascii.truncate(value, 40, "..."), deletes)
          : "read " + reads;
    }
  }

  sealed interface Answer {}

  /** {@code seen} holds those of the keys read that existed. */
  record Done(long revision, boolean succeeded, List<Version> seen) implements Answer {}

  /** It may take effect, at any time after it was invoked. */
  record Unknown(String error) implements Answer {}

  /** It must never take effect. */
  record Refused(String error) implements Answer {}

  boolean isAcknowledgedWrite() {
    return request.writes() && answer instanceof Done done && done.succeeded();
  }

  @Override
  public String toString() {
    return "[%s to %s at %s: %s -> %s]"
        .formatted(History.time(invoked), History.time(completed), member, request, answer);
  }
}
