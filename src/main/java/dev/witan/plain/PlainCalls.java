package dev.witan.plain;

import static java.util.Objects.requireNonNull;

import dev.witan.HostAttachment;
import dev.witan.Witan;
import dev.witan.api.Ack;
import dev.witan.api.Codec;
import dev.witan.api.Command;
import dev.witan.api.Elections;
import dev.witan.api.Failed;
import dev.witan.api.KeyValue;
import dev.witan.api.Keys;
import dev.witan.api.Kv;
import dev.witan.api.Leases;
import dev.witan.api.Machines;
import dev.witan.api.MemberInfo;
import dev.witan.api.Members;
import dev.witan.api.MembershipChange;
import dev.witan.api.MembershipOutcome;
import dev.witan.api.MembershipRequest;
import dev.witan.api.Read;
import dev.witan.api.Transaction;
import dev.witan.api.WitanException;
import dev.witan.api.entity.EntityRef;
import dev.witan.client.Client;
import dev.witan.client.grpc.Failures;
import dev.witan.client.grpc.KvWire;
import dev.witan.recipes.HeldLease;
import dev.witan.recipes.HeldLock;
import dev.witan.recipes.LockSpec;
import dev.witan.recipes.OpenRecipes;
import dev.witan.recipes.PagedRange;
import dev.witan.recipes.Recipes;
import dev.witan.wire.RpcError;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import org.apache.pekko.Done;
import org.apache.pekko.actor.typed.ActorRef;
import org.apache.pekko.stream.javadsl.Sink;
import org.apache.pekko.stream.javadsl.Source;
import org.apache.pekko.util.ByteString;

