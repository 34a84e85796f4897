package dev.witan.member;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.CompletableFuture.completedFuture;

import com.google.protobuf.ByteString;
import dev.witan.api.MembershipChange;
import dev.witan.api.MembershipOutcome;
import dev.witan.api.MembershipRequest;
import dev.witan.journal.Snapshots;
import dev.witan.journal.StorageException;
import dev.witan.member.MemberProtocol.Internal;
import dev.witan.member.alarm.CorruptionCheck;
import dev.witan.member.apply.Applied;
import dev.witan.member.apply.LogApplier;
import dev.witan.member.local.LocalMember;
import dev.witan.member.observe.PollResult;
import dev.witan.member.replica.Call;
import dev.witan.member.replica.MemberErrors;
import dev.witan.member.replica.MemberStatus;
import dev.witan.member.replica.MembershipCall;
import dev.witan.member.replica.Replica;
import dev.witan.member.start.AccessFloor;
import dev.witan.member.start.Enrolment;
import dev.witan.member.start.Forcing;
import dev.witan.member.start.MemberException;
import dev.witan.member.start.Recovery;
import dev.witan.member.start.Resources;
import dev.witan.member.upkeep.Quota;
import dev.witan.memory.HeapShares;
import dev.witan.net.Clocks;
import dev.witan.raft.config.Configurations;
import dev.witan.raft.log.DurableState;
import dev.witan.store.Alarms;
import dev.witan.store.Store;
import dev.witan.store.index.IndexWeights;
import dev.witan.store.kv.Answer;
import dev.witan.store.kv.StoreErrors;
import dev.witan.store.kv.StoreView;
import dev.witan.store.machine.MachineCatalog;
import dev.witan.store.machine.MachineException;
import dev.witan.watch.AppendWaiters;
import dev.witan.watch.TopicWaiters;
import dev.witan.watch.WatchRegistry;
import dev.witan.wire.Result;
import dev.witan.wire.Ropes;
import dev.witan.wire.etcd.AlarmType;
import dev.witan.wire.etcd.LeaseKeepAliveResponse;
import dev.witan.wire.log.LogWrite;
import dev.witan.wire.peer.LeaseDeadlines;
import dev.witan.wire.peer.LeaseIds;
import dev.witan.wire.store.Caller;
import dev.witan.wire.store.Command;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Executor;
import org.apache.pekko.actor.typed.ActorRef;
import org.apache.pekko.actor.typed.ActorSystem;
import org.apache.pekko.actor.typed.Props;

/** Starts a member actor, and is the handle to it. */
public final class Member implements LocalMember {
  /** More than a command adds to its request. */
  private static final int ENVELOPE_BYTES = 1 << 20;

  /** The store just after the entry with this index. */
  public record Progress(long index, StoreView view) {}

  private final ActorRef<MemberProtocol.Command> actor;
  private final MemberAsks asks;
  private final MemberState shared;
  private final Resources resources;

  private Member(
      ActorRef<MemberProtocol.Command> actor,
      MemberAsks asks,
      MemberState shared,
      Resources resources) {
    this.resources = resources;
    this.asks = asks;
    this.actor = actor;
    this.shared = shared;
  }

  /**
   * Blocks until the member has recovered its data. The system needs the journal's settings.
   *
   * @param callers runs what is chained to answers, and follows the store for watchers
   */
  public static Member start(ActorSystem<?> system, Executor callers, Resources resources)
      throws MemberException, StorageException {
    var shared =
        new MemberState(
            callers, Quota.of(resources.settings(), resources.heap()), resources.heap());
    shared.measureMachines(resources.machines().counters);
    var actor = system.systemActorOf(Recovering.create(resources, shared), "member", Props.empty());
    shared.fail = () -> actor.tell(new Internal.Fail(MemberActor.FAULT));
    Recovery recovery = recover(resources, shared);
    resources.files().onFailure(message -> actor.tell(new Internal.Fail(message)));
    DurableState state = recovery.state(resources.directory().path());
    Replica.Start start = Enrolment.resolve(resources, state);
    Optional<LogWrite> forcing = Forcing.plan(resources, start, state);
    if (forcing.isPresent()) {
      actor.tell(new Internal.Prepend(forcing.get()));
      await(shared.prepended);
      Forcing.done(resources);
      recovery.addLast(forcing.get());
      state = recovery.state(resources.directory().path());
    }
    LogApplier machine = recovery.machine();
    Applied first = machine.applied();
    shared.accessFloor = AccessFloor.of(start.self().id(), start.seed(), state)::isPassedBy;
    actor.tell(
        new Internal.Begin(
            start, state, machine, recovery.schedule(resources.settings().snapshotCount())));
    await(shared.begun);
    shared.noteProgress(first);
    var member =
        new Member(actor, new MemberAsks(actor, system.scheduler(), shared), shared, resources);
    shared.corruptionCheck =
        system.systemActorOf(
                CorruptionCheck.create(member, resources, state.lastIndex() > 0),
                "corruption-check",
                Props.empty())
            ::tell;
    return member;
  }

