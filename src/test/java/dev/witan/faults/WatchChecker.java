package dev.witan.faults;

import com.google.common.collect.Iterables;
import dev.witan.faults.History.Delivery;
import dev.witan.faults.History.Watch;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * The witness was told of every revision in order, and every other watcher of exactly the witness's
 * events under its prefix. That a revision is whole in the witness is for {@link WriteChecker}.
 */
final class WatchChecker {
  private WatchChecker() {}

  static List<String> check(History history, Witness witness) {
    var findings = new ArrayList<String>();
    Version previous = Version.deletion("", History.FIRST_REVISION);
    for (Version change : witness.changes()) {
      long step = change.revision() - previous.revision();
      if (step < 0 || step > 1 || change.equals(previous))
        findings.add("Out of sequence: the witness got %s after %s".formatted(change, previous));
      previous = change;
    }
    if (previous.revision() != history.lastRevision())
      findings.add(
          "Cut short: the witness ends at %s, before revision %d"
              .formatted(previous, history.lastRevision()));
    for (Watch watch : Iterables.skip(history.watches(), 1))
      firstDifference(watch, witness, history.lastRevision()).ifPresent(findings::add);
    return findings;
  }

  private static Optional<String> firstDifference(Watch watch, Witness witness, long last) {
    List<Version> due =
        witness.changes().stream()
            .filter(change -> change.key().startsWith(watch.prefix()))
            .toList();
    List<Delivery> got =
        watch.deliveries().stream().filter(each -> each.event().revision() <= last).toList();
    int same = 0;
    while (same < due.size() && same < got.size() && due.get(same).equals(got.get(same).event()))
      same++;
    if (same == due.size() && same == got.size()) return Optional.empty();
    return Optional.of(
        "Wrong event: %s got %s where the witness has %s"
            .formatted(
                watch.name(),
                same < got.size() ? got.get(same) : "no more",
                same < due.size() ? due.get(same) : "no more"));
  }
}
