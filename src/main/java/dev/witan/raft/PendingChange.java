package dev.witan.raft;

import static dev.witan.raft.config.ChangeRules.deny;
import static dev.witan.raft.config.Configurations.describe;
import static java.util.stream.Collectors.joining;

import dev.witan.raft.config.ChangeRules;
import dev.witan.raft.config.Configurations;
import dev.witan.wire.log.Configuration;
import dev.witan.wire.peer.Change;
import dev.witan.wire.peer.Denial;
import dev.witan.wire.peer.Denial.Reason;
import dev.witan.wire.peer.HandOver;
import java.util.Optional;
import java.util.function.LongPredicate;

/**
 * The one change that a leader is working on. It first polls the members, because a member that
 * answered a moment ago may be dead by now, then appends the change or hands over.
 */
final class PendingChange {
  sealed interface Step {}

  record Waiting() implements Step {}

  record Denied(Denial denial) implements Step {}

  record Append(Configuration next) implements Step {}

  /** The successor has not taken over in time, or no quorum has confirmed a refusal. */
  record Abandoned() implements Step {}

  final Change change;

  private final RaftState node;
  private final Followers followers;
  private final ReadRounds rounds;
  private long rollCall;
  private long deadline;
  private long successor;
  private long nextNudge;

  PendingChange(RaftState node, Followers followers, ReadRounds rounds, Change change) {
    this.node = node;
    this.followers = followers;
    this.rounds = rounds;
    this.change = change;
  }

  /** While this holds the log must not grow, or the successor would never be level with it. */
  boolean isHandingOver() {
    return successor != 0;
  }

  Step advance() {
    if (isHandingOver()) return handOver();

    if (rollCall == 0) {
      rollCall = rounds.demandRound();
      deadline = node.now + node.tuning.electionMillis();
    }
    LongPredicate present = id -> followers.get(id).readRound() >= rollCall;
    Optional<Denial> denial = node.rules.check(node.configuration(), change);
    if (denial.isPresent()) {
      // A deposed leader would refuse for good on the strength of a stale configuration.
      if (Configurations.isQuorum(node.configuration(), id -> id == node.id() || present.test(id)))
        return new Denied(denial.get());
      return node.now >= deadline ? new Abandoned() : new Waiting();
    }
    Configuration next = ChangeRules.apply(node.configuration(), change);
    LongPredicate fit = id -> present.test(id) && followers.get(id).isCaughtUp();
    Optional<Denial> obstacle = obstacle(next, present, fit);
    if (obstacle.isPresent()) {
      if (node.now >= deadline) return new Denied(obstacle.get());
      LongPredicate expected = id -> !followers.get(id).isOverdue();
      return obstacle(next, expected, expected).<Step>map(Denied::new).orElseGet(Waiting::new);
    }
    if (!needsSuccessor()) return new Append(next);
    successor = successorAmong(fit).orElseThrow();
    deadline = node.now + node.tuning.electionMillis();
    return handOver();
  }

  private Optional<Denial> obstacle(Configuration next, LongPredicate present, LongPredicate fit) {
    long target = change.getTarget();
    if (change.getKind() == Change.Kind.PROMOTE
        && !(followers.get(target).isCaughtUp() && present.test(target))) {
      return Optional.of(
          deny(
              Reason.LEARNER_NOT_CAUGHT_UP,
              "Learner %s is silent or still behind the leader. Start it, and let it catch up."
                  .formatted(describe(next, target))));
    }
    LongPredicate live = id -> id == node.id() || present.test(id);
    if (node.rules.strict() && !Configurations.isQuorum(next, live)) {
      String silent =
          Configurations.voters(next).stream()
              .filter(voter -> !live.test(voter.getId()))
              .map(voter -> describe(next, voter.getId()))
              .collect(joining(", "));
      return Optional.of(
          deny(
              Reason.WOULD_LOSE_QUORUM,
              "Too few of the resulting voters answer. Start or remove these first: "
                  + silent
                  + "."));
    }
    if (needsSuccessor() && successorAmong(fit).isEmpty()) {
      return Optional.of(
          deny(
              Reason.SUCCESSOR_NOT_READY,
              "The voter to take the lead is silent or behind. Start it, and let it catch up."));
    }
    return Optional.empty();
  }

  private boolean needsSuccessor() {
    return switch (change.getKind()) {
      case TRANSFER, STEP_DOWN -> true;
      case REMOVE -> change.getTarget() == node.id();
      default -> false;
    };
  }

  private Optional<Long> successorAmong(LongPredicate fit) {
    return followers.bestVoter(
        id ->
            fit.test(id) && (change.getKind() != Change.Kind.TRANSFER || id == change.getTarget()));
  }

  private Step handOver() {
    if (node.now >= deadline) return new Abandoned();
    if (node.now >= nextNudge && followers.get(successor).match() == node.log.lastIndex()) {
      nextNudge = node.now + node.tuning.heartbeatMillis();
      var handOver = HandOver.newBuilder();
      if (change.getKind() == Change.Kind.REMOVE) handOver.setRemoval(change);
      node.send(node.to(successor).setHandOver(handOver));
    }
    return new Waiting();
  }
}
