package dev.witan.faults;

import java.util.List;
import java.util.stream.Stream;

/** Every checker. Each is a pure function from a history to what is wrong with it. */
final class Checkers {
  private Checkers() {}

  /** Each finding begins with its kind. */
  static List<String> findings(History history) {
    var witness = new Witness(history);
    return Stream.of(
            WatchChecker.check(history, witness),
            WriteChecker.check(history, witness),
            LinearizabilityChecker.check(history, witness),
            LeaseChecker.check(history, witness),
            FencingChecker.check(history, witness),
            HashChecker.check(history, witness))
        .flatMap(List::stream)
        .toList();
  }

  static String kind(String finding) {
    return finding.substring(0, finding.indexOf(':'));
  }
}
