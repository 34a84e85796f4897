package dev.witan.testkit;

import static java.util.stream.Collectors.joining;

import dev.witan.api.MemberInfo;
import dev.witan.member.replica.MemberStatus;
import dev.witan.raft.config.Configurations;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import java.util.stream.Stream;

/**
 * Judges the cluster from what each member believes, and waits for it to change.
 *
 * @param all the members; the list is a live one
 */
record ClusterObserver(List<TestMember> all, TestNetwork network, Duration patience) {
  private static final long POLL_NANOS = 2_000_000;

  <T> T await(String what, Supplier<Optional<T>> lookup) {
    return poll(patience, lookup)
        .orElseThrow(
            () -> failure("Waited %d ms in vain for %s.".formatted(patience.toMillis(), what)));
  }

  void awaitTrue(String what, BooleanSupplier condition) {
    await(what, () -> Optional.of(condition.getAsBoolean()).filter(held -> held));
  }

  TestMember awaitLeader() {
    return await("a leader", this::leader);
  }

  void awaitReady(TestMember member) {
    CompletableFuture<Void> ready = member.server().ready().toCompletableFuture();
    awaitTrue(member + " to find a leader", ready::isDone);
    if (!ready.isCompletedExceptionally()) return;
    member.stop();
    throw failure(member + " stopped before it found a leader.");
  }

  void awaitVoter(TestMember member) {
    awaitTrue(
        "the promotion of " + member,
        () -> Configurations.isVoter(member.status().configuration(), member.id()));
  }

  static <T> Optional<T> poll(Duration limit, Supplier<Optional<T>> lookup) {
    long deadline = System.nanoTime() + limit.toNanos();
    while (true) {
      Optional<T> found = lookup.get();
      if (found.isPresent()
          || System.nanoTime() - deadline >= 0
          || Thread.currentThread().isInterrupted()) return found;
      LockSupport.parkNanos(POLL_NANOS);
    }
  }

  AssertionError failure(String problem) {
    return new AssertionError(
        problem + all.stream().map(m -> "\n  " + describe(m)).collect(joining()));
  }

  /** Those that can act. */
  List<TestMember> active() {
    return all.stream().filter(m -> m.isRunning() && !m.isPaused() && !m.isRemoved()).toList();
  }

  /** One that reaches a quorum, and that all whom it reaches follow. */
  Optional<TestMember> leader() {
    return active().stream().filter(this::isAgreedLeader).findAny();
  }

  boolean reachesQuorum(TestMember member) {
    List<Long> voters =
        member.knownMembers().stream()
            .filter(known -> known.role() == MemberInfo.Role.VOTER)
            .map(MemberInfo::id)
            .toList();
    return 2 * reachedBy(member).filter(other -> voters.contains(other.id())).count()
        > voters.size();
  }

  /** The list that all hold, once each of them shows in it as started. */
  Optional<List<MemberInfo>> agreedMembers() {
    List<TestMember> active = active();
    List<List<MemberInfo>> lists =
        active.stream().map(TestMember::knownMembers).distinct().toList();
    if (lists.size() != 1) return Optional.empty();
    List<String> names = lists.get(0).stream().map(MemberInfo::name).toList();
    return Optional.of(lists.get(0))
        .filter(list -> active.stream().allMatch(member -> names.contains(member.name())));
  }

  private boolean isAgreedLeader(TestMember member) {
    MemberStatus own = member.status();
    return own.leads()
        && reachesQuorum(member)
        && reachedBy(member)
            .map(TestMember::status)
            .allMatch(its -> its.leader() == own.id() && its.term() == own.term());
  }

  Stream<TestMember> reachedBy(TestMember member) {
    List<Long> ids = member.knownIds();
    return active().stream()
        .filter(other -> ids.contains(other.id()) && network.joins(member, other));
  }

  private String describe(TestMember member) {
    if (!member.hasStarted()) return member + ": never started";
    MemberStatus status = member.status();
    List<TestMember> unheard =
        all.stream().filter(other -> network.route(other, member).isCut()).toList();
    return "%s (%x): %s%s, term %d, leader %s, committed %d, applied %d, members %s%s%s"
        .formatted(
            member,
            member.id(),
            !member.isRunning() ? "stopped" : member.isPaused() ? "paused" : "running",
            member.isRemoved() ? ", removed" : "",
            status.term(),
            status.leader() == 0 ? "none" : nameOf(status.leader()),
            status.commitIndex(),
            status.appliedIndex(),
            status.members().stream()
                .map(known -> nameOf(known.id()) + " " + known.role())
                .toList(),
            unheard.isEmpty() ? "" : ", cut off from " + unheard,
            member.fault().map(fault -> ". " + fault).orElse(""));
  }

  private String nameOf(long id) {
    return network
        .find(member -> member.id() == id)
        .map(TestMember::name)
        .orElse("%x".formatted(id));
  }
}
