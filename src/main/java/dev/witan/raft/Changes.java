package dev.witan.raft;

import static dev.witan.raft.config.ChangeRules.deny;

import dev.witan.raft.config.ChangeRules;
import dev.witan.raft.config.Configurations;
import dev.witan.wire.log.Entry;
import dev.witan.wire.log.Peer;
import dev.witan.wire.peer.Change;
import dev.witan.wire.peer.Denial;
import dev.witan.wire.peer.Denial.Reason;
import dev.witan.wire.peer.Envelope;
import dev.witan.wire.peer.LeaderReply;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** The leader's side of membership calls: one change at a time, and an answer for each caller. */
final class Changes {
  private record Arrival(Envelope call, long commit) {}

  private final RaftState node;
  private final Followers followers;
  private final ReadRounds rounds;
  private final long openingIndex;

  /** Calls whose change is having its turn, or is in the log and uncommitted. */
  private final List<Envelope> waiting = new ArrayList<>();

  /** Requests that a successor was asked to take over, and might still, however late. */
  private final Set<String> handedOver = new HashSet<>();

  /** Calls whose caller can be judged once all that was committed at their arrival is applied. */
  private final Deque<Arrival> unjudged = new ArrayDeque<>();

  private @Nullable PendingChange turn;
  private long lastChangeIndex;
  private long nextPromotion;

  /**
   * The inherited removal has the first turn, so that leavers cannot pass the lead back and forth.
   */
  Changes(
      RaftState node,
      Followers followers,
      ReadRounds rounds,
      long openingIndex,
      @Nullable Change inherited) {
    this.node = node;
    this.followers = followers;
    this.rounds = rounds;
    this.openingIndex = openingIndex;
    if (inherited != null) turn = new PendingChange(node, followers, rounds, inherited);
  }

  boolean isHandingOver() {
    return turn != null && turn.isHandingOver();
  }

  /** Starts a transfer that no caller asked for. False if another change is in the way. */
  boolean transferTo(long successor) {
    if (!isReady() || !isFree()) return false;
    Change transfer =
        Change.newBuilder().setKind(Change.Kind.TRANSFER).setTarget(successor).build();
    turn = new PendingChange(node, followers, rounds, transfer);
    return true;
  }

  void take(Envelope call) {
    // A retry that overtook its first attempt could be refused, and the attempt then succeed.
    boolean mustWait = !unjudged.isEmpty() || (isReady() && node.applied < node.commit());
    if (call.getCall().hasCaller() && mustWait) {
      unjudged.add(new Arrival(call, node.commit()));
    } else {
      judge(call);
    }
  }

  private void judge(Envelope call) {
    Change change = call.getCall().getChange();
    boolean known =
        ChangeRules.decision(node.configuration(), change.getRequestId()).isPresent()
            || (turn != null && turn.change.getRequestId().equals(change.getRequestId()));
    if (change.getKind() == Change.Kind.LIST || leadsAsAsked(change)) {
      rounds.whenCurrent(call, () -> accept(call));
    } else if (known) {
      if (ChangeRules.isDecided(node.configuration(), change)
          || (turn != null && turn.change.equals(change))) {
        waiting.add(call);
      } else {
        refuse(call, ChangeRules.reusedRequestId());
      }
    } else if (!isReady()) {
      refuse(call, deny(Reason.LEADER_NOT_READY, "The leader was only just elected. Try again."));
    } else if (call.getCall().hasCaller()
        && !node.mayChangeMembers.test(call.getCall().getCaller())) {
      refuse(
          call,
          deny(
              Reason.PERMISSION_DENIED,
              "Only root may change the members. Authenticate as a user with that role."));
    } else if (!isFree()) {
      refuse(
          call,
          deny(Reason.CHANGE_IN_PROGRESS, "Another change of members is under way. Try again."));
    } else {
      turn = new PendingChange(node, followers, rounds, change);
      waiting.add(call);
    }
  }

  /** Returns whether a configuration was appended. */
  boolean advance() {
    while (!unjudged.isEmpty() && unjudged.element().commit() <= node.applied)
      judge(unjudged.remove().call());
    if (!waiting.isEmpty())
      answer(change -> ChangeRules.isDecided(node.settledConfiguration(), change), this::accept);
    // Before that, a change of an earlier term may still be about to commit or to be overwritten.
    if (!isReady()) return false;
    if (isFree() && node.now >= nextPromotion) promoteWhoeverIsReady();
    if (turn == null) return false;

    Change change = turn.change;
    PendingChange.Step step = turn.advance();
    if (turn.isHandingOver()) handedOver.add(change.getRequestId());
    if (step instanceof PendingChange.Waiting) return false;
    turn = null;
    if (step instanceof PendingChange.Append append) {
      node.append(Entry.newBuilder().setConfiguration(append.next()));
      lastChangeIndex = node.log.lastIndex();
      return true;
    }
    // An abandoned handover may yet succeed, so its callers get no answer, and ask again.
    answer(
        change::equals,
        step instanceof PendingChange.Denied denied
            ? call -> refuse(call, denied.denial())
            : call -> {});
    return false;
  }

  private boolean isReady() {
    return node.commit() >= openingIndex && Configurations.isVoter(node.configuration(), node.id());
  }

  private boolean isFree() {
    return turn == null && lastChangeIndex <= node.commit();
  }

  private boolean leadsAsAsked(Change change) {
    boolean self = change.getTarget() == node.id();
    return (change.getKind() == Change.Kind.TRANSFER && self)
        || (change.getKind() == Change.Kind.STEP_DOWN && !self);
  }

  private void promoteWhoeverIsReady() {
    nextPromotion = node.now + node.tuning.heartbeatMillis();
    if (Configurations.voters(node.configuration()).size() >= node.rules.maxVoters()) return;
    for (Peer member : node.configuration().getMembersList()) {
      if (member.getPromoteWhenReady() && followers.get(member.getId()).isCaughtUp()) {
        Change promotion =
            Change.newBuilder().setKind(Change.Kind.PROMOTE).setTarget(member.getId()).build();
        turn = new PendingChange(node, followers, rounds, promotion);
        return;
      }
    }
  }

  private void answer(Predicate<Change> which, Consumer<Envelope> how) {
    List<Envelope> calls =
        waiting.stream().filter(call -> which.test(call.getCall().getChange())).toList();
    waiting.removeAll(calls);
    calls.forEach(how);
  }

  private void accept(Envelope call) {
    node.answer(
        call,
        LeaderReply.newBuilder().setMembers(node.settledConfiguration()).setLeader(node.id()));
  }

  private void refuse(Envelope call, Denial denial) {
    boolean inOtherHands = handedOver.contains(call.getCall().getChange().getRequestId());
    boolean conclusive = node.commit() >= openingIndex && !inOtherHands;
    node.answer(
        call,
        LeaderReply.newBuilder()
            .setDenial(denial.toBuilder().setConclusive(conclusive).setHandedOver(inOtherHands)));
  }
}
