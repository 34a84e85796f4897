package dev.witan.member.local;

import static java.util.concurrent.CompletableFuture.completedFuture;

import com.google.protobuf.Message;
import dev.witan.api.MembershipOutcome;
import dev.witan.api.MembershipRequest;
import dev.witan.member.observe.PollResult;
import dev.witan.member.replica.MemberStatus;
import dev.witan.member.upkeep.Quota;
import dev.witan.memory.HeapShares;
import dev.witan.store.auth.Access;
import dev.witan.store.kv.Answer;
import dev.witan.store.kv.StoreView;
import dev.witan.store.machine.MachineCatalog;
import dev.witan.watch.AppendWaiters;
import dev.witan.watch.TopicWaiters;
import dev.witan.watch.WatchRegistry;
import dev.witan.wire.Result;
import dev.witan.wire.etcd.LeaseKeepAliveResponse;
import dev.witan.wire.peer.LeaseDeadlines;
import dev.witan.wire.store.Caller;
import dev.witan.wire.store.Command;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletionStage;

/**
 * The member in this process, as the edge and discovery see it. Safe to call from any thread.
 *
 * <p>Every stage completes normally, by its timeout. Stages complete in batches on a shared
 * dispatcher, so what is chained to them must be brief.
 */
public interface LocalMember {
  /**
   * Replicates and applies a valid command. The answer is open, and its header holds only the
   * revision.
   */
  CompletionStage<Result<Answer>> submit(Command command, Duration timeout);

  /** The same, for a command whose answer holds no stored value. */
  default CompletionStage<Result<Message>> write(Command command, Duration timeout) {
    return submit(command, timeout).thenApply(done -> done.map(Answer::toMessage));
  }

  /** A view that holds every write acknowledged, by any member, before this call. */
  CompletionStage<Result<StoreView>> linearizableView(Duration timeout);

  /**
   * Renews a lease through the log, batched with others, even when writes are refused as overload.
   * The TTL is 0 if there is no such lease. The header holds only the revision.
   */
  CompletionStage<Result<LeaseKeepAliveResponse>> renewLease(
      long id, Caller caller, Duration timeout);

  /** What the lease has left by the leader's clock, or empty if there is no such lease. */
  CompletionStage<Result<Optional<Duration>>> leaseTimeLeft(long id, Duration timeout);

  /**
   * When the leases expire by the leader's clock. It has no deadlines if the leader cannot tell.
   */
  CompletionStage<Result<LeaseDeadlines>> leaseDeadlines(List<Long> ids, Duration timeout);

  /** What this member has applied, which may lag. */
  StoreView localView();

  /** False from a start until {@link #localView} has passed the {@code AccessFloor}. */
  default boolean knowsAccess() {
    return true;
  }

  /**
   * The local view, once it may be shown to clients. It needs no leader if {@link #knowsAccess}.
   */
  default CompletionStage<Result<StoreView>> serializableView(Duration timeout) {
    return completedFuture(Result.ok(localView()));
  }

  /**
   * Makes a membership call.
   *
   * @param patient whether to wait out refusals that pass by themselves, for callers that cannot
   *     see a reason
   */
  CompletionStage<MembershipOutcome> changeMembership(
      MembershipRequest request, Caller caller, boolean patient);

  /** The same, with the member's own authority. */
  default CompletionStage<MembershipOutcome> changeMembership(
      MembershipRequest request, boolean patient) {
    return changeMembership(request, Access.MEMBER, patient);
  }

  MemberStatus status();

  /** How long applying has made no progress while committed entries wait, if that is a stall. */
  long stalledMillis();

  /** Asks every member how it is, which takes up to a second and needs no leader. */
  CompletionStage<PollResult> pollMembers();

  /**
   * Whether this member knows no leader, and did not just lose one. A dead leader is forgotten at
   * once, so without an election timeout's grace every failover would look like an outage.
   */
  boolean isLeaderless();

  WatchRegistry watches();

  TopicWaiters topics();

  AppendWaiters appends();

  Quota quota();

  HeapShares heap();

  /** What the store takes of the disk. It is never less than what the quota counts. */
  long fileBytes();

  MachineCatalog machines();

  /** The edge adds its own metrics to it. */
  PrometheusRegistry metrics();
}
