package dev.witan.client.grpc;

import com.google.protobuf.Message;
import dev.witan.api.MembershipOutcome;
import dev.witan.api.MembershipRequest;
import java.time.Duration;
import java.util.concurrent.CompletionStage;
import org.apache.pekko.stream.javadsl.Source;

/**
 * A cluster, near or far, that speaks the client port's messages. Calls and streams fail with an
 * {@link RpcException}.
 */
public interface Backend {
  /** One try at a call, for its first answer. */
  <Q extends Message, R extends Message> CompletionStage<R> call(
      Rpc<Q, R> rpc, Q request, Duration timeout);

  /** One try at a stream, or at a call that waits for as long as it is not cancelled. */
  <Q extends Message, R extends Message> Source<R, ?> stream(Rpc<Q, R> rpc, Source<Q, ?> requests);

  /** Takes a valid request, which has an id, to its outcome. */
  CompletionStage<MembershipOutcome> changeMembership(MembershipRequest request);

  /** Whether another try could reach another member. */
  boolean failsOver();

  /** Whether another try could bring a fresh token. */
  default boolean logsIn() {
    return false;
  }

  /** How long a command may take. */
  Duration timeout();
}
