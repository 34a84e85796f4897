package dev.witan.client;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.witan.api.MembershipChange;
import dev.witan.api.MembershipOutcome;
import dev.witan.api.MembershipRequest;
import dev.witan.api.RefusalReason;
import dev.witan.client.grpc.Backend;
import dev.witan.client.grpc.Failures;
import dev.witan.client.grpc.MembershipRetry;
import dev.witan.client.grpc.MembershipWire;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.CompletionStage;

/** Refuses the membership requests that are malformed, or that no retry could repeat safely. */
final class MembershipCommands {
  private MembershipCommands() {}

  static CompletionStage<MembershipOutcome> run(Backend backend, MembershipRequest request) {
    String id = UUID.randomUUID().toString();
    Optional<String> flaw;
    try {
      id = request.requestId().orElse(id);
      flaw = flawIn(request, backend.failsOver());
    } catch (RuntimeException e) {
      flaw = Optional.of(Failures.malformed(e).message());
    }
    return flaw.isEmpty()
        ? backend.changeMembership(request.withRequestId(id))
        : completedFuture(
            new MembershipOutcome.ClusterChangeNotPermitted(
                id, 0, RefusalReason.INVALID_REQUEST, flaw.get()));
  }

  private static Optional<String> flawIn(MembershipRequest request, boolean failsOver) {
    MembershipChange change = requireNonNull(request.change(), "change");
    if (request.timeout().isNegative() || request.timeout().compareTo(MembershipRetry.LONGEST) > 0)
      return Optional.of("The timeout is out of range. Give at most ten minutes.");
    if (change instanceof MembershipChange.Leave && failsOver)
      return Optional.of(
          "This client can fail over, so a retry of Leave could reach another member and remove that one. "
              + "Send LeaveById, with the id of the member that is to leave.");
    if (!MembershipWire.isRepeatable(change))
      return request
          .requestId()
          .map(
              id ->
                  "A transfer with a request id must name the voter that is to lead, or each retry would move the lead again.");
    // On the wire, that would leave the choice to whoever is asked.
    boolean namesZero =
        MembershipWire.targetOf(change) == 0
            && (change instanceof MembershipChange.LeaveById
                || change instanceof MembershipChange.TransferLeadership);
    return namesZero
        ? Optional.of("No member has the id 0. List the members for their ids.")
        : Optional.empty();
  }
}
