package dev.witan.client.grpc;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import com.google.common.collect.Maps;
import com.google.protobuf.Message;
import dev.witan.api.MembershipChange;
import dev.witan.api.MembershipOutcome;
import dev.witan.api.MembershipRequest;
import dev.witan.wire.Result;
import dev.witan.wire.RpcError;
import dev.witan.wire.RpcException;
import dev.witan.wire.etcd.MemberListRequest;
import dev.witan.wire.etcd.RangeRequest;
import dev.witan.wire.etcd.TxnRequest;
import dev.witan.wire.v1.EntityQueryRequest;
import io.grpc.Status.Code;
import java.net.URI;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.pekko.stream.javadsl.Source;
import org.jspecify.annotations.Nullable;

/**
 * A cluster over gRPC, for hosts, commands and the test kit alike. It stays with one member until
 * that fails, and then turns to the next.
 */
public final class RemoteCluster implements Backend {
  /** How long a member may be silent before the next is dialled beside it. */
  private static final long HEAD_START_MILLIS = 1000;

  private final Connections client;
  private final List<Connection> members;

  /** Streams have connections of their own, so that many of them cannot hold up a call. */
  private final Map<Connection, Connection> forStreams;

  private final AtomicReference<Connection> current;
  private volatile Connection latest;

  public RemoteCluster(Connections client) {
    this(client, client.all());
  }

  /** Over some of the client's connections, in this order. */
  public RemoteCluster(Connections client, List<Connection> members) {
    this.client = client;
    this.members = List.copyOf(members);
    forStreams = Maps.toMap(members, member -> client.to(URI.create(member.toString())));
    latest = members.get(0);
    current = new AtomicReference<>(latest);
  }

  /** The member that was last dialled or called. */
  public Connection latest() {
    return latest;
  }

  public Retries retries() {
    return new Retries(this, client.system());
  }

  public int size() {
    return members.size();
  }

  /** The first member that accepts a connection, from the current one on. */
  public CompletableFuture<Connection> reach() {
    Connection first = requireNonNull(current.get());
    latest = first;
    if (first.isConnected()) return completedFuture(first);
    var accepted = new CompletableFuture<Connection>();
    var dials = new LinkedHashMap<Connection, CompletableFuture<Result<Boolean>>>();
    CompletableFuture<?> due = completedFuture(true);
    for (Connection member = first; !dials.containsKey(member); member = after(member)) {
      Connection dialled = member;
      var dial =
          due.thenCompose(
                  now -> accepted.isDone() ? completedFuture(Result.ok(false)) : dialled.connect())
              .whenComplete(
                  (result, never) -> {
                    if (result instanceof Result.Ok) accepted.complete(dialled);
                  });
      dials.put(member, dial);
      due =
          due.thenCompose(
              now ->
                  dial.copy().completeOnTimeout(Result.ok(false), HEAD_START_MILLIS, MILLISECONDS));
    }
    var unused =
        CompletableFuture.allOf(dials.values().toArray(CompletableFuture<?>[]::new))
            .thenRun(
                () -> {
                  if (accepted.isDone()) return;
                  var errors =
                      Maps.transformValues(
                          dials, dial -> ((Result.Failed<Boolean>) dial.join()).error());
                  accepted.completeExceptionally(new RpcException(StepException.atEach(errors)));
                });
    return accepted.thenApply(
        winner -> {
          current.compareAndSet(first, winner);
          latest = winner;
          return winner;
        });
  }

  @Override
  public <Q extends Message, R extends Message> CompletionStage<R> call(
      Rpc<Q, R> rpc, Q request, Duration timeout) {
    // A member that is cut off refuses such a call at once, so it is safe to take elsewhere.
    boolean needsLeader =
        !(request instanceof RangeRequest range && range.getSerializable())
            && !(request instanceof EntityQueryRequest query && query.getSerializable())
            && rpc != Rpc.STATUS
            && rpc != Rpc.MACHINES;
    return call(rpc, request, timeout, needsLeader);
  }

