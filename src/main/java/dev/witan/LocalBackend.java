package dev.witan;

import com.google.protobuf.Message;
import dev.witan.client.Backend;
import dev.witan.client.Backend.CallException;
import dev.witan.client.Rpc;
import dev.witan.edge.DirectCalls;
import dev.witan.member.MemberErrors;
import dev.witan.wire.RpcException;
import java.time.Duration;
import java.util.concurrent.CompletionStage;
import org.apache.pekko.actor.typed.ActorSystem;
import org.apache.pekko.stream.javadsl.Source;

/**
 * The member in this JVM, as the actor protocol's backend. Its streams run in the host's system.
 */
record LocalBackend(ActorSystem<?> host, DirectCalls calls, Duration timeout) implements Backend {
  @Override
  public <R extends Message> CompletionStage<R> call(Rpc<R> rpc, Message request, Duration limit) {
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
    return calls.stream(rpc.name(), requests, timeout)
        .map(rpc::cast)
        .mapError(RpcException.class, failure -> new CallException(failure.error(), true));
  }

  @Override
  public boolean failsOver() {
    return false;
  }
}