  /** Frees the heap of a member that has ended, and whose ports are closed. */
  public void forgetStore() {
    shared.forgetStore();
  }

  /** Lets the member act. Until then a start that fails has founded nothing. */
  public void begin() {
    actor.tell(new Internal.Go());
  }

  /** Completes once the member knows its cluster and a leader, and fails if it stops before. */
  public CompletionStage<Void> ready() {
    return shared.ready.minimalCompletionStage();
  }

  public CompletionStage<Ending> ended() {
    return shared.ended.minimalCompletionStage();
  }

  /** Empty while it runs. */
  public Optional<Ending> ending() {
    return shared.ended.isDone() ? Optional.of(shared.ended.join()) : Optional.empty();
  }

  /** Whether the member, now ended, left its cluster and asked for its data to be deleted. */
  public boolean isDataUnwanted() {
    return shared.dataUnwanted;
  }

  public DiscoveryHandle discovery() {
    return new DiscoveryHandle(actor, asks, resources);
  }

  public Progress progress() {
    return shared.progress;
  }

  /** Passes the lead on, if this member has it and another can take it in time. */
  public CompletionStage<MembershipOutcome> handOver(Duration timeout) {
    var transfer =
        MembershipRequest.of(new MembershipChange.TransferLeadership(OptionalLong.empty()));
    return changeMembership(transfer.withTimeout(timeout).withoutForwarding(), true);
  }

  public CompletionStage<Ending> stop() {
    actor.tell(new Internal.Stop(""));
    return ended();
  }

  @Override
  public CompletionStage<Result<Answer>> submit(Command command, Duration timeout) {
    int bytes = command.getSerializedSize() - ENVELOPE_BYTES;
    // A member that cannot take the entry could never get past it.
    if (bytes > Configurations.COMMON_REQUEST_BYTES
        && bytes > Configurations.largestRequest(status().configuration()))
      return completedFuture(Result.failed(MemberErrors.TOO_LARGE_FOR_A_MEMBER));
    StoreView view = shared.view;
    return switch (shared.quota.judge(view, command, shared.heldWrites.growing())) {
      case FITS ->
          command.getCompact().getPhysical()
              ? compactPhysically(command, timeout)
              : propose(command, timeout);
      case WAIT -> enqueue(command, timeout, true);
      case NO_SPACE ->
          Alarms.isRaised(view.alarms(), AlarmType.NOSPACE)
              ? completedFuture(Result.failed(StoreErrors.NO_SPACE))
              : refuseIfStillFull(command, timeout);
    };
  }

  /** The view may lag behind a deletion, and an alarm stops the whole cluster's writes. */
  private CompletionStage<Result<Answer>> refuseIfStillFull(Command command, Duration timeout) {
    long deadline = Clocks.millis() + timeout.toMillis();
    return linearizableView(timeout)
        .thenCompose(read -> shared.onceSwept(read, deadline))
        .thenCompose(
            read -> {
              Duration left = Duration.ofMillis(Math.max(0, deadline - Clocks.millis()));
              if (read instanceof Result.Failed<StoreView> failed)
                return completedFuture(Result.failed(failed.error()));
              if (shared.quota.limitMet(shared.view, command).isEmpty())
                return enqueue(command, left, true);
              return propose(Quota.alarm(status().id(), AlarmType.NOSPACE), left)
                  .thenApply(raised -> Result.failed(StoreErrors.NO_SPACE));
            });
  }

  private CompletionStage<Result<Answer>> compactPhysically(Command command, Duration timeout) {
    long deadline = Clocks.millis() + timeout.toMillis();
    return propose(command, timeout).thenCompose(result -> shared.onceSwept(result, deadline));
  }

  private CompletionStage<Result<Answer>> propose(Command command, Duration timeout) {
    return enqueue(command, timeout, false);
  }

  private CompletionStage<Result<Answer>> enqueue(Command command, Duration timeout, boolean held) {
    ByteString bytes = Ropes.of(command.toByteString());
    long growth = IndexWeights.growthOf(command);
    Call<Answer> call = Call.within(timeout);
    shared.metrics.pendingProposals.increment();
    if (!held) shared.heldWrites.admit(growth, call);
    queue(
        shared.intake,
        held ? new QueuedCall.HeldWrite(bytes, growth, call) : new QueuedCall.Write(bytes, call),
        bytes.size());
    return call.answer().thenApply(shared.metrics::proposalEnded);
  }