  <Q extends Message, R extends Message> CompletionStage<R> call(
      Rpc<Q, R> rpc, Q request, Duration timeout, boolean needsLeader) {
    int limit = client.settings().maxSendBytes();
    if (request.getSerializedSize() > limit)
      return CompletableFuture.failedStage(
          new RpcException(
              new RpcError(
                  Code.INVALID_ARGUMENT,
                  "witan: the request has %d bytes, past the client's max-send-bytes of %d"
                      .formatted(request.getSerializedSize(), limit))));
    Connection first = requireNonNull(current.get());
    if (first.isConnected()) return callAt(first, rpc, request, timeout, needsLeader);
    long deadline = System.nanoTime() + timeout.toNanos();
    return Connection.unsent(reach(), timeout)
        .whenComplete((member, failure) -> leaveIfFailing(first, failure))
        .thenCompose(member -> callAt(member, rpc, request, Retries.until(deadline), needsLeader));
  }

  @Override
  public <Q extends Message, R extends Message> Source<R, ?> stream(
      Rpc<Q, R> rpc, Source<Q, ?> requests) {
    return Source.lazyCompletionStage(() -> checkToken().thenCompose(checked -> reach()))
        .flatMapConcat(
            member ->
                requireNonNull(forStreams.get(member)).stream(rpc, requests, true)
                    .mapError(
                        RpcException.class,
                        failure -> {
                          leaveIfFailing(member, failure);
                          return failure;
                        }));
  }

  @Override
  public CompletionStage<MembershipOutcome> changeMembership(MembershipRequest request) {
    long deadline = System.nanoTime() + request.timeout().toNanos();
    // Only the member itself can delete its data.
    CompletionStage<Optional<Connection>> aimed =
        request.change() instanceof MembershipChange.LeaveById leave && leave.deleteData()
            ? find(leave.memberId(), request.timeout().dividedBy(3))
            : completedFuture(Optional.empty());
    return aimed
        .thenCompose(
            found ->
                MembershipRetry.untilAnswered(
                    this, found, request.withTimeout(Retries.until(deadline))))
        .handle(
            (outcome, failure) ->
                failure == null
                    ? MembershipWire.outcome(request, outcome)
                    : MembershipWire.untaken(request, RpcError.of(failure)));
  }

  @Override
  public boolean failsOver() {
    return true;
  }

  @Override
  public boolean logsIn() {
    return client.settings().user().isPresent();
  }

  @Override
  public Duration timeout() {
    return client.settings().timeout();
  }

  /** The next call goes to another member, unless one has been turned to already. */
  void leave(Connection member) {
    current.compareAndSet(member, after(member));
  }

  <Q extends Message, R extends Message> CompletionStage<R> callAt(
      Connection member, Rpc<Q, R> rpc, Q request, Duration timeout, boolean needsLeader) {
    long deadline = System.nanoTime() + timeout.toNanos();
    latest = member;
    return member
        .attempt(rpc, request, timeout, needsLeader)
        .exceptionallyCompose(
            failure ->
                logsIn() && RpcError.of(failure).asksForLogin()
                    ? member.attempt(rpc, request, Retries.until(deadline), needsLeader)
                    : CompletableFuture.failedStage(failure))
        .whenComplete((answer, failure) -> leaveIfFailing(member, failure));
  }

  /** The member with this id, if it answers in time. Asking needs neither a login nor a leader. */
  private CompletionStage<Optional<Connection>> find(long id, Duration timeout) {
    var found = new CompletableFuture<Optional<Connection>>();
    var asked =
        members.stream()
            .map(
                member ->
                    member
                        .attempt(
                            Rpc.MEMBERS, MemberListRequest.getDefaultInstance(), timeout, false)
                        .thenAccept(
                            list -> {
                              if (list.getHeader().getMemberId() == id)
                                found.complete(Optional.of(member));
                            }));
    var unused =
        CompletableFuture.allOf(asked.toArray(CompletableFuture<?>[]::new))
            .whenComplete((all, failure) -> found.complete(Optional.empty()));
    return found;
  }

  /**
   * etcd refuses a watch alike for a stale token and a revoked permission. Of all calls that need a
   * user, this one alone checks a token as a watch does and reads nothing.
   */
  private CompletionStage<?> checkToken() {
    return logsIn()
        ? call(Rpc.TXN, TxnRequest.getDefaultInstance(), timeout().dividedBy(3))
        : completedFuture(true);
  }

  private void leaveIfFailing(Connection member, @Nullable Throwable failure) {
    if (failure != null && RpcError.of(failure).isPassing()) leave(member);
  }

  private Connection after(Connection member) {
    return members.get((members.indexOf(member) + 1) % members.size());
  }
}
