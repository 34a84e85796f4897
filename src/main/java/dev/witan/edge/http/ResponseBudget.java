package dev.witan.edge.http;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.witan.edge.limits.Budget;
import dev.witan.edge.limits.LimitErrors;
import dev.witan.wire.Result;
import dev.witan.wire.RpcError;
import dev.witan.wire.Stages;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.pekko.actor.typed.ActorSystem;

/**
 * Bounds the answers that wait for their clients. When there is no room they wait to be encoded,
 * and the connections that do not read are closed to make some.
 */
public final class ResponseBudget {
  /** Acknowledgements always go out. The number of calls bounds them. */
  public static final int FREE_BYTES = 512;

  private static final int SMALL_BYTES = 64 << 10;

  /** Times the limit. Such an answer, as a list of leases, follows the size of the index. */
  private static final int LARGEST_WHOLE = 3;

  private static final Duration OVERDUE = Duration.ofSeconds(2);
  private static final Duration RETRY = Duration.ofMillis(50);
  private static final int ROUNDS_PER_WAKING = 20;

  public final Budget budget;
  private final ActorSystem<?> system;
  private final Set<ClientConnection> connections = ConcurrentHashMap.newKeySet();
  private final Set<Runnable> waiting = ConcurrentHashMap.newKeySet();
  private final AtomicBoolean scheduled = new AtomicBoolean();
  private final AtomicLong wanted = new AtomicLong();
  private final AtomicLong rounds = new AtomicLong();

  public ResponseBudget(ActorSystem<?> system, long limit) {
    this.system = system;
    budget = new Budget(limit, limit / 4);
  }

  void track(ClientConnection connection) {
    connections.add(connection);
  }

  public List<ClientConnection> connections() {
    return List.copyOf(connections);
  }

  void forget(ClientConnection connection) {
    connections.remove(connection);
  }

  /** So that the largest answer can have its turn beside others. */
  public long clamp(long footprint) {
    return Math.min(footprint, budget.limit / 2);
  }

  /** Why an answer that is not in the store, and takes this much to encode, can never be given. */
  public Optional<RpcError> checkSize(long footprint) {
    long largest = Math.min(LARGEST_WHOLE * budget.limit, Integer.MAX_VALUE - SMALL_BYTES);
    return footprint > largest
        ? Optional.of(LimitErrors.answerTooLarge(footprint, largest))
        : Optional.empty();
  }

  /**
   * Takes room in which to encode an answer, if there is some now. It is to be given back to the
   * connection's account.
   */
  public boolean tryReserve(ClientConnection connection, long footprint) {
    return connection.answers.tryTake(footprint, ceilingFor(footprint));
  }

  /**
   * Likewise, or else waits for a while. For an answer that is in the store, and so holds nothing
   * meanwhile.
   */
  public CompletionStage<Boolean> awaitTurn(ClientConnection connection, long footprint) {
    if (tryReserve(connection, footprint)) return completedFuture(true);
    return claim(connection, footprint, 0);
  }

  /** Likewise, for an answer that is on the heap, of which only so many may wait. */
  public CompletionStage<Result<Boolean>> reserve(ClientConnection connection, long footprint) {
    if (tryReserve(connection, footprint)) return Stages.ok(true);
    // The call has been carried out, so its answer is worth waiting for past its timeout.
    return claim(connection, footprint, footprint)
        .thenApply(
            granted ->
                granted
                    ? Result.ok(true)
                    : Result.failed(LimitErrors.answersInFlight(budget.limit)));
  }

  /**
   * Whether a stream may encode another answer. If not, the task is run when it should ask again.
   */
  public boolean hasRoom(ClientConnection connection, long footprint, Runnable wake) {
    if (connection.answers.hasRoom(footprint, forStreams())) return true;
    waiting.add(wake);
    makeRoomSoon(footprint);
    return false;
  }

  private CompletionStage<Boolean> claim(ClientConnection connection, long footprint, long weight) {
    var claim = connection.answers.claim(footprint, ceilingFor(footprint), weight, Budget.MAX_WAIT);
    makeRoomSoon(footprint);
    return claim.granted();
  }

  private long ceilingFor(long footprint) {
    return footprint > SMALL_BYTES ? forLarge() : budget.limit;
  }

  private long forStreams() {
    return budget.limit / 8 * 7;
  }

  private long forLarge() {
    return budget.limit / 4 * 3;
  }

  private void makeRoomSoon(long footprint) {
    wanted.accumulateAndGet(footprint, Math::max);
    if (!scheduled.getAndSet(true))
      system.scheduler().scheduleOnce(RETRY, this::makeRoom, system.executionContext());
  }

  private void makeRoom() {
    scheduled.set(false);
    long largest = wanted.getAndSet(0);
    long target = Math.min(budget.limit / 2, forLarge() - largest);
    var worstFirst =
        connections.stream()
            .map(connection -> Map.entry(connection, connection.unsent.overdue(OVERDUE)))
            .filter(overdue -> overdue.getValue() > 0)
            .sorted(Map.Entry.<ClientConnection, Long>comparingByValue().reversed())
            .map(Map.Entry::getKey)
            .toList();
    for (ClientConnection connection : worstFirst) {
      if (budget.used() <= target) break;
      connection.evict(
          "it does not read its answers, which have reached the limit of %d bytes"
              .formatted(budget.limit));
    }
    if (budget.hasWaiting()) makeRoomSoon(largest);
    // Now and then all are woken anyway, which drops those that have ended.
    if (budget.used() >= forStreams() && rounds.incrementAndGet() % ROUNDS_PER_WAKING != 0) {
      if (!waiting.isEmpty()) makeRoomSoon(0);
      return;
    }
    for (Runnable wake : List.copyOf(waiting)) {
      waiting.remove(wake);
      wake.run();
    }
  }
}
