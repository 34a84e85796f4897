package dev.witan.client;

import com.google.protobuf.Message;
import dev.witan.wire.RpcError;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import org.apache.pekko.stream.javadsl.Source;

/** A cluster, near or far, that speaks the client port's messages. Methods are named as in gRPC. */
public interface Backend {
  /** How a call failed. Unless it was sent, no member got it. */
  final class CallException extends RuntimeException {
    private static final long serialVersionUID = 1;

    final transient RpcError error;
    final boolean sent;
    final boolean earlierInDoubt;

    public CallException(RpcError error, boolean sent) {
      this(error, sent, false);
    }

    private CallException(RpcError error, boolean sent, boolean earlierInDoubt) {
      super(error.message(), null, false, false);
      this.error = error;
      this.sent = sent;
      this.earlierInDoubt = earlierInDoubt;
    }

    /** The same, for a call of which an earlier try may have taken effect. */
    CallException afterDoubt() {
      return new CallException(error, sent, true);
    }
  }

  /** One try at a call, for its first answer. It fails with a {@link CallException}. */
  <R extends Message> CompletionStage<R> call(Rpc<R> rpc, Message request, Duration timeout);

  /** Makes tries as {@link Backend#call} does. */
  interface Route {
    <R extends Message> CompletionStage<R> call(Rpc<R> rpc, Message request, Duration timeout);
  }

  /** The route to the member with this id if it answers in time, and otherwise the usual one. */
  default CompletionStage<Route> routeTo(long memberId, Duration timeout) {
    return CompletableFuture.<Route>completedFuture(this::call);
  }

  /** One try at a stream. It fails with a {@link CallException}. */
  <R extends Message> Source<R, ?> stream(Rpc<R> rpc, Source<? extends Message, ?> requests);

  /** Whether another try could reach another member. */
  boolean failsOver();

  /** Whether another try could bring a fresh token. */
  default boolean logsIn() {
    return false;
  }

  /** How long a command may take. */
  Duration timeout();
}
