package dev.witan.edge;

import dev.witan.wire.RpcError;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.pekko.actor.typed.ActorSystem;

/**
 * Bounds the answers that wait for their clients. When there is no room, a unary answer is dropped
 * and a stream waits, and the connections that do not read are closed to make some.
 */
final class Answers {
  /** Acknowledgements always go out. The number of calls bounds them. */
  static final int FREE_BYTES = 512;

  private static final int SMALL_BYTES = 64 << 10;
  private static final Duration OVERDUE = Duration.ofSeconds(2);
  private static final Duration RETRY = Duration.ofMillis(50);

  final Budget budget;
  private final ActorSystem<?> system;
  private final Set<ClientConnection> connections = ConcurrentHashMap.newKeySet();
  private final Set<Runnable> waiting = ConcurrentHashMap.newKeySet();
  private final AtomicBoolean scheduled = new AtomicBoolean();

  Answers(ActorSystem<?> system, long limit) {
    this.system = system;
    budget = new Budget(limit);
  }

  void track(ClientConnection connection) {
    connections.add(connection);
  }

  void forget(ClientConnection connection) {
    connections.remove(connection);
  }

  /** Takes room in which to encode an answer, to be given back to the budget afterwards. */
  Optional<RpcError> reserve(long footprint) {
    long forLarge = budget.limit / 4 * 3;
    long largest = Math.min(forLarge, Integer.MAX_VALUE - SMALL_BYTES);
    if (footprint > largest) return Optional.of(LimitErrors.answerTooLarge(footprint, largest));
    if (budget.tryTake(footprint, footprint > SMALL_BYTES ? forLarge : budget.limit))
      return Optional.empty();
    makeRoomSoon();
    return Optional.of(LimitErrors.answersInFlight(budget.limit));
  }

  /**
   * Whether a stream may produce another answer. If not, the task is run when it should ask again.
   */
  boolean hasRoom(Runnable wake) {
    if (hasRoom()) return true;
    waiting.add(wake);
    makeRoomSoon();
    return false;
  }

  private boolean hasRoom() {
    return budget.used() < budget.limit / 8 * 7;
  }

  private void makeRoomSoon() {
    if (!scheduled.getAndSet(true))
      system.scheduler().scheduleOnce(RETRY, this::makeRoom, system.executionContext());
  }

  private void makeRoom() {
    scheduled.set(false);
    var worstFirst =
        connections.stream()
            .map(connection -> Map.entry(connection, connection.unsent.overdue(OVERDUE)))
            .filter(overdue -> overdue.getValue() > 0)
            .sorted(Map.Entry.<ClientConnection, Long>comparingByValue().reversed())
            .map(Map.Entry::getKey)
            .toList();
    for (ClientConnection connection : worstFirst) {
      if (budget.used() < budget.limit / 2) break;
      connection.evict(
          "it does not read its answers, which have reached the limit of %d bytes"
              .formatted(budget.limit));
    }
    if (!hasRoom()) {
      if (!waiting.isEmpty()) makeRoomSoon();
      return;
    }
    for (Runnable wake : List.copyOf(waiting)) {
      waiting.remove(wake);
      wake.run();
    }
  }
}
