package dev.witan.client;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import com.google.common.util.concurrent.Uninterruptibles;
import com.google.protobuf.Message;
import dev.witan.client.Backend.CallException;
import dev.witan.wire.Result;
import dev.witan.wire.RpcError;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.function.Function;

/**
 * A command's calls, which block. They stay with one member until that fails, and then turn to the
 * next. Unlike {@link Remote} it needs no actor system, and gives up at once if nothing listens.
 * Each step is worded to follow "Cannot", and one that fails throws a {@link StepException}.
 */
public final class Failover {
  /** How long an endpoint may be silent before the next is dialled beside it. */
  private static final long HEAD_START_MILLIS = 1000;

  private final List<Connection> connections;
  private final Duration timeout;
  private int turn;
  private boolean loggedIn;

  public Failover(List<Connection> connections, Duration timeout) {
    this.connections = List.copyOf(connections);
    this.timeout = timeout;
  }

  public static Failover over(Connections connections) {
    return new Failover(connections.all(), connections.settings().timeout());
  }

  public <R extends Message> R read(String step, Rpc<R> rpc, Message request) {
    return run(step, true, member -> member.attempt(rpc, request, rpc.needsLeader(request)));
  }

  /** It is tried again only while it cannot have taken effect. */
  public <R extends Message> R write(String step, Rpc<R> rpc, Message request) {
    return run(step, false, member -> member.attempt(rpc, request, true));
  }

  /** The connection that the latest call was made on, if that succeeded. */
  public Connection current() {
    return connections.get(turn);
  }

  /** The first connection that a member accepts. It may have yet to log in. */
  public Connection reach(String step) {
    var accepted = new CompletableFuture<Connection>();
    var dials = new LinkedHashMap<Connection, CompletableFuture<Result<Connection>>>();
    for (int i = 0; i < connections.size() && !accepted.isDone(); i++) {
      Connection connection = connections.get((turn + i) % connections.size());
      var dial =
          connection
              .connect()
              .thenApply(
                  result -> {
                    if (result instanceof Result.Ok) accepted.complete(connection);
                    return result;
                  });
      dials.put(connection, dial);
      CompletableFuture.anyOf(accepted, dial)
          .completeOnTimeout(false, HEAD_START_MILLIS, MILLISECONDS)
          .join();
    }
    var all = CompletableFuture.allOf(dials.values().toArray(CompletableFuture<?>[]::new));
    CompletableFuture.anyOf(accepted, all).join();
    if (!accepted.isDone()) throw unreached(step, dials);
    int winner = connections.indexOf(accepted.join());
    loggedIn &= winner == turn;
    turn = winner;
    return current();
  }

  void moveOn() {
    turn = (turn + 1) % connections.size();
    loggedIn = false;
  }

  /** Tries until the timeout, and at each endpoint even if a silent one has used that up. */
  <T> T run(String step, boolean repeatable, Function<Connection, CompletableFuture<T>> call) {
    Connection connection = reach(step);
    long deadline = System.nanoTime() + timeout.toNanos();
    for (int tries = 1; ; tries++) {
      try {
        if (!loggedIn) connection.require("log in", connection.authenticate());
        loggedIn = true;
        return attempt(step, repeatable, connection, call);
      } catch (StepException e) {
        moveOn();
        boolean timeLeft = deadline - System.nanoTime() > 0 || tries < connections.size();
        if (e.isInDoubt() || !e.isPassing() || !timeLeft) throw e;
      }
      Uninterruptibles.sleepUninterruptibly(Tries.PAUSE);
      connection = reach(step);
    }
  }

  private static <T> T attempt(
      String step,
      boolean repeatable,
      Connection connection,
      Function<Connection, CompletableFuture<T>> call) {
    try {
      return call.apply(connection).join();
    } catch (CompletionException e) {
      CallException failure = Failures.of(e);
      throw new StepException(
          step + " at " + connection, failure.error, !repeatable && Failures.isInDoubt(failure));
    }
  }

  private static StepException unreached(
      String step, Map<Connection, CompletableFuture<Result<Connection>>> dials) {
    var errors = new LinkedHashMap<Connection, RpcError>();
    dials.forEach(
        (connection, dial) ->
            errors.put(connection, ((Result.Failed<Connection>) dial.join()).error()));
    return StepException.atEach(step, errors);
  }
}
