package dev.witan.faults;

import dev.witan.faults.History.Ending;
import java.util.ArrayList;
import java.util.List;

/** At rest, all members have the same hashes, and hold the keys that the witness's events leave. */
final class HashChecker {
  private HashChecker() {}

  static List<String> check(History history, Witness witness) {
    var findings = new ArrayList<String>();
    List<Version> due = witness.everythingAt(history.lastRevision());
    Ending first = history.endings().get(0);
    for (Ending ending : history.endings()) {
      if (ending.hash() != first.hash() || ending.historyHash() != first.historyHash())
        findings.add("Unequal hashes: %s and %s".formatted(first, ending));
      if (!ending.keys().equals(due))
        findings.add("Wrong keys: %s should hold %s".formatted(ending, due));
    }
    return findings;
  }
}
