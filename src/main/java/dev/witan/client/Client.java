package dev.witan.client;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.MapMaker;
import dev.witan.api.Ack;
import dev.witan.api.Command;
import dev.witan.api.Elections;
import dev.witan.api.Failed;
import dev.witan.api.Keys;
import dev.witan.api.Kv;
import dev.witan.api.Leases;
import dev.witan.api.Locks;
import dev.witan.api.MachineRef;
import dev.witan.api.Machines;
import dev.witan.api.Members;
import dev.witan.api.StateMachine;
import dev.witan.api.Transaction;
import dev.witan.api.Watches;
import dev.witan.api.WitanException;
import dev.witan.api.entity.EntityRef;
import dev.witan.api.entity.EntityType;
import dev.witan.api.entity.Topic;
import dev.witan.api.entity.TopicRef;
import dev.witan.client.grpc.Backend;
import dev.witan.client.grpc.Failures;
import dev.witan.client.grpc.Resuming;
import dev.witan.client.grpc.Retries;
import dev.witan.client.grpc.Rpc;
import dev.witan.client.watch.RevisionCursor;
import dev.witan.client.watch.WatchCursor;
import dev.witan.wire.RpcError;
import dev.witan.wire.etcd.AlarmRequest;
import dev.witan.wire.etcd.AlarmResponse;
import io.grpc.Status.Code;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Function;
import java.util.function.Supplier;
import org.apache.pekko.Done;
import org.apache.pekko.NotUsed;
import org.apache.pekko.actor.typed.ActorRef;
import org.apache.pekko.actor.typed.ActorSystem;
import org.apache.pekko.actor.typed.Behavior;
import org.apache.pekko.actor.typed.Props;
import org.apache.pekko.actor.typed.SupervisorStrategy;
import org.apache.pekko.actor.typed.javadsl.AskPattern;
import org.apache.pekko.actor.typed.javadsl.Behaviors;
import org.apache.pekko.stream.KillSwitches;
import org.apache.pekko.stream.SharedKillSwitch;
import org.apache.pekko.stream.javadsl.Sink;
import org.apache.pekko.stream.javadsl.Source;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/** Serves the actor protocol in the host's system, over any {@link Backend}. */
public final class Client {
  private static final Duration DRAIN = Duration.ofSeconds(2);

  private final ActorSystem<?> system;
  private final ClosableBackend backend;
  final Retries retries;
  final EntitySubmitter entities;
  private final KvCommands kv;
  private final LeaseCommands leases;
  private final LockAndElectionCommands locks;
  private final ActorWatcher owners;
  private final Subscriptions subscriptions;
  private final HeldLeases holds;

  /** The futures of the asks that wait for a lock or an election, by their commands' identity. */
  private final Map<Command, CompletableFuture<?>> waitingAsks =
      new MapMaker().weakKeys().makeMap();

  private final AtomicInteger underWay = new AtomicInteger();
  private final CompletableFuture<Boolean> drained = new CompletableFuture<>();
  private volatile boolean closing;
  private final ActorRef<Command> ref;

  public Client(ActorSystem<?> system, Backend cluster) {
    String name = "witan-" + UUID.randomUUID();
    this.system = system;
    backend = new ClosableBackend(cluster);
    retries = new Retries(backend, system);
    kv = new KvCommands(retries);
    entities = new EntitySubmitter(retries);
    leases = new LeaseCommands(retries);
    holds = new HeldLeases(leases);
    locks = new LockAndElectionCommands(retries, holds, new KeyTurns(retries, holds));
    owners = new ActorWatcher(system, name + "-watcher");
    subscriptions = new Subscriptions(system, owners);
    // It outlives the member, so that a command which comes too late is still answered.
    Behavior<Command> front =
        Behaviors.receiveMessage(
            command -> {
              handle(command);
              return Behaviors.same();
            });
    ref =
        system.systemActorOf(
            Behaviors.supervise(front).onFailure(SupervisorStrategy.resume()), name, Props.empty());
  }

  public ActorRef<Command> ref() {
    return ref;
  }

  public Duration timeout() {
    return backend.timeout();
  }

