package dev.witan.client;

import static java.util.concurrent.CompletableFuture.completedFuture;

import com.google.protobuf.Message;
import dev.witan.api.ClientSettings;
import dev.witan.tls.TlsException;
import dev.witan.wire.RpcError;
import dev.witan.wire.etcd.AuthenticateRequest;
import dev.witan.wire.etcd.AuthenticateResponse;
import dev.witan.wire.etcd.MemberListRequest;
import dev.witan.wire.etcd.TxnRequest;
import io.grpc.CallOptions;
import io.grpc.Status.Code;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.IntSupplier;
import org.apache.pekko.Done;
import org.apache.pekko.actor.typed.ActorSystem;
import org.apache.pekko.stream.ActorAttributes;
import org.apache.pekko.stream.KillSwitches;
import org.apache.pekko.stream.SharedKillSwitch;
import org.apache.pekko.stream.javadsl.Source;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A cluster over gRPC. It stays with one member until that fails, and then turns to the next. */
public final class Remote implements Backend {
  private static final Logger log = LoggerFactory.getLogger(Remote.class);

  private static final String CLOSED = "The stream was closed";

  /** Streams have a connection of their own, so that many of them cannot hold up a call. */
  private record Member(Endpoint calls, Endpoint streams) {}

  private final ActorSystem<?> system;
  private final ClientSettings settings;
  private final List<Member> members;
  private final AtomicInteger current = new AtomicInteger();
  private final Dialer dialer;
  private CompletableFuture<String> token = completedFuture("");

  public Remote(ActorSystem<?> system, ClientSettings settings) throws TlsException {
    this.system = system;
    this.settings = settings;
    dialer = new Dialer(settings, Dialing.OF_A_HOST, 1);
    members =
        settings.endpoints().stream()
            .map(url -> new Member(dialer.endpoint(url), dialer.endpoint(url)))
            .toList();
  }

  @Override
  public <R extends Message> CompletionStage<R> call(
      Rpc<R> rpc, Message request, Duration timeout) {
    return call(current::get, rpc, request, timeout);
  }

  @Override
  public CompletionStage<Route> routeTo(long memberId, Duration timeout) {
    CallOptions options = options().withDeadlineAfter(timeout.toNanos(), TimeUnit.NANOSECONDS);
    var found = new CompletableFuture<Route>();
    var asked = new CompletableFuture<?>[members.size()];
    for (int i = 0; i < asked.length; i++) {
      Route route = routeAt(i);
      // This call needs neither a login nor a leader.
      asked[i] =
          new Exchange<>(
                  member(i).calls().channel(), Rpc.MEMBERS, options, "", false, dialer.timers())
              .ask(MemberListRequest.getDefaultInstance())
              .thenAccept(
                  list -> {
                    if (list.getHeader().getMemberId() == memberId) found.complete(route);
                  })
              .toCompletableFuture();
    }
    var unused =
        CompletableFuture.allOf(asked).whenComplete((all, failure) -> found.complete(this::call));
    return found;
  }

  private Route routeAt(int turn) {
    return new Route() {
      @Override
      public <R extends Message> CompletionStage<R> call(
          Rpc<R> rpc, Message request, Duration timeout) {
        return Remote.this.call(() -> turn, rpc, request, timeout);
      }
    };
  }

  private <R extends Message> CompletionStage<R> call(
      IntSupplier turn, Rpc<R> rpc, Message request, Duration timeout) {
    if (request.getSerializedSize() > settings.maxSendBytes())
      return CompletableFuture.failedStage(
          new CallException(
              new RpcError(
                  Code.INVALID_ARGUMENT,
                  "witan: the request has %d bytes, past the client's max-send-bytes of %d"
                      .formatted(request.getSerializedSize(), settings.maxSendBytes())),
              false));
    CallOptions options = options().withDeadlineAfter(timeout.toNanos(), TimeUnit.NANOSECONDS);
    String used = knownToken();
    return first(turn.getAsInt(), rpc, request, options, used)
        .exceptionallyCompose(
            failure -> {
              if (!mayLogIn(failure)) return CompletableFuture.failedStage(failure);
              return logIn(used)
                  .thenCompose(fresh -> first(turn.getAsInt(), rpc, request, options, fresh));
            });
  }

