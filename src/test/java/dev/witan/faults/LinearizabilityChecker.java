package dev.witan.faults;

import static java.util.Comparator.comparingLong;

import dev.witan.faults.Op.Done;
import dev.witan.faults.Op.Request;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.TreeMap;

/**
 * Revisions put the calls in an order, so none has to be searched for. The history is linearizable
 * if that order agrees with real time, and every answer is the one that the order gives.
 */
final class LinearizabilityChecker {
  /** A call and the revision that it saw. Its write, if any, made the next one. */
  private record Placed(Op op, long saw, boolean wrote) {
    long reached() {
      return wrote ? saw + 1 : saw;
    }
  }

  private LinearizabilityChecker() {}

  static List<String> check(History history, Witness witness) {
    List<Placed> calls = history.ops().stream().flatMap(op -> place(op, witness).stream()).toList();
    var findings = new ArrayList<>(againstRealTime(calls));
    for (Placed call : calls) {
      Request request = call.op().request();
      boolean guardsHold =
          request.guards().entrySet().stream()
              .allMatch(
                  guard ->
                      guard
                          .getValue()
                          .equals(
                              witness
                                  .get(guard.getKey(), call.saw())
                                  .map(Version::revision)
                                  .orElse(0L)));
      if (request.writes() && guardsHold != call.wrote())
        findings.add(
            "Wrong branch: %s met %s"
                .formatted(call.op(), witness.get(request.guards().keySet(), call.saw())));
      List<Version> due = witness.get(request.reads(), call.saw());
      if (call.op().answer() instanceof Done done && !done.seen().equals(due))
        findings.add("Wrong values: %s should have seen %s".formatted(call.op(), due));
    }
    return findings;
  }

  /** A call with no answer has a place only if its write took effect. */
  private static Optional<Placed> place(Op op, Witness witness) {
    if (op.answer() instanceof Done done) {
      boolean wrote = op.isAcknowledgedWrite();
      return Optional.of(new Placed(op, done.revision() - (wrote ? 1 : 0), wrote));
    }
    return witness.revisionsOf(op).stream().findFirst().map(made -> new Placed(op, made - 1, true));
  }

  /** Each call must see every revision that had been in an answer when it began. */
  private static List<String> againstRealTime(List<Placed> calls) {
    var furthest = new TreeMap<Long, Placed>();
    calls.stream()
        .filter(call -> call.op().answer() instanceof Done)
        .sorted(comparingLong(call -> call.op().completed()))
        .forEachOrdered(
            call -> {
              if (furthest.isEmpty() || call.reached() > furthest.lastEntry().getValue().reached())
                furthest.put(call.op().completed(), call);
            });
    var findings = new ArrayList<String>();
    for (Placed call : calls) {
      var earlier = furthest.lowerEntry(call.op().invoked());
      if (earlier != null && earlier.getValue().reached() > call.saw())
        findings.add(
            "%s: %s saw revision %d, but began after %s"
                .formatted(
                    call.wrote() ? "Backdated write" : "Stale read",
                    call.op(),
                    call.saw(),
                    earlier.getValue().op()));
    }
    return findings;
  }
}