  /** Waits as long as the host's scheduler can count, since every command ends in a reply. */
  public <R> CompletionStage<R> ask(Function<ActorRef<R>, Command> command) {
    var answer = new CompletableFuture<R>();
    var sent = new AtomicReference<Command>();
    var unused =
        AskPattern.<Command, R>ask(
                ref,
                replyTo -> {
                  Command made = command.apply(replyTo);
                  sent.set(made);
                  if (made instanceof Locks.Acquire || made instanceof Elections.Campaign)
                    waitingAsks.put(made, answer);
                  return made;
                },
                retries.longestTimer(),
                system.scheduler())
            .whenComplete(
                (reply, failure) -> {
                  if (failure != null) answer.completeExceptionally(failure);
                  else if (!answer.complete(reply)) giveBack(requireNonNull(sent.get()), reply);
                });
    return answer;
  }

  /** What was won for a caller who has gone would otherwise be held for as long as its lease. */
  private void giveBack(Command command, Object reply) {
    if (reply instanceof Locks.Acquired won) locks.giveBack(won.claim());
    else if (reply instanceof Elections.Elected won) locks.giveBack(won.claim());
    else if (reply instanceof Leases.Granted granted && command instanceof Leases.Hold)
      tell(system.ignoreRef(), revoke(granted.lease()));
  }

  public Retries retries() {
    return retries;
  }

  /** Runs a transaction without the actor in between. */
  public CompletionStage<Kv.TxnReply> txn(Transaction txn) {
    return tracked(kv.txn(txn));
  }

  /** Completes once a linearizable read has been answered, and fails if waiting cannot help. */
  public CompletionStage<Done> ready() {
    Set<Code> told = ConcurrentHashMap.newKeySet();
    // Any user may ask this, and it needs a quorum.
    Supplier<CompletionStage<AlarmResponse>> ask =
        () ->
            retries
                .repeatable(Rpc.ALARM, AlarmRequest.getDefaultInstance())
                .whenComplete((answer, failure) -> tellWhyNotReady(failure, told));
    return Resuming.stream(backend, () -> Source.completionStage(ask.get()))
        .runWith(Sink.head(), system)
        .handle(
            (answered, failure) -> {
              if (failure != null) throw Failures.exception(failure);
              return Done.done();
            });
  }

  /**
   * Certificates are read again when they change, so even a TLS mismatch is waited out, and would
   * look like a hang. A member in this JVM has a log of its own.
   */
  private void tellWhyNotReady(@Nullable Throwable failure, Set<Code> told) {
    if (failure == null || !backend.failsOver()) return;
    RpcError error = RpcError.of(failure);
    // A message may hold a time, so only the first with each code is news.
    if (error.isPassing() && told.add(error.code()))
      LoggerFactory.getLogger(Client.class)
          .warn("Still waiting for the cluster: {}", error.message());
  }

  public Source<Watches.Change, CompletionStage<Long>> watch(Keys keys, long fromRevision) {
    return started(
        started ->
            WatchCursor.events(backend, keys, fromRevision)
                .mapError(Throwable.class, Failures::exception)
                .map(
                    event -> {
                      if (event instanceof Watches.Started start)
                        started.complete(start.fromRevision());
                      return event;
                    })
                .collectType(Watches.Change.class));
  }

  public Source<Watches.Update, NotUsed> follow(Keys keys, long fromRevision) {
    return Source.lazySource(
            () ->
                RevisionCursor.updates(retries, keys, fromRevision)
                    .mapError(Throwable.class, Failures::exception))
        .mapMaterializedValue(unused -> NotUsed.notUsed());
  }

  public <C, R> MachineRef<C, R> machine(StateMachine<?, C, R> machine) {
    return new MachineCalls<>(this, requireNonNull(machine, "machine"));
  }

  <C, R> CompletionStage<Machines.Reply<R>> run(
      StateMachine<?, C, R> machine, C command, boolean writes) {
    return tracked(Failures.guarded(() -> kv.run(machine, command, writes), Machines.Failure::new));
  }

  public <C, R> EntityRef<C, R> entity(EntityType<C, R> type, String id) {
    return new EntityCalls<>(this, type, requireNonNull(id, "id"), Optional.empty());
  }

  public <E> TopicRef<E> topic(Topic<E> topic) {
    return new TopicCalls<>(this, topic);
  }

