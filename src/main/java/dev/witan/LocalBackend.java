package dev.witan;

import static java.util.concurrent.CompletableFuture.completedFuture;

import com.google.protobuf.Message;
import dev.witan.client.Backend;
import dev.witan.client.Backend.CallException;
import dev.witan.client.Rpc;
import dev.witan.edge.DirectCalls;
import dev.witan.member.MemberErrors;
import dev.witan.wire.RpcException;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.function.Function;
import org.apache.pekko.actor.typed.ActorSystem;
import org.apache.pekko.pattern.Patterns;
import org.apache.pekko.stream.javadsl.Source;

/**
 * The member in this JVM, as the actor protocol's backend. Its streams run in the host's system.
 */
record LocalBackend(ActorSystem<?> host, Server server, Duration timeout) implements Backend {
  private static final Duration PAUSE = Duration.ofMillis(50);

  @Override
  public <R extends Message> CompletionStage<R> call(Rpc<R> rpc, Message request, Duration limit) {
    DirectCalls calls = server.directCalls().orElse(null);
    if (calls == null) return later(limit, left -> call(rpc, request, left));
    return calls
        .call(rpc.name(), request, limit, host)
        .thenApply(
            result ->
                result.fold(
                    rpc::cast,
                    error -> {
                      throw new CallException(error, !error.equals(MemberErrors.NEVER_PROPOSED));
                    }));
  }

  @Override
  public <R extends Message> Source<R, ?> stream(
      Rpc<R> rpc, Source<? extends Message, ?> requests) {
    return stream(rpc, requests, timeout);
  }

  private <R extends Message> Source<R, ?> stream(
      Rpc<R> rpc, Source<? extends Message, ?> requests, Duration limit) {
    DirectCalls calls = server.directCalls().orElse(null);
    if (calls == null)
      return Source.lazyCompletionStage(
              () -> later(limit, left -> completedFuture(stream(rpc, requests, left))))
          .flatMapConcat(stream -> stream);
    return calls.stream(rpc.name(), requests, timeout)
        .map(rpc::cast)
        .mapError(RpcException.class, failure -> new CallException(failure.error(), true));
  }

  /** Polls, since a wait of hours would otherwise pile up the calls that have timed out. */
  private <T> CompletionStage<T> later(
      Duration limit, Function<Duration, CompletionStage<T>> retry) {
    return limit.compareTo(PAUSE) < 0
        ? CompletableFuture.failedFuture(new CallException(MemberErrors.NEVER_PROPOSED, false))
        : Patterns.after(PAUSE, host, () -> retry.apply(limit.minus(PAUSE)));
  }

  @Override
  public boolean failsOver() {
    return false;
  }
}
