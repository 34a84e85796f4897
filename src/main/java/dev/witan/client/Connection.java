package dev.witan.client;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import com.google.protobuf.Message;
import dev.witan.api.ClientSettings;
import dev.witan.client.Backend.CallException;
import dev.witan.wire.Result;
import dev.witan.wire.RpcError;
import dev.witan.wire.etcd.AuthenticateRequest;
import dev.witan.wire.etcd.AuthenticateResponse;
import dev.witan.wire.etcd.MemberListRequest;
import io.grpc.CallOptions;
import io.grpc.ConnectivityState;
import io.grpc.ManagedChannel;
import io.grpc.Status.Code;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ScheduledExecutorService;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * One connection to one member, on which each call is tried once, where {@link Remote} would hide a
 * failure by turning to another. It needs no actor system. Answers arrive on the connection's own
 * thread, which must not be blocked.
 */
public final class Connection {
  private final Endpoint endpoint;
  private final ClientSettings settings;
  private final ScheduledExecutorService timers;
  private volatile CompletableFuture<String> token = completedFuture("");

  Connection(Endpoint endpoint, ClientSettings settings, ScheduledExecutorService timers) {
    this.endpoint = endpoint;
    this.settings = settings;
    this.timers = timers;
  }

  /**
   * Blocks while it connects and logs in.
   *
   * @throws StepException if either fails
   */
  public void open() {
    require("connect", connect());
    require("log in", authenticate());
  }

  /** Completes once the member has accepted the connection, or with why it has not. */
  public CompletableFuture<Result<Connection>> connect() {
    ManagedChannel channel = endpoint.channel();
    var settled = new CompletableFuture<ConnectivityState>();
    whenSettled(channel, settled::complete);
    return settled
        .thenCompose(
            state ->
                state == ConnectivityState.READY
                    ? completedFuture(Result.ok(this))
                    : whyNot(channel))
        .completeOnTimeout(
            Result.failed(noAnswer(endpoint.patience())),
            endpoint.patience().toNanos(),
            NANOSECONDS);
  }

  /** Logs in, if the settings name a user. */
  public CompletableFuture<Result<Connection>> authenticate() {
    if (settings.user().isEmpty()) return completedFuture(Result.ok(this));
    return logIn()
        .thenApply(
            login -> {
              if (login instanceof Result.Ok<String> ok) token = completedFuture(ok.value());
              return login.map(fresh -> this);
            });
  }

  /** For a member that takes no login, as a learner does not. A token holds at every member. */
  public void borrowLogin(Connection lender) {
    token = lender.token;
  }

  /** A call that is refused for its token fails, and those after it wait for a new login. */
  public <R extends Message> CompletableFuture<Result<R>> call(Rpc<R> rpc, Message request) {
    CompletableFuture<String> used = token;
    return used.thenCompose(text -> ask(rpc, request, text, false))
        .handle(Connection::result)
        .thenApply(
            result -> {
              if (result instanceof Result.Failed<R> failed
                  && Failures.asksForLogin(failed.error())) replace(used);
              return result;
            });
  }

  /**
   * Blocks for a call's answer. The step is worded to follow "Cannot".
   *
   * @throws StepException if the call fails
   */
  public <R> R require(String step, CompletableFuture<Result<R>> call) {
    return call.join()
        .fold(
            answer -> answer,
            error -> {
              throw new StepException(step + " at " + endpoint, error);
            });
  }

  /**
   * Opens a stream that the member should never end, once any login under way is over.
   *
   * @return what cancels it, which also calls {@code onEnd}
   */
  public <R extends Message> Runnable stream(
      Rpc<R> rpc,
      List<? extends Message> requests,
      Consumer<R> onAnswer,
      Consumer<RpcError> onEnd) {
    var exchange = new Exchange<>(endpoint.channel(), rpc, options(), token.join(), false, timers);
    read(exchange, onAnswer, onEnd);
    requests.forEach(exchange::send);
    return () -> exchange.cancel("The stream was closed");
  }

  /** Has the member begin to send its backup. */
  public Download download() {
    return new Download(
        this,
        new Exchange<>(endpoint.channel(), Rpc.SNAPSHOT, options(), token.join(), false, timers));
  }