  /** A stream that is made anew for each run, and whose value says where it has started. */
  static <T> Source<T, CompletionStage<Long>> started(
      Function<CompletableFuture<Long>, Source<T, ?>> stream) {
    return Source.<T, CompletionStage<Long>>fromMaterializer(
            (materializer, attributes) -> {
              var started = new CompletableFuture<Long>();
              return stream
                  .apply(started)
                  .watchTermination(
                      (unused, ended) -> {
                        var ignored =
                            ended.whenComplete(
                                (done, failure) ->
                                    started.completeExceptionally(
                                        failure != null ? failure : new CancellationException()));
                        return started;
                      });
            })
        .mapMaterializedValue(stage -> stage.thenCompose(started -> started));
  }

  /** Grants a lease and renews it. The stage fails with a {@link WitanException}. */
  public CompletionStage<Renewal> hold(Duration ttl, Duration interval, Runnable onRenewed) {
    return holds.hold(
        ttl,
        interval,
        onRenewed,
        renewal -> renewal,
        failed -> {
          throw new WitanException(failed.reason(), failed.message());
        });
  }

  /** The same stream, which completes early once this client has given the lease up. */
  public <T> Source<T, ?> untilLost(long lease, Source<T, ?> wait) {
    return holds.untilLost(lease, wait);
  }

  /**
   * Waits a little for the calls under way, then tells every holder that its lease is no longer
   * renewed.
   */
  public void close() {
    closing = true;
    try {
      if (underWay.get() > 0) drained.get(DRAIN.toMillis(), TimeUnit.MILLISECONDS);
    } catch (ExecutionException | TimeoutException | InterruptedException e) {
      // They fail as the backend closes.
    }
    backend.close();
    // The leases are left to expire: a holder may need that time to stop.
    holds.loseAll(Failures.STOPPED.message());
  }

  private void handle(Command command) {
    if (command instanceof Kv.Put put) answer(put.replyTo(), () -> kv.put(put));
    else if (command instanceof Kv.Get get) answer(get.replyTo(), () -> kv.get(get));
    else if (command instanceof Kv.Range range)
      answer(range.replyTo(), () -> kv.range(range.read()));
    else if (command instanceof Kv.Delete delete)
      answer(delete.replyTo(), () -> kv.delete(delete.keys()));
    else if (command instanceof Kv.Txn txn) answer(txn.replyTo(), () -> kv.txn(txn.transaction()));
    else if (command instanceof Kv.Compact compact)
      answer(compact.replyTo(), () -> kv.compact(compact.revision()));
    else if (command instanceof Leases.Hold hold) answer(hold.replyTo(), () -> hold(hold));
    else if (command instanceof Leases.Grant grant)
      answer(grant.replyTo(), () -> leases.grant(grant.ttl()));
    else if (command instanceof Leases.Renew renew)
      answer(renew.replyTo(), () -> leases.renew(renew.lease(), timeout()));
    else if (command instanceof Leases.Revoke revoke)
      answer(revoke.replyTo(), () -> revoke(revoke.lease()));
    else if (command instanceof Locks.Acquire acquire)
      await(acquire, acquire.replyTo(), acquire.lease(), giveUp -> locks.acquire(acquire, giveUp));
    else if (command instanceof Locks.Release release)
      answer(release.replyTo(), () -> locks.release(release.claim()));
    else if (command instanceof Elections.Campaign run)
      await(run, run.replyTo(), run.lease(), giveUp -> locks.campaign(run, giveUp));
    else if (command instanceof Elections.Proclaim news)
      answer(news.replyTo(), () -> locks.proclaim(news.claim(), news.value()));
    else if (command instanceof Elections.Resign resign)
      answer(resign.replyTo(), () -> locks.release(resign.claim()));
    else if (command instanceof Elections.GetLeader get)
      answer(get.replyTo(), () -> locks.leader(get.name()));
    else if (command instanceof Watches.Subscribe subscribe)
      subscriptions.add(
          subscribe.subscriber(),
          () -> WatchCursor.events(backend, subscribe.keys(), subscribe.fromRevision()),
          failed -> failed);
    else if (command instanceof Watches.Follow follow)
      subscriptions.add(
          follow.follower(),
          () -> RevisionCursor.updates(retries, follow.keys(), follow.fromRevision()),
          failed -> failed);
    else if (command instanceof Watches.Unsubscribe leave)
      unsubscribe(leave.subscriber(), leave.replyTo());
    else if (command instanceof Watches.Unfollow leave)
      unsubscribe(leave.follower(), leave.replyTo());
    else if (command instanceof Members.Change change)
      tell(change.replyTo(), MembershipCommands.run(backend, change.request()));
    else if (command instanceof Machines.Submit<?, ?> submit) submit(submit);
    else if (command instanceof Machines.Query<?, ?> query) query(query);
    else throw new AssertionError("Unhandled command: " + command.getClass());
  }

