package dev.witan.edge.auth;

import static java.util.concurrent.CompletableFuture.completedFuture;

import com.google.protobuf.Empty;
import com.google.protobuf.Message;
import dev.witan.edge.limits.EdgeErrors;
import dev.witan.edge.method.AccessRule;
import dev.witan.edge.method.Method;
import dev.witan.edge.rpc.CallAdmission;
import dev.witan.edge.rpc.HttpCall;
import dev.witan.member.local.LocalMember;
import dev.witan.member.local.Permit;
import dev.witan.store.auth.Access;
import dev.witan.store.auth.AccessErrors;
import dev.witan.store.kv.StoreView;
import dev.witan.wire.Result;
import dev.witan.wire.RpcError;
import dev.witan.wire.Stages;
import dev.witan.wire.etcd.LeaseKeepAliveRequest;
import dev.witan.wire.etcd.WatchRequest;
import dev.witan.wire.store.Caller;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletionStage;

/**
 * Finds out who makes a call, and holds it against its {@link AccessRule} before any work is done.
 * The {@link Permit} that it gives goes on checking, as each write is applied and each view is
 * read.
 */
public final class AccessControl implements CallAdmission {
  private static final Duration CATCHING_UP = Duration.ofSeconds(1);

  private final LocalMember member;
  private final Tokens tokens;
  private final boolean certificatesNameUsers;

  public AccessControl(LocalMember member, Tokens tokens, boolean certificatesNameUsers) {
    this.member = member;
    this.tokens = tokens;
    this.certificatesNameUsers = certificatesNameUsers;
  }

  @Override
  public <Q extends Message> CompletionStage<Result<Q>> admit(
      Method<Q> method, Q request, HttpCall call, Duration timeout) {
    if (member.status().isPlainLearner() && !method.onLearners().test(request))
      return Stages.failed(EdgeErrors.NOT_FOR_LEARNERS);
    AccessRule rule = method.rule().orElse(null);
    if (rule == null) return Stages.failed(AccessErrors.PERMISSION_DENIED);
    boolean createsNothing = request instanceof WatchRequest watch && !watch.hasCreateRequest();
    if (rule.kind() == AccessRule.Kind.OPEN || createsNothing) return Stages.ok(request);

    // A watch reads whatever this member applies next.
    if (rule.kind() == AccessRule.Kind.PER_WATCH && !member.knowsAccess())
      return Stages.then(
          member.serializableView(timeout), known -> admit(rule, request, call, timeout));
    return admit(rule, request, call, timeout);
  }

  @Override
  public CompletionStage<Result<Empty>> admit(AccessRule rule, HttpCall call) {
    return member
        .serializableView(CATCHING_UP)
        .thenCompose(
            known ->
                known instanceof Result.Failed
                    ? Stages.failed(whyAccessIsUnknown())
                    : admit(rule, Empty.getDefaultInstance(), call, call.timeLeft()));
  }

  private RpcError whyAccessIsUnknown() {
    return member.status().leader() == 0
        ? EdgeErrors.ACCESS_UNKNOWN_WITHOUT_LEADER
        : EdgeErrors.ACCESS_UNKNOWN;
  }

  private <Q extends Message> CompletionStage<Result<Q>> admit(
      AccessRule rule, Q request, HttpCall call, Duration timeout) {
    StoreView local = member.localView();
    Result<Permit> verdict = judge(rule, request, call, local);
    boolean refused = verdict instanceof Result.Failed;
    // This member may not have heard yet of the user, the permission, or that auth is on or off.
    boolean inDoubt = refused || (!local.access().isEnabled() && call.token().isPresent());
    if (!inDoubt) return completedFuture(pass(verdict, rule, request, call));
    return (member.isLeaderless()
            ? member.serializableView(timeout)
            : member.linearizableView(timeout))
        .thenApply(
            read ->
                read.fold(
                    fresh -> pass(judge(rule, request, call, fresh), rule, request, call),
                    // Clients take a refusal as final, and this one may be out of date.
                    unread ->
                        refused ? Result.<Q>failed(unread) : pass(verdict, rule, request, call)));
  }

  Result<Caller> identify(HttpCall call, Access access, AccessRule.Kind kind) {
    Optional<String> token = access.isEnabled() ? call.token() : Optional.empty();
    if (token.isEmpty()) {
      // A browser would show its certificate for any page that asked it to.
      boolean mayBeBrowser = !call.isGrpc() || call.metadata("origin").isPresent();
      String name = certificatesNameUsers && !mayBeBrowser ? call.connection().commonName() : "";
      return Result.ok(
          name.isEmpty() ? Caller.getDefaultInstance() : Caller.newBuilder().setUser(name).build());
    }
    Optional<Caller> caller = tokens.verify(token.get(), access);
    if (caller.isEmpty()) return Result.failed(AccessErrors.INVALID_TOKEN);
    boolean stale =
        tokens instanceof JwtTokens
            && kind != AccessRule.Kind.GUARDED
            && caller.get().getRevision() < access.revision();
    return stale ? Result.failed(AccessErrors.OLD_REVISION) : Result.ok(caller.get());
  }

  private Result<Permit> judge(AccessRule rule, Message request, HttpCall call, StoreView view) {
    Result<Caller> identity = identify(call, view.access(), rule.kind());
    if (identity instanceof Result.Failed && request instanceof LeaseKeepAliveRequest renewal)
      identity = holderOf(renewal.getID(), call, view).map(Result::ok).orElse(identity);
    return identity.flatMap(
        caller -> {
          var permit = new Permit(member, caller, rights -> rule.need().test(rights, request));
          return permit.check(view).map(allowed -> permit);
        });
  }

  /** Patroni does not log in again when a renewal is refused, and would demote its primary. */
  private Optional<Caller> holderOf(long id, HttpCall call, StoreView view) {
    return view.lease(id)
        .flatMap(
            lease -> call.token().flatMap(token -> tokens.holderOf(lease, token, view.access())));
  }

  private static <Q> Result<Q> pass(
      Result<Permit> verdict, AccessRule rule, Q request, HttpCall call) {
    if (rule.kind() == AccessRule.Kind.PER_WATCH) return Result.ok(request);
    return verdict.map(
        permit -> {
          call.grant(permit);
          return request;
        });
  }
}
