package dev.witan.edge.auth;

import static java.util.concurrent.CompletableFuture.completedFuture;

import com.google.protobuf.ByteString;
import com.google.protobuf.Message;
import dev.witan.edge.method.CallContext;
import dev.witan.edge.method.FairExecutor;
import dev.witan.edge.method.ResponseHeaders;
import dev.witan.member.local.LocalMember;
import dev.witan.store.auth.Access;
import dev.witan.store.auth.AccessErrors;
import dev.witan.store.kv.StoreView;
import dev.witan.wire.Result;
import dev.witan.wire.RpcError;
import dev.witan.wire.Stages;
import dev.witan.wire.etcd.AuthenticateRequest;
import dev.witan.wire.etcd.AuthenticateResponse;
import dev.witan.wire.store.AccessChange;
import dev.witan.wire.store.Caller;
import dev.witan.wire.store.Command;
import java.security.SecureRandom;
import java.util.Optional;
import java.util.concurrent.CompletionStage;

/** Trades a password for a token. */
public final class Logins {
  private final SecureRandom random = new SecureRandom();
  private final LocalMember member;
  private final Tokens tokens;
  private final Passwords passwords;
  private final FairExecutor hashing;

  public Logins(LocalMember member, Tokens tokens, Passwords passwords, FairExecutor hashing) {
    this.member = member;
    this.tokens = tokens;
    this.passwords = passwords;
    this.hashing = hashing;
  }

  /** If the password changes meanwhile, the token is void: it names the revision that was read. */
  public CompletionStage<Result<Message>> authenticate(
      AuthenticateRequest request, CallContext call) {
    return Stages.then(
        member.linearizableView(call.timeLeft()), view -> logIn(request, view, call));
  }

  private CompletionStage<Result<Message>> logIn(
      AuthenticateRequest request, StoreView view, CallContext call) {
    Access access = view.access();
    if (!access.isEnabled()) return Stages.failed(AccessErrors.NOT_ENABLED);
    return Stages.then(
        hashing.run(call, () -> verify(request, access)),
        caller -> Stages.then(withKey(access, call), keyed -> issue(caller, keyed, view)));
  }

  private CompletionStage<Result<Message>> issue(Caller caller, Access keyed, StoreView view) {
    var response =
        AuthenticateResponse.newBuilder()
            .setHeader(ResponseHeaders.of(member.status(), view.revision()));
    return completedFuture(
        tokens.issue(caller, keyed).map(token -> response.setToken(token).build()));
  }

  private Result<Caller> verify(AuthenticateRequest request, Access access) {
    Optional<RpcError> refusal =
        passwords.refusal(access.user(request.getName()), request.getPassword());
    return refusal.isPresent()
        ? Result.failed(refusal.get())
        : Result.ok(
            Caller.newBuilder().setUser(request.getName()).setRevision(access.revision()).build());
  }

  /** The first login makes the cluster's key. Of several at once, the log picks one. */
  private CompletionStage<Result<Access>> withKey(Access access, CallContext call) {
    if (!(tokens instanceof SimpleTokens) || !access.tokenKey().isEmpty()) return Stages.ok(access);
    byte[] key = new byte[SimpleTokens.KEY_BYTES];
    random.nextBytes(key);
    var change = AccessChange.newBuilder().setTokenKey(ByteString.copyFrom(key));
    return Stages.map(
        member.write(Command.newBuilder().setAccess(change).build(), call.timeLeft()),
        header -> member.localView().access());
  }
}
