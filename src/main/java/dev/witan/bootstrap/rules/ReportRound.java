package dev.witan.bootstrap.rules;

import dev.witan.wire.peer.Report;
import java.util.List;
import java.util.OptionalInt;

/**
 * What one round of enquiries showed.
 *
 * @param reports one from each other process that answered
 * @param doubts why there may be processes beside those
 * @param firstOrdinal from which the founders are counted. Empty if the StatefulSet cannot be read
 */
public record ReportRound(List<Report> reports, List<String> doubts, OptionalInt firstOrdinal) {
  /** Without a StatefulSet, ordinals begin at 0. */
  public ReportRound(List<Report> reports, List<String> doubts) {
    this(reports, doubts, OptionalInt.of(0));
  }
}
