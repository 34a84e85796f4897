package dev.witan.raft.config;

import static dev.witan.raft.config.Configurations.describe;

import dev.witan.wire.log.Configuration;
import dev.witan.wire.log.Decision;
import dev.witan.wire.log.Peer;
import dev.witan.wire.peer.Change;
import dev.witan.wire.peer.Denial;
import dev.witan.wire.peer.Denial.Reason;
import java.util.Collections;
import java.util.Optional;

/**
 * Which changes a configuration allows, whoever is alive, and what each makes of it.
 *
 * @param maxVoters where the leader's own promotions stop
 * @param strict whether a change must also leave a quorum of live voters
 */
public record ChangeRules(int maxLearners, int maxVoters, boolean strict) {
  static final int MAX_MEMBERS = 64;
  static final int REMEMBERED_DECISIONS = 256;

  public static Denial deny(Reason reason, String message) {
    return Denial.newBuilder().setReason(reason).setMessage(message).build();
  }

  static long digest(Change change) {
    return Configurations.digest(change.toByteArray());
  }

  public static Optional<Decision> decision(Configuration configuration, String requestId) {
    return configuration.getDecisionsList().stream()
        .filter(decision -> decision.getRequestId().equals(requestId))
        .findAny();
  }

  /** Whether this very change, under its request id, led to the configuration. */
  public static boolean isDecided(Configuration configuration, Change change) {
    return decision(configuration, change.getRequestId())
        .filter(decision -> decision.getChangeDigest() == digest(change))
        .isPresent();
  }

  public Optional<Denial> check(Configuration configuration, Change change) {
    if (change.getKind() == Change.Kind.ADD_VOTER || change.getKind() == Change.Kind.ADD_LEARNER) {
      return checkUrls(configuration, change).or(() -> checkAddition(configuration, change));
    }
    String who = describe(configuration, change.getTarget());
    Peer target = Configurations.find(configuration, change.getTarget()).orElse(null);
    if (target == null) {
      return denyIf(
          true,
          Reason.UNKNOWN_MEMBER,
          configuration.getRemovedList().contains(change.getTarget())
              ? "Member " + who + " has been removed already."
              : "The cluster has no member " + who + ". List the members for their ids.");
    }
    return switch (change.getKind()) {
      case PROMOTE ->
          denyIf(target.getVoter(), Reason.NOT_A_LEARNER, "Member " + who + " is a voter already.");
      case REMOVE, STEP_DOWN ->
          denyIf(
              target.getVoter() && Configurations.voters(configuration).size() == 1,
              Reason.LAST_VOTER,
              "Member " + who + " is the only voter. Add another first.");
      case TRANSFER ->
          denyIf(
              !target.getVoter(),
              Reason.NOT_A_VOTER,
              "Member " + who + " is a learner. Promote it first.");
      case UPDATE -> checkUrls(configuration, change);
      default ->
          denyIf(
              true,
              Reason.INVALID_REQUEST,
              "The leader does not know this kind of change. Upgrade it first.");
    };
  }

  /** The configuration after a change that {@link #check} allows. */
  public static Configuration apply(Configuration configuration, Change change) {
    Peer.Builder target =
        Configurations.find(configuration, change.getTarget())
            .map(Peer::toBuilder)
            .orElse(Peer.newBuilder().setId(change.getTarget()));
    switch (change.getKind()) {
      case ADD_VOTER -> target.addAllPeerUrls(change.getPeerUrlsList()).setPromoteWhenReady(true);
      case ADD_LEARNER, UPDATE -> target.clearPeerUrls().addAllPeerUrls(change.getPeerUrlsList());
      case PROMOTE -> target.setVoter(true).setPromoteWhenReady(false);
      default -> {}
    }
    if (change.getIncarnation() != 0) {
      target.setIncarnation(change.getIncarnation()).getProfileBuilder().setName(change.getName());
    }
    Configuration.Builder next =
        (change.getKind() == Change.Kind.REMOVE
                ? Configurations.without(configuration, change.getTarget())
                : Configurations.with(configuration, target.build()))
            .toBuilder();
    // The leader's own promotions have no caller who could retry.
    if (change.getRequestId().isEmpty()) return next.build();
    if (next.getDecisionsCount() == REMEMBERED_DECISIONS) next.removeDecisions(0);
    return next.addDecisions(
            Decision.newBuilder()
                .setRequestId(change.getRequestId())
                .setChangeDigest(digest(change)))
        .build();
  }

  public static Denial reusedRequestId() {
    return deny(
        Reason.INVALID_REQUEST,
        "The request id belongs to another change, which may have been made. If this call is meant as a retry, "
            + "it differs from the first try: do not send it under a new id, but list the members to see what was done.");
  }

  private Optional<Denial> checkAddition(Configuration configuration, Change change) {
    // The id derives from the request, so this is a replay from before the remembered decisions.
    if (Configurations.ids(configuration).contains(change.getTarget())
        || configuration.getRemovedList().contains(change.getTarget())) {
      return Optional.of(reusedRequestId());
    }
    long learners =
        configuration.getMembersList().stream()
            .filter(member -> !member.getVoter() && !member.getPromoteWhenReady())
            .count();
    if (change.getKind() == Change.Kind.ADD_LEARNER && learners >= maxLearners) {
      return denyIf(
          true,
          Reason.TOO_MANY_LEARNERS,
          "The cluster has the %d learners that --max-learners allows. Promote or remove one, or raise that."
              .formatted(maxLearners));
    }
    return denyIf(
        configuration.getMembersCount() >= MAX_MEMBERS,
        Reason.TOO_MANY_LEARNERS,
        "A cluster has at most %d members. Remove one first.".formatted(MAX_MEMBERS));
  }

  private static Optional<Denial> checkUrls(Configuration configuration, Change change) {
    return configuration.getMembersList().stream()
        .filter(other -> other.getId() != change.getTarget())
        .filter(other -> !Collections.disjoint(other.getPeerUrlsList(), change.getPeerUrlsList()))
        .findFirst()
        .map(
            other ->
                deny(
                    Reason.PEER_URL_IN_USE,
                    "Member %s has that peer URL. If an earlier try added it, nothing is left to do. If not, choose another URL, or remove it if it is gone for good."
                        .formatted(describe(configuration, other.getId()))));
  }

  private static Optional<Denial> denyIf(boolean condition, Reason reason, String message) {
    return condition ? Optional.of(deny(reason, message)) : Optional.empty();
  }
}