  private <C, R> void submit(Machines.Submit<C, R> submit) {
    tell(submit.replyTo(), run(submit.machine(), submit.command(), true));
  }

  private <C, R> void query(Machines.Query<C, R> query) {
    tell(query.replyTo(), run(query.machine(), query.command(), false));
  }

  private void unsubscribe(ActorRef<?> subscriber, ActorRef<Ack> replyTo) {
    subscriptions.removeAll(subscriber);
    replyTo.tell(new Ack.Ok());
  }

  private CompletionStage<Leases.LeaseReply> hold(Leases.Hold hold) {
    if (ActorWatcher.isAsk(hold.holder()))
      return CompletableFuture.completedFuture(
          new Failed(
              Failed.Reason.INVALID,
              false,
              "The replyTo of an ask stops at the reply, and its lease would end with it. Name an actor as the holder, or use WitanClient.hold"));
    return holds.hold(
        hold.ttl(),
        Renewal.LONGEST,
        () -> {},
        renewal -> {
          long lease = renewal.granted().lease();
          holds.afterLoss(renewal, () -> hold.holder().tell(new Leases.Lost(lease)));
          owners.until(
              renewal.lost(),
              hold.holder(),
              () -> {
                var ignored = tracked(revoke(lease));
              });
          return renewal.granted();
        },
        failed -> failed);
  }

  private CompletionStage<Ack> revoke(long lease) {
    holds.lose(lease, "the lease was revoked");
    return leases.revoke(lease);
  }

  private <T> void await(
      Command command,
      ActorRef<T> replyTo,
      long lease,
      Function<SharedKillSwitch, CompletionStage<T>> wait) {
    CompletableFuture<?> asked = waitingAsks.remove(command);
    if (holds.isLost(lease)) {
      replyTo.tell(Failures.asReply(HeldLeases.LOST));
      return;
    }
    SharedKillSwitch giveUp = KillSwitches.shared("waiter");
    var abandoned = new AtomicBoolean();
    Runnable abandon =
        () -> {
          abandoned.set(true);
          giveUp.shutdown();
        };
    var answered =
        Failures.<T>guarded(() -> wait.apply(giveUp), Failures::asReply)
            .thenAccept(
                reply -> {
                  if (abandoned.get()) giveBack(command, reply);
                  holds.whetherLost(
                      lease,
                      lost ->
                          replyTo.tell(
                              lost && !(reply instanceof Failed)
                                  ? Failures.<T>asReply(HeldLeases.LOST)
                                  : reply));
                });
    owners.until(answered, replyTo, abandon);
    if (asked != null) {
      var unused = asked.whenComplete((reply, cancelled) -> abandon.run());
    }
  }

  private <T> void answer(ActorRef<T> replyTo, Supplier<CompletionStage<T>> call) {
    tell(replyTo, Failures.guarded(call, Failures::asReply));
  }

  private <T> void tell(ActorRef<T> replyTo, CompletionStage<T> reply) {
    var unused = tracked(reply).thenAccept(replyTo::tell);
  }

  /** The same call, for which a close waits a little. */
  public <T> CompletionStage<T> tracked(CompletionStage<T> call) {
    underWay.incrementAndGet();
    // A copy, since cancelling a stage skips the step that it stands for.
    return call.whenComplete(
            (result, failure) -> {
              if (underWay.decrementAndGet() == 0 && closing) drained.complete(true);
            })
        .thenApply(result -> result);
  }
}
