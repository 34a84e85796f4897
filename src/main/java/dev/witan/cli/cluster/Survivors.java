package dev.witan.cli.cluster;

import static java.util.Comparator.comparingLong;

import dev.witan.wire.etcd.StatusResponse;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * The members that still answer when the quorum is lost.
 *
 * @param statuses of those that gave one
 * @param <M> whatever the caller knows a member by
 */
public record Survivors<M>(Collection<M> members, Map<M, StatusResponse> statuses) {
  /** As in an election. A commit index lags behind what was acknowledged. */
  private static final Comparator<StatusResponse> BY_LOG =
      Comparator.<StatusResponse>comparingLong(status -> status.getWitanStatus().getLastLogTerm())
          .thenComparingLong(status -> status.getWitanStatus().getLastLogIndex());

  /** Those that did not tell where their log ends, as earlier releases do not. */
  List<M> unranked() {
    if (areEtcd()) return List.of();
    return members.stream().filter(member -> !statusOf(member).hasWitanStatus()).toList();
  }

  /**
   * The one whose log is the most up to date, as Raft judges it. Empty if that cannot be told,
   * since a guess could lose an acknowledged write.
   */
  Optional<M> furthestAhead() {
    if (members.size() > 1 && !unranked().isEmpty()) return Optional.empty();
    // Forcing an etcd cluster drops what the survivor does not know to be committed.
    Comparator<StatusResponse> rank =
        areEtcd() ? comparingLong(StatusResponse::getRaftIndex) : BY_LOG;
    return members.stream().max(Comparator.comparing(this::statusOf, rank));
  }

  /**
   * The one that sends the fullest backup. That holds only what its sender has applied, so a longer
   * log makes up for no entry that another has applied.
   */
  public M fullestBackup() {
    Comparator<StatusResponse> byState =
        comparingLong((StatusResponse status) -> status.getHeader().getRevision())
            .thenComparingLong(StatusResponse::getRaftAppliedIndex);
    return members.stream()
        .max(Comparator.comparing(this::statusOf, byState.thenComparing(BY_LOG)))
        .orElseThrow();
  }

  /** The one that is furthest ahead, if its log has entries which that backup lacks. */
  public Optional<M> aheadOfBackup() {
    long saved = statusOf(fullestBackup()).getRaftAppliedIndex();
    return furthestAhead()
        .filter(member -> statusOf(member).getWitanStatus().getLastLogIndex() > saved);
  }

  private boolean areEtcd() {
    return members.stream()
        .allMatch(
            member -> statuses.containsKey(member) && statusOf(member).getWitanVersion().isEmpty());
  }

  private StatusResponse statusOf(M member) {
    return statuses.getOrDefault(member, StatusResponse.getDefaultInstance());
  }
}