  private void queue(CallQueue intake, QueuedCall call, int size) {
    if (intake.offer(call, size)) actor.tell(new Internal.CallsArrived());
  }

  @Override
  public CompletionStage<Result<StoreView>> linearizableView(Duration timeout) {
    Call<Applied> call = Call.within(timeout);
    queue(shared.intake, new QueuedCall.Read(call), 0);
    return call.answer().thenApply(read -> read.map(Applied::view));
  }

  @Override
  public CompletionStage<MembershipOutcome> changeMembership(
      MembershipRequest request, Caller caller, boolean patient) {
    return asks.changeMembership(MembershipCall.of(request, caller, patient, Clocks.millis()));
  }

  @Override
  public CompletionStage<Result<LeaseKeepAliveResponse>> renewLease(
      long id, Caller caller, Duration timeout) {
    Call<LeaseKeepAliveResponse> call = Call.within(timeout);
    queue(shared.urgent, new QueuedCall.RenewLease(id, caller, call), 0);
    return call.answer();
  }

  @Override
  public CompletionStage<Result<Optional<Duration>>> leaseTimeLeft(long id, Duration timeout) {
    Call<Optional<Duration>> call = Call.within(timeout);
    queue(shared.intake, new QueuedCall.AskTimeLeft(id, call), 0);
    return call.answer();
  }

  @Override
  public CompletionStage<Result<LeaseDeadlines>> leaseDeadlines(List<Long> ids, Duration timeout) {
    LeaseIds asked = LeaseIds.newBuilder().addAllIds(ids).build();
    Call<LeaseDeadlines> call = Call.within(timeout);
    queue(shared.intake, new QueuedCall.AskDeadlines(asked, call), asked.getSerializedSize());
    return call.answer();
  }

  @Override
  public WatchRegistry watches() {
    return shared.watches;
  }

  @Override
  public TopicWaiters topics() {
    return shared.topics;
  }

  @Override
  public AppendWaiters appends() {
    return shared.appends;
  }

  @Override
  public MachineCatalog machines() {
    return resources.machines();
  }

  @Override
  public Quota quota() {
    return shared.quota;
  }

  @Override
  public HeapShares heap() {
    return shared.heap;
  }

  @Override
  public long fileBytes() {
    return shared.fileBytes();
  }

  @Override
  public PrometheusRegistry metrics() {
    return shared.metrics.registry;
  }

  @Override
  public StoreView localView() {
    return shared.view;
  }

  @Override
  public boolean knowsAccess() {
    return shared.accessKnown.isDone();
  }

  @Override
  public CompletionStage<Result<StoreView>> serializableView(Duration timeout) {
    if (knowsAccess()) return completedFuture(Result.ok(shared.view));
    // The floor may be an entry that never commits, so being up to date does as well.
    var caughtUp =
        linearizableView(timeout)
            .thenApply(read -> read.map(view -> shared.accessKnown.complete(Result.ok(true))));
    return caughtUp.applyToEither(shared.accessKnown, known -> known.map(unused -> shared.view));
  }

  @Override
  public MemberStatus status() {
    return shared.status;
  }

  @Override
  public long stalledMillis() {
    return shared.stalledMillis();
  }

  @Override
  public CompletionStage<PollResult> pollMembers() {
    return shared.poll.take(actor, resources.transport(), shared);
  }

  @Override
  public boolean isLeaderless() {
    return shared.status.leader() == 0 && Clocks.millis() >= shared.successorDue;
  }

  /** The journal reads ahead on its own thread. */
  private static Recovery recover(Resources resources, MemberState shared)
      throws MemberException, StorageException {
    try {
      Snapshots.Loaded<Store> snapshot = resources.files().load(resources.log()::info);
      snapshot.state().use(resources.machines());
      var recovery =
          new Recovery(snapshot, resources.heap(), resources.heap().of(HeapShares.Share.LOG_TAIL));
      for (List<LogWrite> writes = shared.replayed.take();
          !writes.isEmpty();
          writes = shared.replayed.take()) {
        for (LogWrite write : writes) recovery.add(write);
      }
      await(shared.recovered);
      return recovery;
    } catch (MachineException e) {
      throw new MemberException(requireNonNull(e.getMessage()));
    } finally {
      shared.replayed.end();
    }
  }

  private static <T> T await(CompletableFuture<T> step) throws MemberException {
    try {
      return step.join();
    } catch (CompletionException e) {
      throw (MemberException) requireNonNull(e.getCause());
    }
  }
}
