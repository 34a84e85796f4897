package dev.witan.client.grpc;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import com.google.protobuf.Message;
import dev.witan.api.ClientSettings;
import dev.witan.wire.ErrorDetails;
import dev.witan.wire.Result;
import dev.witan.wire.RpcError;
import dev.witan.wire.RpcException;
import dev.witan.wire.etcd.AuthenticateRequest;
import dev.witan.wire.etcd.AuthenticateResponse;
import dev.witan.wire.etcd.MemberListRequest;
import dev.witan.wire.etcd.SnapshotRequest;
import dev.witan.wire.etcd.SnapshotResponse;
import io.grpc.Context;
import io.grpc.Deadline;
import java.net.URI;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.function.Function;
import org.apache.pekko.NotUsed;
import org.apache.pekko.grpc.javadsl.SingleResponseRequestBuilder;
import org.apache.pekko.grpc.javadsl.StreamResponseRequestBuilder;
import org.apache.pekko.stream.javadsl.Sink;
import org.apache.pekko.stream.javadsl.Source;

/**
 * One connection to one member, on which each call is tried once. Answers arrive on the
 * connection's own thread, which must not be blocked.
 */
public final class Connection {
  private final URI url;
  private final Connections client;
  private final Endpoint endpoint;
  private final Stubs stubs;
  private CompletableFuture<Boolean> dial = completedFuture(false);
  private CompletableFuture<String> login = completedFuture("");

  Connection(URI url, Connections client, Endpoint endpoint) {
    this.url = url;
    this.client = client;
    this.endpoint = endpoint;
    stubs = new Stubs(client.system(), endpoint);
  }

  /** Blocks while it connects and logs in, and throws a {@link StepException} if either fails. */
  public void open() {
    require("connect", connect());
    require("log in", logIn());
  }

  /** Completes once the member has accepted the connection, or with why it has not. */
  public CompletableFuture<Result<Boolean>> connect() {
    return result(dialled());
  }

  /** Logs in, if the settings name a user and the client has no token. */
  public CompletableFuture<Result<String>> logIn() {
    return result(token());
  }

  /** One try, within the settings' timeout. A member without a leader may take it too. */
  public <Q extends Message, R extends Message> CompletableFuture<Result<R>> call(
      Rpc<Q, R> rpc, Q request) {
    return result(
        dialled()
            .thenCompose(connected -> attempt(rpc, request, client.settings().timeout(), false)));
  }

  /** Blocks for an answer, or throws a {@link StepException}. The step follows "Cannot". */
  public <R> R require(String step, CompletableFuture<Result<R>> call) {
    return call.join()
        .fold(
            answer -> answer,
            error -> {
              throw new StepException(step + " at " + this, error.withDoubt(false));
            });
  }

  /** It fails with an {@link RpcException}, and if need be when the member loses its leader. */
  public <Q extends Message, R extends Message> Source<R, ?> stream(
      Rpc<Q, R> rpc, Source<Q, ?> requests, boolean needsLeader) {
    return withToken(token -> open(rpc, requests, token, needsLeader));
  }

  /** The member's backup. It fails with an {@link RpcException}. */
  public Source<SnapshotResponse, ?> snapshot() {
    return withToken(
        token ->
            withHeaders(
                    stubs.maintenance.get().snapshot(),
                    StreamResponseRequestBuilder::addHeader,
                    token,
                    false)
                .invoke(SnapshotRequest.getDefaultInstance()));
  }

  @Override
  public String toString() {
    return url.toString();
  }

  /**
   * A call that is refused for its token fails, and those after it wait for a new login.
   *
   * @param needsLeader has a member without one refuse the call at once
   */
  <Q extends Message, R extends Message> CompletableFuture<R> attempt(
      Rpc<Q, R> rpc, Q request, Duration timeout, boolean needsLeader) {
    var deadline = Deadline.after(timeout.toNanos(), NANOSECONDS);
    boolean anonymous = rpc == Rpc.MEMBERS || rpc == Rpc.AUTHENTICATE;
    return unsent(
            dialled().thenCompose(connected -> anonymous ? completedFuture("") : token()), timeout)
        .thenCompose(
            token ->
                send(rpc, request, token, needsLeader, deadline)
                    .exceptionally(
                        failure -> {
                          RpcError error = StatusErrors.of(failure, timeout);
                          if (error.asksForLogin()) client.forget(token);
                          throw new RpcException(error);
                        }));
  }

  boolean isConnected() {
    return endpoint.isConnected();
  }

  void close() {
    endpoint.close();
    stubs.close();
  }

  private <Q extends Message, R extends Message> CompletableFuture<R> send(
      Rpc<Q, R> rpc, Q request, String token, boolean needsLeader, Deadline deadline) {
    if (rpc instanceof Rpc.Unary<Q, R> unary)
      return invoke(
          unary, request, token, needsLeader, Context.ROOT.withDeadline(deadline, client.timers()));
    Duration left = Duration.ofNanos(Math.max(1, deadline.timeRemaining(NANOSECONDS)));
    return direct(
        open(rpc, Source.single(request), token, needsLeader)
            .completionTimeout(left)
            .runWith(Sink.last(), client.system()));
  }

