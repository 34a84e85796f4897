package dev.witan.client.grpc;

import static java.util.concurrent.CompletableFuture.completedFuture;

import com.google.common.collect.Comparators;
import com.google.protobuf.Message;
import dev.witan.api.MembershipChange;
import dev.witan.api.MembershipRequest;
import dev.witan.wire.RpcError;
import dev.witan.wire.RpcException;
import dev.witan.wire.v1.Outcome;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.function.Predicate;
import org.apache.pekko.pattern.Patterns;

/**
 * Takes a membership call to an outcome, from member to member, under one request id. The outcome
 * is {@code leader_gone} if an earlier try may still commit. The stage fails only if the call is
 * refused for good before any could.
 */
public final class MembershipRetry {
  public static final Duration LONGEST = Duration.ofMinutes(10);

  /** For an outcome that is decided at the timeout to get here. */
  private static final Duration WAY_BACK = Duration.ofMillis(500);

  private static final Duration PAUSE_AFTER_OUTCOME = Duration.ofMillis(200);

  private final RemoteCluster cluster;
  private final MembershipRequest request;
  private final Optional<Predicate<Outcome>> waitsOut;
  private final long deadline;

  private MembershipRetry(
      RemoteCluster cluster, MembershipRequest request, Optional<Predicate<Outcome>> waitsOut) {
    this.cluster = cluster;
    this.request = request;
    this.waitsOut = waitsOut;
    deadline = System.nanoTime() + request.timeout().toNanos();
  }

  /** Ends at the first outcome that a member gives. */
  static CompletionStage<Outcome> untilAnswered(
      RemoteCluster cluster, Optional<Connection> first, MembershipRequest request) {
    return new MembershipRetry(cluster, request, Optional.empty()).attempt(first, false);
  }

  /** Also repeats the call after an outcome that may yet change, if {@code goOn} agrees. */
  public static CompletionStage<Outcome> untilFinal(
      RemoteCluster cluster, MembershipRequest request, Predicate<Outcome> goOn) {
    return new MembershipRetry(cluster, request, Optional.of(goOn))
        .attempt(Optional.empty(), false);
  }

  private CompletionStage<Outcome> attempt(Optional<Connection> member, boolean inDoubt) {
    // A try with little time left would turn a refusal that is being waited out into doubt.
    Duration timeout =
        waitsOut.isPresent()
            ? Comparators.min(request.timeout(), Comparators.min(cluster.timeout(), LONGEST))
            : Retries.until(deadline);
    return send(member, MembershipWire.call(request.withTimeout(timeout)), timeout.plus(WAY_BACK))
        .handle(
            (outcome, failure) ->
                failure == null
                    ? answered(outcome, inDoubt)
                    : failed(RpcError.of(failure), inDoubt))
        .thenCompose(next -> next);
  }

  private <Q extends Message> CompletionStage<Outcome> send(
      Optional<Connection> member, MembershipWire.Request<Q> call, Duration timeout) {
    // Whoever can wait asks a member without a leader too, since a removed one knows the outcome.
    boolean needsLeader = waitsOut.isEmpty();
    return member.isPresent()
        ? cluster.callAt(member.get(), call.rpc(), call.message(), timeout, needsLeader)
        : cluster.call(call.rpc(), call.message(), timeout, needsLeader);
  }

  private CompletionStage<Outcome> answered(Outcome outcome, boolean inDoubt) {
    if (outcome.getOutcome() == Outcome.Kind.ok) return completedFuture(outcome);
    if (outcome.getOutcome() != Outcome.Kind.cluster_change_not_permitted)
      cluster.leave(cluster.latest());
    return proceed(outcome, inDoubt, waitsOut.isPresent(), PAUSE_AFTER_OUTCOME);
  }

  private CompletionStage<Outcome> failed(RpcError error, boolean earlierInDoubt) {
    boolean inDoubt =
        error.inDoubt() && !(request.change() instanceof MembershipChange.ListMembers);
    if (!error.isPassing() && !inDoubt && !earlierInDoubt)
      return CompletableFuture.failedStage(new RpcException(error));
    var outcome =
        Outcome.newBuilder()
            .setOutcome(inDoubt ? Outcome.Kind.leader_gone : Outcome.Kind.not_leader)
            .setMemberId(MembershipWire.targetOf(request.change()))
            .setRetryable(error.isPassing());
    return proceed(outcome.build(), earlierInDoubt, true, Retries.PAUSE);
  }

  private CompletionStage<Outcome> proceed(
      Outcome outcome, boolean earlierInDoubt, boolean wanted, Duration pause) {
    boolean inDoubt = earlierInDoubt || outcome.getOutcome() == Outcome.Kind.leader_gone;
    boolean again =
        wanted
            && outcome.getRetryable()
            && (MembershipWire.isRepeatable(request.change()) || !inDoubt)
            && Retries.until(deadline).compareTo(pause.plus(Retries.PAUSE)) > 0
            && waitsOut.map(goOn -> goOn.test(outcome)).orElse(true);
    if (again)
      return Patterns.after(
          pause, cluster.retries().system(), () -> attempt(Optional.empty(), inDoubt));
    return completedFuture(
        inDoubt ? outcome.toBuilder().setOutcome(Outcome.Kind.leader_gone).build() : outcome);
  }
}
