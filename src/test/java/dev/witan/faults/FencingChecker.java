package dev.witan.faults;

import static java.util.Comparator.comparingLong;

import dev.witan.faults.History.Hold;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.TreeMap;

/**
 * Only the oldest contender wins the lock, each win has a higher token than the one before, and the
 * writes that holders guard by their keys arrive in the order of their tokens.
 */
final class FencingChecker {
  private FencingChecker() {}

  static List<String> check(History history, Witness witness) {
    var findings = new ArrayList<String>();
    NavigableMap<Long, Optional<Version>> oldest = oldestContenders(witness);
    Hold previous = null;
    for (Hold hold : history.holds().stream().sorted(comparingLong(Hold::revision)).toList()) {
      Optional<Version> due = oldest.floorEntry(hold.revision()).getValue();
      if (due.filter(key -> key.key().equals(hold.key()) && key.created() == hold.token())
          .isEmpty())
        findings.add("Out of turn: %s, while the oldest contender was %s".formatted(hold, due));
      if (previous != null && hold.token() <= previous.token())
        findings.add("Token did not rise: %s after %s".formatted(hold, previous));
      previous = hold;
    }
    long highest = 0;
    for (Version write : witness.changes()) {
      if (!write.key().equals(History.FENCE)) continue;
      long token = Long.parseLong(write.value().substring(0, write.value().indexOf(' ')));
      if (token < highest)
        findings.add("Fence passed: %s after token %d".formatted(write, highest));
      highest = Math.max(highest, token);
    }
    return findings;
  }

  private static NavigableMap<Long, Optional<Version>> oldestContenders(Witness witness) {
    var oldest = new TreeMap<Long, Optional<Version>>(Map.of(0L, Optional.empty()));
    var queue = new LinkedHashMap<String, Version>();
    for (Version change : witness.changes()) {
      if (!change.key().startsWith(History.LOCK)) continue;
      if (change.isDeletion()) queue.remove(change.key());
      else queue.put(change.key(), change);
      oldest.put(change.revision(), queue.values().stream().findFirst());
    }
    return oldest;
  }
}
