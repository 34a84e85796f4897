package dev.witan.cli.shell;

import com.google.protobuf.Message;
import dev.witan.api.MembershipRequest;
import dev.witan.client.grpc.Connection;
import dev.witan.client.grpc.Connections;
import dev.witan.client.grpc.MembershipRetry;
import dev.witan.client.grpc.RemoteCluster;
import dev.witan.client.grpc.Rpc;
import dev.witan.client.grpc.StepException;
import dev.witan.wire.RpcError;
import dev.witan.wire.v1.Outcome;
import java.util.concurrent.CompletionException;
import java.util.concurrent.CompletionStage;
import java.util.function.Predicate;

/**
 * A command's calls, which block. Each step is worded to follow "Cannot", and one that fails throws
 * a {@link StepException}.
 */
public record BlockingCluster(RemoteCluster remote) {
  public BlockingCluster(Connections connections) {
    this(new RemoteCluster(connections));
  }

  /** The first member that accepts a connection. It gives up at once if nothing listens. */
  public Connection reach(String step) {
    return await(step, false, remote.reach());
  }

  public <Q extends Message, R extends Message> R read(String step, Rpc<Q, R> rpc, Q request) {
    return call(step, false, rpc, request);
  }

  /** It is tried again only while it cannot have taken effect. */
  public <Q extends Message, R extends Message> R write(String step, Rpc<Q, R> rpc, Q request) {
    return call(step, true, rpc, request);
  }

  /** Repeats the call until its outcome is final, its time is up, or {@code goOn} says no. */
  public Outcome changeMembership(MembershipRequest request, Predicate<Outcome> goOn) {
    return await("make the call", false, MembershipRetry.untilFinal(remote, request, goOn));
  }

  public StepException failure(String step, RpcError error) {
    String failed = error.reason() == RpcError.Reason.WRONG_PASSWORD ? "log in" : step;
    return new StepException(failed + " at " + remote.latest(), error);
  }

  /** Tries until the timeout, and at each endpoint even if a silent one has used that up. */
  private <Q extends Message, R extends Message> R call(
      String step, boolean writes, Rpc<Q, R> rpc, Q request) {
    reach(step);
    long deadline = System.nanoTime() + remote.timeout().toNanos();
    return await(
        step,
        writes,
        remote
            .retries()
            .run(
                !writes,
                tries -> tries < remote.size() || deadline - System.nanoTime() > 0,
                () -> remote.call(rpc, request, remote.timeout())));
  }

  private <T> T await(String step, boolean writes, CompletionStage<T> call) {
    try {
      return call.toCompletableFuture().join();
    } catch (CompletionException e) {
      RpcError error = RpcError.of(e);
      throw failure(step, error.withDoubt(writes && error.inDoubt()));
    }
  }
}
