package dev.witan.raft;

import static java.util.Objects.requireNonNull;

import dev.witan.raft.config.Configurations;
import java.util.Collection;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.LongPredicate;
import java.util.function.Predicate;
import java.util.function.ToLongFunction;
import org.jspecify.annotations.Nullable;

/** The leader's picture of all the others, kept in step with the configuration. */
final class Followers {
  private final RaftState node;
  private final Map<Long, Progress> byId = new LinkedHashMap<>();

  Followers(RaftState node) {
    this.node = node;
  }

  /**
   * A member is served until its removal commits, so that it does not stand for election meanwhile.
   */
  void follow(long presumedIndex) {
    var ids = new LinkedHashSet<>(Configurations.ids(node.configuration()));
    ids.addAll(Configurations.ids(node.settledConfiguration()));
    ids.remove(node.id());
    byId.keySet().retainAll(ids);
    ids.forEach(id -> byId.computeIfAbsent(id, unused -> new Progress(node, id, presumedIndex)));
  }

  Collection<Progress> all() {
    return byId.values();
  }

  @Nullable Progress find(long id) {
    return byId.get(id);
  }

  Progress get(long id) {
    return requireNonNull(byId.get(id));
  }

  /** The highest value that a majority of the voters has reached. */
  long reachedByQuorum(long own, ToLongFunction<Progress> valueOf) {
    return Configurations.reachedByQuorum(
        node.configuration(), id -> id == node.id() ? own : valueOf.applyAsLong(get(id)));
  }

  /** The voter with the longest log among those that qualify. */
  Optional<Long> bestVoter(LongPredicate qualifies) {
    return byId.keySet().stream()
        .filter(id -> Configurations.isVoter(node.configuration(), id) && qualifies.test(id))
        .max(Comparator.comparingLong(id -> get(id).match()));
  }

  List<Long> those(Predicate<Progress> which) {
    return byId.keySet().stream().filter(id -> which.test(get(id))).toList();
  }

  boolean quorumIsOverdue() {
    return !Configurations.isQuorum(
        node.configuration(), id -> id == node.id() || !get(id).isOverdue());
  }

  /**
   * The log after this index is still needed by a follower that answers, or is loading a snapshot.
   */
  long neededAfter() {
    return all().stream()
        .filter(Progress::isExpected)
        .mapToLong(Progress::needsAfter)
        .min()
        .orElse(Long.MAX_VALUE);
  }
}
