package dev.witan.member.replica;

import static java.util.Objects.requireNonNull;

import dev.witan.api.MemberInfo;
import dev.witan.api.MembershipChange;
import dev.witan.api.MembershipChange.AddLearner;
import dev.witan.api.MembershipChange.AddVoter;
import dev.witan.api.MembershipChange.Leave;
import dev.witan.api.MembershipChange.LeaveById;
import dev.witan.api.MembershipChange.ListMembers;
import dev.witan.api.MembershipChange.Promote;
import dev.witan.api.MembershipChange.Remove;
import dev.witan.api.MembershipChange.TransferLeadership;
import dev.witan.api.MembershipChange.UpdatePeerUrls;
import dev.witan.api.MembershipOutcome;
import dev.witan.api.MembershipRequest;
import dev.witan.api.RefusalReason;
import dev.witan.raft.config.Configurations;
import dev.witan.wire.log.Configuration;
import dev.witan.wire.log.Peer;
import dev.witan.wire.peer.Change;
import dev.witan.wire.peer.Change.Kind;
import java.net.URI;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Optional;

/** Translates between what callers see of membership and what members exchange. */
public final class MembershipRequests {
  private static final Duration MAX_TIMEOUT = Duration.ofMinutes(10);
  private static final int MAX_REQUEST_ID_CHARS = 128;
  private static final int MAX_URLS = 16;
  private static final int MAX_URL_CHARS = 512;

  private MembershipRequests() {}

  /** A leave that names its member is that member's own, and to any other a removal. */
  public static MembershipChange asTakenBy(long self, MembershipChange change) {
    if (!(change instanceof LeaveById leave)) return change;
    return leave.memberId() == self ? new Leave(leave.deleteData()) : new Remove(leave.memberId());
  }

  /**
   * The change in its one spelling, so that a retry equals the first try. The request must have an
   * id.
   *
   * @throws IllegalArgumentException naming cause and remedy
   */
  static Change toChange(MembershipRequest request, long self) {
    String requestId = request.requestId().orElseThrow();
    if (requestId.isEmpty() || requestId.length() > MAX_REQUEST_ID_CHARS) {
      throw new IllegalArgumentException(
          "A request id has 1 to %d characters. Give one such, or none."
              .formatted(MAX_REQUEST_ID_CHARS));
    }
    if (request.timeout().isNegative() || request.timeout().compareTo(MAX_TIMEOUT) > 0) {
      throw new IllegalArgumentException("The timeout is out of range. Give at most ten minutes.");
    }
    var change = Change.newBuilder().setRequestId(requestId);
    MembershipChange asked = asTakenBy(self, request.change());
    if (asked instanceof AddVoter add)
      return addition(change.setKind(Kind.ADD_VOTER), add.peerUrls());
    if (asked instanceof AddLearner add)
      return addition(change.setKind(Kind.ADD_LEARNER), add.peerUrls());
    if (asked instanceof Promote promote)
      return change.setKind(Kind.PROMOTE).setTarget(promote.memberId()).build();
    if (asked instanceof Remove remove)
      return change.setKind(Kind.REMOVE).setTarget(remove.memberId()).build();
    if (asked instanceof Leave) return change.setKind(Kind.REMOVE).setTarget(self).build();
    if (asked instanceof ListMembers) return change.setKind(Kind.LIST).build();
    if (asked instanceof UpdatePeerUrls update) {
      return change
          .setKind(Kind.UPDATE)
          .setTarget(update.memberId())
          .addAllPeerUrls(urls(update.peerUrls()))
          .build();
    }
    if (asked instanceof TransferLeadership transfer) {
      return change
          .setKind(transfer.memberId().isPresent() ? Kind.TRANSFER : Kind.STEP_DOWN)
          .setTarget(transfer.memberId().orElse(0))
          .build();
    }
    throw new AssertionError("Unhandled change: " + asked);
  }

  /** Safe to add to a clock, even for a request that is about to be refused. */
  public static Duration boundedTimeout(MembershipRequest request) {
    return request.timeout().isNegative()
        ? Duration.ZERO
        : Collections.min(List.of(request.timeout(), MAX_TIMEOUT));
  }

  /**
   * The outcome of a request to which the member gave none.
   *
   * @param taken false if it is certain that the member never looked at it
   */
  public static MembershipOutcome unanswered(MembershipRequest request, long self, boolean taken) {
    try {
      Change change = toChange(request, self);
      return taken && change.getKind() != Kind.LIST
          ? new MembershipOutcome.LeaderGone(change.getRequestId(), change.getTarget())
          : new MembershipOutcome.NotLeader(
              change.getRequestId(), change.getTarget(), Optional.empty());
    } catch (IllegalArgumentException e) {
      return invalid(request, e);
    }
  }

  static MembershipOutcome invalid(MembershipRequest request, IllegalArgumentException cause) {
    long target = request.change() instanceof UpdatePeerUrls update ? update.memberId() : 0;
    return new MembershipOutcome.ClusterChangeNotPermitted(
        request.requestId().orElseThrow(),
        target,
        RefusalReason.INVALID_REQUEST,
        requireNonNull(cause.getMessage()));
  }

  static List<MemberInfo> members(Configuration configuration) {
    return configuration.getMembersList().stream().map(MembershipRequests::info).toList();
  }

  static MemberInfo info(Peer peer) {
    MemberInfo.Role learning =
        peer.getPromoteWhenReady() ? MemberInfo.Role.JOINING : MemberInfo.Role.LEARNER;
    return new MemberInfo(
        peer.getId(),
        peer.getProfile().getName(),
        peer.getPeerUrlsList().stream().map(URI::create).toList(),
        peer.getProfile().getClientUrlsList().stream().map(URI::create).toList(),
        peer.getVoter() ? MemberInfo.Role.VOTER : learning);
  }

  /** The id derives from the request, so that even an undecided outcome can name it. */
  private static Change addition(Change.Builder change, List<String> peerUrls) {
    change.addAllPeerUrls(urls(peerUrls));
    return change.setTarget(Configurations.digest(change.build().toByteArray())).build();
  }

  private static List<String> urls(List<String> given) {
    if (given.isEmpty()
        || given.size() > MAX_URLS
        || given.stream().anyMatch(url -> url.length() > MAX_URL_CHARS)) {
      throw new IllegalArgumentException(
          "Give 1 to %d peer URLs, each of at most %d characters, as http://host:port."
              .formatted(MAX_URLS, MAX_URL_CHARS));
    }
    try {
      return given.stream()
          .map(url -> MemberInfo.peerUrl(url).toString())
          .distinct()
          .sorted()
          .toList();
    } catch (IllegalArgumentException e) {
      throw new IllegalArgumentException("Invalid peer URL: " + e.getMessage(), e);
    }
  }
}