  @Override
  public <R extends Message> Source<R, ?> stream(
      Rpc<R> rpc, Source<? extends Message, ?> requests) {
    // A watch is refused within its stream, where a stale token cannot be told from a revoked one.
    return Source.completionStage(validToken())
        .flatMapConcat(
            used -> {
              int turn = current.get();
              SharedKillSwitch sending = KillSwitches.shared("requests");
              return Source.<R, Exchange<R>>unfoldResourceAsync(
                      () -> {
                        var exchange =
                            new Exchange<>(
                                member(turn).streams().channel(),
                                rpc,
                                options(),
                                used,
                                true,
                                dialer.timers());
                        var unused =
                            requests
                                .via(sending.flow())
                                .runForeach(exchange::send, system)
                                .thenRun(exchange::halfClose);
                        return completedFuture(exchange);
                      },
                      exchange ->
                          exchange
                              .next()
                              .whenComplete((answer, failure) -> leaveIfFailing(turn, failure)),
                      exchange -> {
                        exchange.cancel(CLOSED);
                        sending.shutdown();
                        return completedFuture(Done.done());
                      })
                  .withAttributes(ActorAttributes.dispatcher("pekko.actor.default-dispatcher"));
            });
  }

  @Override
  public boolean failsOver() {
    return true;
  }

  @Override
  public boolean logsIn() {
    return settings.user().isPresent();
  }

  @Override
  public Duration timeout() {
    return settings.timeout();
  }

  /** Blocks until its threads have ended. */
  public void close() {
    dialer.close();
  }

  private <R extends Message> CompletionStage<R> first(
      int turn, Rpc<R> rpc, Message request, CallOptions options, String used) {
    boolean needsLeader = rpc.needsLeader(request);
    return new Exchange<>(
            member(turn).calls().channel(), rpc, options, used, needsLeader, dialer.timers())
        .ask(request)
        .whenComplete((answer, failure) -> leaveIfFailing(turn, failure));
  }

  private void leaveIfFailing(int turn, @Nullable Throwable failure) {
    if (failure == null || !Failures.isPassing(Failures.of(failure))) return;
    boolean closedByUs = Failures.of(failure).error.message().equals(CLOSED);
    if (closedByUs || !current.compareAndSet(turn, turn + 1)) return;
    log.debug("Turning away from {}: {}", member(turn).calls(), Failures.of(failure).getMessage());
  }

  private Member member(int turn) {
    return members.get(Math.floorMod(turn, members.size()));
  }

  private CallOptions options() {
    return CallOptions.DEFAULT.withMaxInboundMessageSize(settings.maxReceiveBytes());
  }

  private boolean mayLogIn(Throwable failure) {
    return logsIn() && Failures.asksForLogin(Failures.of(failure).error);
  }

  private CompletionStage<String> validToken() {
    if (settings.user().isEmpty()) return completedFuture("");
    // Of all calls that need a user, this one alone checks a token as a watch does and reads
    // nothing.
    return call(Rpc.TXN, TxnRequest.getDefaultInstance(), timeout().dividedBy(3))
        .thenApply(checked -> knownToken());
  }

  private synchronized String knownToken() {
    return token.isCompletedExceptionally() ? "" : token.getNow("");
  }

  /** Calls that were refused together share one login. */
  private synchronized CompletionStage<String> logIn(String refused) {
    if (token.isDone() && (token.isCompletedExceptionally() || token.join().equals(refused))) {
      var request =
          AuthenticateRequest.newBuilder()
              .setName(settings.user().orElseThrow())
              .setPassword(settings.password())
              .build();
      token =
          first(
                  current.get(),
                  Rpc.AUTHENTICATE,
                  request,
                  options().withDeadlineAfter(timeout().toNanos() / 2, TimeUnit.NANOSECONDS),
                  "")
              .thenApply(AuthenticateResponse::getToken)
              // The call that needed the token was refused, whatever became of the login.
              .exceptionallyCompose(
                  failure ->
                      CompletableFuture.failedStage(
                          new CallException(Failures.of(failure).error, false)))
              .toCompletableFuture();
    }
    return token;
  }
}
