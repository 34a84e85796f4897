package dev.witan.faults;

import static java.util.stream.Collectors.groupingBy;

import dev.witan.faults.History.Delivery;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.TreeMap;

/**
 * The order of writes that the cluster claims, as one watcher of every key was told it. It is not
 * trusted: the checkers hold it against what every other client saw.
 */
final class Witness {
  private final List<Version> changes;
  private final Map<Long, List<Version>> byRevision;
  private final Map<String, NavigableMap<Long, Version>> byKey = new TreeMap<>();
  private final Map<String, List<Long>> byValue = new HashMap<>();

  Witness(History history) {
    changes =
        history.watches().get(0).deliveries().stream()
            .map(Delivery::event)
            .filter(change -> change.revision() <= history.lastRevision())
            .toList();
    byRevision = changes.stream().collect(groupingBy(Version::revision));
    for (Version change : changes) {
      byKey.computeIfAbsent(change.key(), key -> new TreeMap<>()).put(change.revision(), change);
      if (change.value().isEmpty()) continue;
      List<Long> revisions = byValue.computeIfAbsent(change.value(), value -> new ArrayList<>(1));
      if (!revisions.contains(change.revision())) revisions.add(change.revision());
    }
  }

  List<Version> changes() {
    return changes;
  }

  List<Version> changesAt(long revision) {
    return byRevision.getOrDefault(revision, List.of());
  }

  /** The revisions that hold this call's writes. */
  List<Long> revisionsOf(Op op) {
    return byValue.getOrDefault(op.request().value(), List.of());
  }

  Optional<Version> get(String key, long revision) {
    return Optional.ofNullable(byKey.get(key))
        .map(versions -> versions.floorEntry(revision))
        .map(Map.Entry::getValue)
        .filter(version -> !version.isDeletion());
  }

  /** Those of the keys that exist at a revision. */
  List<Version> get(Collection<String> keys, long revision) {
    return keys.stream().flatMap(key -> get(key, revision).stream()).toList();
  }

  List<Version> everythingAt(long revision) {
    return get(byKey.keySet(), revision);
  }
}