  /** gRPC takes a call's deadline, and its cancellation, from the context in which it is made. */
  private <Q extends Message, R extends Message> CompletableFuture<R> invoke(
      Rpc.Unary<Q, R> rpc,
      Q request,
      String token,
      boolean needsLeader,
      Context.CancellableContext context) {
    var call =
        withHeaders(
            rpc.stub().apply(stubs), SingleResponseRequestBuilder::addHeader, token, needsLeader);
    Context outer = context.attach();
    try {
      // The answer comes before the call's end, which cancelling the context would overtake.
      return direct(call.invokeWithMetadata(request))
          .thenCompose(answer -> direct(answer.getTrailers()).thenApply(ended -> answer.getValue()))
          .whenComplete((answer, failure) -> context.close());
    } finally {
      context.detach(outer);
    }
  }

  private <Q extends Message, R extends Message> Source<R, ?> open(
      Rpc<Q, R> rpc, Source<Q, ?> requests, String token, boolean needsLeader) {
    if (rpc instanceof Rpc.Streaming<Q, R> streaming)
      return withHeaders(
              streaming.stub().apply(stubs),
              StreamResponseRequestBuilder::addHeader,
              token,
              needsLeader)
          .invoke(requests.mapMaterializedValue(any -> NotUsed.notUsed()))
          .initialTimeout(client.settings().timeout());
    if (rpc instanceof Rpc.ServerStreaming<Q, R> streaming)
      return requests
          .flatMapConcat(
              withHeaders(
                      streaming.stub().apply(stubs),
                      StreamResponseRequestBuilder::addHeader,
                      token,
                      needsLeader)
                  ::invoke)
          .initialTimeout(client.settings().timeout());
    Context.CancellableContext context = Context.ROOT.withCancellation();
    return requests
        .mapAsync(1, request -> invoke((Rpc.Unary<Q, R>) rpc, request, token, needsLeader, context))
        .watchTermination(
            (unused, end) -> direct(end).whenComplete((done, failure) -> context.close()));
  }

  private <R> Source<R, ?> withToken(Function<String, Source<R, ?>> open) {
    Duration timeout = client.settings().timeout();
    return Source.lazyCompletionStage(() -> dialled().thenCompose(connected -> token()))
        .flatMapConcat(token -> open.apply(token).mapMaterializedValue(any -> NotUsed.notUsed()))
        .mapError(Throwable.class, failure -> new RpcException(StatusErrors.of(failure, timeout)));
  }

  private interface HeaderAdder<B> {
    B add(B call, String name, String value);
  }

  private static <B> B withHeaders(
      B call, HeaderAdder<B> headers, String token, boolean needsLeader) {
    B detailed = headers.add(call, ErrorDetails.REQUEST, "true");
    B signed = token.isEmpty() ? detailed : headers.add(detailed, "token", token);
    return needsLeader ? headers.add(signed, "hasleader", "true") : signed;
  }

  /** Calls that find no connection share one dial. */
  private CompletableFuture<Boolean> dialled() {
    if (isConnected()) return completedFuture(true);
    synchronized (this) {
      if (dial.isDone())
        dial =
            unsent(
                endpoint
                    .dial()
                    .thenCompose(accepted -> accepted ? completedFuture(true) : whyNot()),
                client.dialing().patience());
      return dial;
    }
  }

  /** gRPC tells why a channel failed only to a call on it. */
  private CompletableFuture<Boolean> whyNot() {
    var deadline = Deadline.after(client.dialing().patience().toNanos(), NANOSECONDS);
    return send(Rpc.MEMBERS, MemberListRequest.getDefaultInstance(), "", false, deadline)
        .thenApply(listed -> true);
  }

  /**
   * Calls that find no token share one login. As with etcdctl, a user is harmless with auth off.
   */
  private CompletableFuture<String> token() {
    String known = client.token();
    if (known != null) return completedFuture(known);
    ClientSettings settings = client.settings();
    var request =
        AuthenticateRequest.newBuilder()
            .setName(settings.user().orElseThrow())
            .setPassword(settings.password())
            .build();
    synchronized (this) {
      if (login.isDone())
        login =
            attempt(Rpc.AUTHENTICATE, request, settings.timeout(), true)
                .thenApply(AuthenticateResponse::getToken)
                .exceptionallyCompose(
                    failure ->
                        RpcError.of(failure).reason() == RpcError.Reason.AUTH_OFF
                            ? completedFuture("")
                            : CompletableFuture.failedFuture(failure))
                .thenApply(client::remember);
      return login;
    }
  }

  /** For a step before a call is sent, whose failure so leaves nothing in doubt. */
  static <T> CompletableFuture<T> unsent(CompletableFuture<T> step, Duration timeout) {
    if (step.isDone() && !step.isCompletedExceptionally()) return step;
    return step.copy()
        .orTimeout(timeout.toNanos(), NANOSECONDS)
        .exceptionally(
            failure -> {
              throw new RpcException(StatusErrors.of(failure, timeout).withDoubt(false));
            });
  }

  /** Pekko's stages run what is chained to them in the common pool, which may start a thread. */
  private static <T> CompletableFuture<T> direct(CompletionStage<T> stage) {
    return stage.whenCompleteAsync((value, failure) -> {}, Runnable::run).toCompletableFuture();
  }

  private static <T> CompletableFuture<Result<T>> result(CompletableFuture<T> call) {
    return call.handle(
        (value, failure) ->
            failure == null ? Result.ok(value) : Result.failed(RpcError.of(failure)));
  }
}
