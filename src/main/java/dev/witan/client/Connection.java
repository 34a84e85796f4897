package dev.witan.client;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import com.google.protobuf.Message;
import dev.witan.api.ClientSettings;
import dev.witan.wire.Result;
import dev.witan.wire.RpcError;
import dev.witan.wire.etcd.AuthenticateRequest;
import dev.witan.wire.etcd.AuthenticateResponse;
import io.grpc.CallOptions;
import io.grpc.ConnectivityState;
import io.grpc.ManagedChannel;
import io.grpc.Status.Code;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ScheduledExecutorService;
import java.util.function.Consumer;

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
   * Blocks while it connects and logs in. Why a connection was refused is told by its first call.
   *
   * @throws StepException if the member is silent, or the login fails
   */
  public void open() {
    var settled = new CompletableFuture<Result<Boolean>>();
    whenSettled(endpoint.channel(), () -> settled.complete(Result.ok(true)));
    Result<Boolean> silent = Result.failed(timedOut());
    require(
        "connect", settled.completeOnTimeout(silent, endpoint.patience().toNanos(), NANOSECONDS));
    if (settings.user().isPresent()) token = completedFuture(require("log in", logIn()));
  }

  /** A call that is refused for its token fails, and those after it wait for a new login. */
  public <R extends Message> CompletableFuture<Result<R>> call(Rpc<R> rpc, Message request) {
    CompletableFuture<String> used = token;
    return used.thenCompose(text -> once(rpc, request, text))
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
    return new RpcError(
        Code.DEADLINE_EXCEEDED, "no answer within " + settings.timeout().toMillis() + " ms");
  }

  @Override
  public String toString() {
    return endpoint.toString();
  }

  private static void whenSettled(ManagedChannel channel, Runnable action) {
    ConnectivityState state = channel.getState(true);
    if (state == ConnectivityState.IDLE || state == ConnectivityState.CONNECTING)
      channel.notifyWhenStateChanged(state, () -> whenSettled(channel, action));
    else action.run();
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

  private <R extends Message> CompletableFuture<Result<R>> once(
      Rpc<R> rpc, Message request, String used) {
    CallOptions options = options().withDeadlineAfter(settings.timeout().toNanos(), NANOSECONDS);
    return new Exchange<>(endpoint.channel(), rpc, options, used, false, timers)
        .ask(request)
        .<Result<R>>handle(
            (answer, failure) -> {
              if (failure == null) return Result.ok(answer);
              RpcError error = Failures.of(failure).error;
              // gRPC's own wording is a dump of its state.
              return Result.failed(error.code() == Code.DEADLINE_EXCEEDED ? timedOut() : error);
            })
        .toCompletableFuture();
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
    return once(Rpc.AUTHENTICATE, request, "")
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
