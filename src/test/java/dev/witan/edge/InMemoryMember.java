package dev.witan.edge;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static org.assertj.core.api.Assertions.assertThat;

import dev.witan.api.MembershipOutcome;
import dev.witan.api.MembershipRequest;
import dev.witan.member.local.LocalMember;
import dev.witan.member.observe.PollResult;
import dev.witan.member.replica.MemberErrors;
import dev.witan.member.replica.MemberStatus;
import dev.witan.member.upkeep.Quota;
import dev.witan.memory.HeapShares;
import dev.witan.raft.Contact;
import dev.witan.store.Store;
import dev.witan.store.kv.Answer;
import dev.witan.store.kv.StoreView;
import dev.witan.store.machine.MachineCatalog;
import dev.witan.support.MemoryEngine;
import dev.witan.watch.AppendWaiters;
import dev.witan.watch.TopicWaiters;
import dev.witan.watch.WatchRegistry;
import dev.witan.wire.Result;
import dev.witan.wire.RpcError;
import dev.witan.wire.etcd.LeaseKeepAliveResponse;
import dev.witan.wire.log.Configuration;
import dev.witan.wire.log.Peer;
import dev.witan.wire.log.Position;
import dev.witan.wire.log.Profile;
import dev.witan.wire.peer.LeaseDeadlines;
import dev.witan.wire.store.Caller;
import dev.witan.wire.store.Command;
import dev.witan.wire.store.LeaseRenewals;
import dev.witan.wire.store.LeaseTtls;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.atomic.AtomicInteger;

/** A member without a log, which notes what the edge asks of it. */
public final class InMemoryMember implements LocalMember {
  public static final long CLUSTER = 77;
  public static final long VOTER = 1;
  public static final long LEARNER = 2;
  public static final long TERM = 5;

  private static final Configuration CONFIGURATION =
      Configuration.newBuilder()
          .setClusterId(CLUSTER)
          .addMembers(
              Peer.newBuilder()
                  .setId(VOTER)
                  .setVoter(true)
                  .addPeerUrls("http://ada:2380")
                  .setProfile(Profile.newBuilder().setName("ada").addClientUrls("http://ada:2379")))
          .addMembers(Peer.newBuilder().setId(LEARNER))
          .build();

  private final Store store = new Store(new MemoryEngine(), 200_000);
  private final AtomicInteger watchTasks = new AtomicInteger();
  private final WatchRegistry watches =
      new WatchRegistry(
          task -> {
            watchTasks.incrementAndGet();
            task.run();
          });
  public final AtomicInteger polls = new AtomicInteger();
  volatile PrometheusRegistry metrics;

  public volatile long id = VOTER;
  public volatile long leader = VOTER;

  /** If set, how every call that needs a quorum ends. */
  public volatile RpcError failure;

  /** Writes and roll calls are answered once this completes. */
  public volatile CompletableFuture<Void> gate = completedFuture(null);

  /** If set, how every membership call ends. */
  public volatile MembershipOutcome outcome;

  /** If set, the local view until a linearizable read has caught up. */
  public volatile StoreView stale;

  /** Whether it has yet to apply the changes of access in its log. */
  public volatile boolean replaying;

  /** Whether the leader was only just lost. */
  public volatile boolean electing;

  public volatile MembershipRequest lastRequest;
  public volatile boolean lastWasPatient;
  public volatile Command lastCommand;
  public volatile Duration lastTimeout;

  @Override
  public synchronized CompletionStage<Result<Answer>> submit(Command command, Duration timeout) {
    CompletableFuture<Void> gateOnArrival = gate;
    lastCommand = command;
    lastTimeout = timeout;
    Result<Answer> result = failure == null ? store.apply(command) : Result.failed(failure);
    if (result instanceof Result.Ok<Answer> ok) assertThat(ok.value().open()).isTrue();
    store.sweep();
    watches.publish(store.view());
    store.collect();
    return gateOnArrival.thenApply(open -> result);
  }

  @Override
  public CompletionStage<Result<StoreView>> linearizableView(Duration timeout) {
    if (failure == null) stale = null;
    return completedFuture(failure == null ? Result.ok(localView()) : Result.failed(failure));
  }

  @Override
  public synchronized StoreView localView() {
    return stale != null ? stale : store.view();
  }

  @Override
  public CompletionStage<Result<StoreView>> serializableView(Duration timeout) {
    return replaying
        ? completedFuture(Result.failed(MemberErrors.TIMED_OUT))
        : LocalMember.super.serializableView(timeout);
  }

  @Override
  public CompletionStage<PollResult> pollMembers() {
    polls.incrementAndGet();
    var roll = new PollResult(status(), Map.of(), List.of());
    return gate.thenApply(open -> roll);
  }

  @Override
  public boolean isLeaderless() {
    return leader == 0 && !electing;
  }

  @Override
  public MemberStatus status() {
    var last = Position.newBuilder().setTerm(4).setIndex(13).build();
    return new MemberStatus(id, TERM, leader, 12, 11, CONFIGURATION, last, Contact.NONE);
  }

  @Override
  public long stalledMillis() {
    return 2500;
  }

  @Override
  public CompletionStage<MembershipOutcome> changeMembership(
      MembershipRequest request, Caller caller, boolean patient) {
    lastRequest = request;
    lastWasPatient = patient;
    return completedFuture(
        outcome != null ? outcome : new MembershipOutcome.Ok("r", 9, status().members()));
  }

  @Override
  public CompletionStage<Result<LeaseKeepAliveResponse>> renewLease(
      long id, Caller caller, Duration timeout) {
    var renewal =
        Command.newBuilder()
            .setLeaseRenewals(LeaseRenewals.newBuilder().addIds(id).addCallers(caller));
    return write(renewal.build(), timeout)
        .thenApply(
            done ->
                done.map(
                    ttls ->
                        LeaseKeepAliveResponse.newBuilder()
                            .setID(id)
                            .setTTL(((LeaseTtls) ttls).getTtls(0))
                            .build()));
  }

  @Override
  public CompletionStage<Result<Optional<Duration>>> leaseTimeLeft(long id, Duration timeout) {
    return completedFuture(
        Result.ok(localView().lease(id).map(lease -> Duration.ofSeconds(lease.getTtl()))));
  }

  /** As a leader of the first release answers. */
  @Override
  public CompletionStage<Result<LeaseDeadlines>> leaseDeadlines(List<Long> ids, Duration timeout) {
    return completedFuture(Result.ok(LeaseDeadlines.getDefaultInstance()));
  }

  /** A new view makes work only while somebody watches. */
  public synchronized boolean isWatched() {
    int before = watchTasks.get();
    watches.publish(store.view());
    return watchTasks.get() > before;
  }

  @Override
  public WatchRegistry watches() {
    return watches;
  }

  @Override
  public TopicWaiters topics() {
    return new TopicWaiters(Runnable::run);
  }

  @Override
  public AppendWaiters appends() {
    return new AppendWaiters(Runnable::run);
  }

  @Override
  public MachineCatalog machines() {
    return MachineCatalog.EMPTY;
  }

  @Override
  public Quota quota() {
    return new Quota(1 << 30, 1L << 40, false);
  }

  @Override
  public HeapShares heap() {
    return new HeapShares(1 << 30);
  }

  @Override
  public long fileBytes() {
    return localView().bytes();
  }

  @Override
  public PrometheusRegistry metrics() {
    return metrics;
  }
}