/** What both forms of the plain client call. Nothing here blocks, or leaves Witan's threads. */
record PlainCalls(
    Witan witan,
    Client client,
    OpenRecipes recipes,
    AtomicBoolean closed,
    Set<PendingCall<?>> unanswered) {
  PlainCalls(Witan witan) {
    this(
        witan,
        HostAttachment.clientOf(witan),
        new OpenRecipes(HostAttachment.clientOf(witan)),
        new AtomicBoolean(),
        ConcurrentHashMap.newKeySet());
  }

  PendingCall<Optional<KeyValue>> get(ByteString key) {
    return this.<Kv.GetReply>ask(false, to -> new Kv.Get(key, to))
        .map(
            reply ->
                reply instanceof Kv.Found found ? Optional.of(found.entry()) : Optional.empty());
  }

  PendingCall<Long> put(ByteString key, ByteString value, long lease) {
    return this.<Kv.PutReply>ask(true, to -> new Kv.Put(key, value, lease, to))
        .map(reply -> ((Kv.Stored) reply).revision());
  }

  PendingCall<Long> delete(Keys keys) {
    return this.<Kv.DeleteReply>ask(true, to -> new Kv.Delete(keys, to))
        .map(reply -> ((Kv.Deleted) reply).count());
  }

  PendingCall<Kv.Committed> txn(Transaction txn) {
    return this.<Kv.TxnReply>ask(KvWire.writes(txn), to -> new Kv.Txn(txn, to))
        .map(Kv.Committed.class::cast);
  }

  PendingCall<Done> compact(long revision) {
    return this.<Ack>ask(true, to -> new Kv.Compact(revision, to)).map(ok -> Done.done());
  }

  PendingCall<Kv.Page> range(Read read) {
    var pages = new PagedRange(client.retries(), read);
    // A read of the latest keys has nothing to lose by starting again.
    return start(
        false,
        () ->
            pages
                .all()
                .exceptionallyCompose(
                    failure ->
                        read.revision() <= 0
                                && RpcError.of(failure).reason() == RpcError.Reason.COMPACTED
                            ? pages.all()
                            : CompletableFuture.failedStage(failure)));
  }

  PendingCall<Leases.Granted> grant(Duration ttl) {
    return this.<Leases.LeaseReply>ask(true, to -> new Leases.Grant(ttl, to))
        .map(Leases.Granted.class::cast);
  }

  PendingCall<Leases.Granted> renew(long lease) {
    return this.<Leases.LeaseReply>ask(true, to -> new Leases.Renew(lease, to))
        .map(Leases.Granted.class::cast);
  }

  PendingCall<Done> revoke(long lease) {
    return this.<Ack>ask(true, to -> new Leases.Revoke(lease, to)).map(ok -> Done.done());
  }

  PendingCall<HeldLease> hold(Duration ttl) {
    return start(false, () -> recipes.hold(ttl)).undoneBy(HeldLease::close);
  }

  PendingCall<MembershipOutcome> change(MembershipRequest request) {
    return ask(true, to -> new Members.Change(request, to));
  }

  PendingCall<List<MemberInfo>> members() {
    return this.<MembershipOutcome>ask(
            false, to -> new Members.Change(new MembershipChange.ListMembers(), to))
        .map(
            outcome -> {
              if (outcome instanceof MembershipOutcome.Ok ok) return ok.members();
              if (outcome instanceof MembershipOutcome.ClusterChangeNotPermitted refused)
                throw new WitanException(
                    refused.retryable() ? Failed.Reason.UNAVAILABLE : Failed.Reason.DENIED,
                    refused.message());
              throw new WitanException(Failed.Reason.UNAVAILABLE, "No leader answered in time");
            });
  }

  PendingCall<Optional<Elections.Leader>> leader(String election) {
    return this.<Elections.LeaderReply>ask(false, to -> new Elections.GetLeader(election, to))
        .map(
            reply ->
                reply instanceof Elections.Leader leader ? Optional.of(leader) : Optional.empty());
  }

  PendingCall<Optional<HeldLock>> tryLock(LockSpec lock, Duration maxWait) {
    return start(false, () -> recipes.tryLock(lock, maxWait))
        .undoneBy(won -> won.ifPresent(HeldLock::close));
  }

  PendingCall<HeldLock> lock(LockSpec lock, Duration maxWait) {
    return tryLock(lock, maxWait).map(won -> won.orElseThrow(() -> OpenRecipes.busy(lock)));
  }

  <T> PendingCall<T> update(String key, Codec<T> codec, T initial, UnaryOperator<T> change) {
    return start(true, () -> Recipes.of(witan).update(key, codec, initial, change));
  }

  PendingCall<List<InetSocketAddress>> lookup(String service) {
    return start(false, () -> Recipes.of(witan).lookup(service));
  }

  <R> PendingCall<R> reply(boolean writes, Supplier<CompletionStage<Machines.Reply<R>>> call) {
    return start(writes, call).map(Machines.Reply::orThrow);
  }

  <C, R> PendingCall<List<Machines.Reply<R>>> submitAll(EntityRef<C, R> entity, List<C> commands) {
    return start(
        true,
        () ->
            Source.from(List.copyOf(commands))
                .via(entity.pipeline())
                .runWith(Sink.seq(), client.retries().system())
                .exceptionally(
                    failure -> {
                      // Earlier commands may have run, whatever became of the one that failed.
                      WitanException last = Failures.exception(failure);
                      throw new WitanException(
                          new Failed(last.reason(), true, requireNonNull(last.getMessage())));
                    }));
  }

  <T> PendingCall<T> start(boolean writes, Supplier<CompletionStage<T>> call) {
    if (closed.get()) return PendingCall.of(writes, CompletableFuture.failedFuture(stopped(false)));
    CompletableFuture<T> source = call.get().toCompletableFuture();
    PendingCall<T> pending = PendingCall.of(writes, source);
    unanswered.add(pending);
    var unused = source.whenComplete((result, failure) -> unanswered.remove(pending));
    if (closed.get()) source.completeExceptionally(stopped(writes));
    return pending;
  }

  /** An actor system drops its timers as it ends, and with them the calls that wait for one. */
  void failUnanswered() {
    unanswered.forEach(call -> call.source().completeExceptionally(stopped(call.writes())));
  }

  private static WitanException stopped(boolean mayHaveHappened) {
    return new WitanException(
        new Failed(Failed.Reason.STOPPED, mayHaveHappened, "The client is closed"));
  }

  <R> PendingCall<R> ask(boolean writes, Function<ActorRef<R>, Command> command) {
    return start(writes, () -> witan.ask(command)).map(PlainCalls::orThrow);
  }

  static <R> R orThrow(R reply) {
    if (reply instanceof Failed failed) throw new WitanException(failed);
    return reply;
  }
}
