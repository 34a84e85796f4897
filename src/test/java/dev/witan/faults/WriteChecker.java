package dev.witan.faults;

import dev.witan.faults.Op.Done;
import dev.witan.faults.Op.Request;
import dev.witan.faults.Op.Unknown;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;

/**
 * An acknowledged write took effect once, a refused one never, and one with no answer at most once.
 * Each did so whole, and nothing else changed a key but the lock service and the end of a lease.
 */
final class WriteChecker {
  private WriteChecker() {}

  static List<String> check(History history, Witness witness) {
    var findings = new ArrayList<String>();
    var explained = new HashSet<Long>();
    for (Op op : history.ops()) {
      List<Long> revisions = witness.revisionsOf(op);
      explained.addAll(revisions);
      if (revisions.size() > 1)
        findings.add("Doubled write: %s is in revisions %s".formatted(op, revisions));
      if (op.isAcknowledgedWrite() && !revisions.contains(((Done) op.answer()).revision()))
        findings.add("Lost write: %s is in revisions %s".formatted(op, revisions));
      if (!op.isAcknowledgedWrite() && !(op.answer() instanceof Unknown) && !revisions.isEmpty())
        findings.add("Refused write took effect: %s is in revisions %s".formatted(op, revisions));
      for (long revision : revisions) {
        List<Version> due = effect(op.request(), revision, witness);
        if (!due.equals(witness.changesAt(revision)))
          findings.add(
              "Wrong effect: %s made %s, not %s".formatted(op, witness.changesAt(revision), due));
      }
    }
    for (Version change : witness.changes()) {
      if (!explained.contains(change.revision()) && !needsNoCall(change, witness))
        findings.add("Unexplained change: " + change);
    }
    return findings;
  }

  private static List<Version> effect(Request request, long revision, Witness witness) {
    var changes = new ArrayList<Version>();
    for (String key : request.puts()) {
      Optional<Version> old = witness.get(key, revision - 1);
      changes.add(
          new Version(
              key,
              request.value(),
              revision,
              old.map(Version::created).orElse(revision),
              old.map(Version::version).orElse(0L) + 1,
              request.lease()));
    }
    for (Version doomed : witness.get(request.deletes(), revision - 1))
      changes.add(Version.deletion(doomed.key(), revision));
    return changes;
  }

  /** Each contender has a key of its own, and asks once. */
  private static boolean needsNoCall(Version change, Witness witness) {
    return change.isDeletion()
        ? witness
            .get(change.key(), change.revision() - 1)
            .filter(old -> old.lease() != 0)
            .isPresent()
        : change.key().startsWith(History.LOCK) && change.version() == 1;
  }
}
