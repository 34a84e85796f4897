package dev.witan.member.alarm;

import com.google.common.collect.Maps;
import dev.witan.wire.store.HashReport;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** The comparisons of hashes that are under way, and what each says about this member. */
final class HashChecks {
  static final int MAX_OPEN = 16;

  enum Verdict {
    /** Sound, or not known to be otherwise. */
    NONE,
    OUTVOTED,
    /** The hashes differ, and none has a majority. */
    DISPUTED
  }

  /** Each check's hashes by member, the oldest check first. */
  private final Map<Long, Map<Long, HashReport>> open = new LinkedHashMap<>();

  private List<String> differingParts = List.of();

  /** The machines and topics in which the members differed at the latest verdict. */
  List<String> differingParts() {
    return differingParts;
  }

  /**
   * Judges the check that has to make room. Otherwise, while a member is down, frequent checks
   * would each be pushed out before they were overdue.
   */
  Verdict begin(long check, long self) {
    open.put(check, new HashMap<>());
    return open.size() > MAX_OPEN ? close(oldest(), self) : Verdict.NONE;
  }

  Verdict report(HashReport report, long self, int members) {
    Map<Long, HashReport> hashes = open.get(report.getCheck());
    if (hashes == null) return Verdict.NONE;
    hashes.put(report.getMember(), report);
    if (hashes.size() < members) return Verdict.NONE;
    // Earlier checks that some members skipped could only cast doubt on one that this one clears.
    while (oldest() != report.getCheck()) open.remove(oldest());
    return close(report.getCheck(), self);
  }

  /** Judges by the hashes that have come. */
  Verdict close(long check, long self) {
    Map<Long, HashReport> reports = open.remove(check);
    HashReport own = reports == null ? null : reports.get(self);
    if (reports == null || own == null) return Verdict.NONE;
    differingParts =
        reports.values().stream()
            .flatMap(
                other ->
                    Maps.difference(own.getPartsMap(), other.getPartsMap())
                        .entriesDiffering()
                        .keySet()
                        .stream())
            .distinct()
            .sorted()
            .toList();
    Map<Long, Integer> hashes = Maps.transformValues(reports, HashReport::getHash);
    return hashes.values().stream()
        .filter(hash -> 2 * Collections.frequency(hashes.values(), hash) > hashes.size())
        .findAny()
        .map(common -> common.equals(hashes.get(self)) ? Verdict.NONE : Verdict.OUTVOTED)
        .orElse(Verdict.DISPUTED);
  }

  private long oldest() {
    return open.keySet().iterator().next();
  }
}