  /** The error of a wait that has used up the timeout. */
  public RpcError timedOut() {
    return noAnswer(timeout());
  }

  Duration timeout() {
    return settings.timeout();
  }

  /** Fails with a {@link CallException}, which tells whether the call was sent. */
  <R extends Message> CompletableFuture<R> attempt(
      Rpc<R> rpc, Message request, boolean needsLeader) {
    return token.thenCompose(text -> ask(rpc, request, text, needsLeader));
  }

  /** A stream that ends when the member loses its leader. */
  <R extends Message> Exchange<R> exchange(Rpc<R> rpc) {
    return new Exchange<>(endpoint.channel(), rpc, options(), token.join(), true, timers);
  }

  @Override
  public String toString() {
    return endpoint.toString();
  }

  private static void whenSettled(ManagedChannel channel, Consumer<ConnectivityState> action) {
    ConnectivityState state = channel.getState(true);
    if (state == ConnectivityState.IDLE || state == ConnectivityState.CONNECTING)
      channel.notifyWhenStateChanged(state, () -> whenSettled(channel, action));
    else action.accept(state);
  }

  /** gRPC tells why a channel failed only to a call on it. */
  private CompletionStage<Result<Connection>> whyNot(ManagedChannel channel) {
    return new Exchange<>(channel, Rpc.MEMBERS, options(), "", false, timers)
        .ask(MemberListRequest.getDefaultInstance())
        .handle((answer, failure) -> result(this, failure));
  }

  private static <R extends Message> void read(
      Exchange<R> exchange, Consumer<R> onAnswer, Consumer<RpcError> onEnd) {
    var unused =
        exchange
            .next()
            .whenComplete(
                (answer, failure) -> {
                  if (failure != null) {
                    onEnd.accept(Failures.of(failure).error);
                  } else if (answer.isEmpty()) {
                    onEnd.accept(new RpcError(Code.UNAVAILABLE, "the member ended the stream"));
                  } else {
                    onAnswer.accept(answer.get());
                    read(exchange, onAnswer, onEnd);
                  }
                });
  }

  private <R extends Message> CompletableFuture<R> ask(
      Rpc<R> rpc, Message request, String used, boolean needsLeader) {
    CallOptions options = options().withDeadlineAfter(timeout().toNanos(), NANOSECONDS);
    return new Exchange<>(endpoint.channel(), rpc, options, used, needsLeader, timers)
        .ask(request)
        .exceptionally(
            failure -> {
              CallException call = Failures.of(failure);
              // gRPC's own wording is a dump of its state.
              throw call.error.code() == Code.DEADLINE_EXCEEDED
                  ? new CallException(timedOut(), call.sent)
                  : call;
            })
        .toCompletableFuture();
  }

  static <R> Result<R> result(R answer, @Nullable Throwable failure) {
    return failure == null ? Result.ok(answer) : Result.failed(Failures.of(failure).error);
  }

  private static RpcError noAnswer(Duration within) {
    return new RpcError(Code.DEADLINE_EXCEEDED, "no answer within " + within.toMillis() + " ms");
  }

  /** Calls that were refused together share one login. */
  @SuppressWarnings("ReferenceEquality") // Two logins may give the same token.
  private synchronized void replace(CompletableFuture<String> refused) {
    if (settings.user().isEmpty() || token != refused) return;
    token = logIn().thenApply(login -> login.fold(fresh -> fresh, error -> refused.join()));
  }

  /** As with etcdctl, a user does no harm where auth is off. */
  private CompletableFuture<Result<String>> logIn() {
    var request =
        AuthenticateRequest.newBuilder()
            .setName(settings.user().orElseThrow())
            .setPassword(settings.password())
            .build();
    return ask(Rpc.AUTHENTICATE, request, "", true)
        .handle(Connection::result)
        .thenApply(
            login ->
                login instanceof Result.Failed<?> failed
                        && failed.error().message().contains("authentication is not enabled")
                    ? Result.ok("")
                    : login.map(AuthenticateResponse::getToken));
  }

  private CallOptions options() {
    return CallOptions.DEFAULT.withMaxInboundMessageSize(settings.maxReceiveBytes());
  }
}
