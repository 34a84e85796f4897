package dev.witan.testkit;

import dev.witan.member.Member;
import dev.witan.store.kv.StoreView;
import dev.witan.wire.Result;
import dev.witan.wire.etcd.HashKVResponse;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;

/** Compares the members' stores. One that merely lags does not differ. */
final class StoreCheck {
  private static final Duration CATCH_UP = Duration.ofSeconds(5);

  /** Each member's stores as they were seen, by the index of the last entry in them. */
  private final Map<TestMember, NavigableMap<Long, StoreView>> seen = new LinkedHashMap<>();

  private StoreCheck() {}

  /** Says which members differ, if any do. */
  static Optional<String> run(List<TestMember> all, ClusterObserver observer) {
    List<TestMember> started = all.stream().filter(TestMember::hasStarted).toList();
    Optional<TestMember> furthest =
        started.stream()
            .max(
                Comparator.comparing((TestMember member) -> !member.isRemoved())
                    .thenComparing(TestMember::isRunning)
                    .thenComparing(member -> member.progress().index()));
    if (furthest.isEmpty()) return Optional.empty();
    // Those that force-new-cluster left behind may rightly hold another history.
    List<Long> ids = furthest.get().knownIds();
    // So may a founder that was wiped, and founded another cluster under its old id.
    long cluster = furthest.get().clusterId();
    List<TestMember> members =
        started.stream()
            .filter(m -> ids.contains(m.id()) && (m.clusterId() == cluster || m.clusterId() == 0))
            .toList();
    var check = new StoreCheck();
    // Without a quorum, waiting brings them no closer.
    var unused =
        ClusterObserver.poll(
            CATCH_UP,
            () ->
                Optional.of(
                        check.haveCommonEntry(members) || !observer.reachesQuorum(furthest.get()))
                    .filter(done -> done));
    var differences = new ArrayList<String>();
    for (int i = 0; i < members.size(); i++)
      for (TestMember other : members.subList(i + 1, members.size()))
        check.difference(members.get(i), other).ifPresent(differences::add);
    return differences.isEmpty() ? Optional.empty() : Optional.of(String.join(" ", differences));
  }

  /** Writes may still be coming in, so they need not be at one entry at the same time. */
  private boolean haveCommonEntry(List<TestMember> members) {
    for (TestMember member : members) {
      Member.Progress progress = member.progress();
      seen.computeIfAbsent(member, unused -> new TreeMap<>())
          .put(progress.index(), progress.view());
    }
    return commonEntry(members.stream().filter(TestMember::isRunning).toList())
        // A member that has just started has yet to apply its own log.
        .filter(index -> members.stream().allMatch(member -> firstSeen(member) <= index))
        .isPresent();
  }

  private Optional<String> difference(TestMember one, TestMember other) {
    Optional<Long> entry = commonEntry(List.of(one, other));
    if (entry.isPresent()) {
      return entry
          .filter(index -> at(one, index).hash() != at(other, index).hash())
          .map(index -> "%s and %s differ after entry %d.".formatted(one, other, index));
    }
    StoreView ours = storesOf(one).lastEntry().getValue();
    StoreView theirs = storesOf(other).lastEntry().getValue();
    long revision = Math.min(ours.revision(), theirs.revision());
    if (ours.compactRevision() != theirs.compactRevision()
        || historyHash(ours, revision).equals(historyHash(theirs, revision)))
      return Optional.empty();
    return Optional.of("%s and %s differ by revision %d.".formatted(one, other, revision));
  }

  private static Result<Integer> historyHash(StoreView view, long revision) {
    return view.hashKv(revision).map(HashKVResponse::getHash);
  }

  private Optional<Long> commonEntry(List<TestMember> members) {
    return members.stream()
        .limit(1)
        .flatMap(first -> storesOf(first).descendingKeySet().stream())
        .filter(index -> members.stream().allMatch(member -> storesOf(member).containsKey(index)))
        .findFirst();
  }

  private long firstSeen(TestMember member) {
    return storesOf(member).firstKey();
  }

  private StoreView at(TestMember member, long index) {
    return Objects.requireNonNull(storesOf(member).get(index));
  }

  private NavigableMap<Long, StoreView> storesOf(TestMember member) {
    return Objects.requireNonNull(seen.get(member));
  }
}
