package dev.witan.edge.limits;

import java.util.ArrayDeque;
import java.util.Comparator;
import java.util.Deque;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.Predicate;
import java.util.function.ToLongFunction;
import org.jspecify.annotations.Nullable;

/** A queue for each client. The clients take turns, however much each has waiting. */
public final class FairQueue<C, T> {
  private final class ClientQueue {
    final Deque<T> items = new ArrayDeque<>();
    long weight;
  }

  private final ToLongFunction<T> weigher;

  /** In the order of their turns. None is empty. */
  private final Map<C, ClientQueue> queues = new LinkedHashMap<>();

  private long weight;
  private int size;

  public FairQueue(ToLongFunction<T> weigher) {
    this.weigher = weigher;
  }

  int size() {
    return size;
  }

  long weight() {
    return weight;
  }

  boolean has(C client) {
    return queues.containsKey(client);
  }

  public void add(C client, T item) {
    ClientQueue queue = queues.computeIfAbsent(client, first -> new ClientQueue());
    queue.items.add(item);
    count(queue, item, 1);
  }

  /** The first in turn of the clients' oldest items that the test admits. */
  public @Nullable T peek(Predicate<T> admits) {
    for (ClientQueue queue : queues.values()) {
      if (admits.test(queue.items.element())) return queue.items.element();
    }
    return null;
  }

  /** Takes the client's oldest item, which ends its turn. */
  public void serve(C client) {
    ClientQueue queue = queues.remove(client);
    if (queue == null) return;
    count(queue, queue.items.remove(), -1);
    if (!queue.items.isEmpty()) queues.put(client, queue);
  }

  /** Returns whether it was waiting. */
  boolean remove(C client, T item) {
    ClientQueue queue = queues.get(client);
    if (queue == null) return false;
    if (item.equals(queue.items.peekLast())) queue.items.removeLast();
    else if (!queue.items.remove(item)) return false;
    count(queue, item, -1);
    if (queue.items.isEmpty()) queues.remove(client);
    return true;
  }

  /**
   * Takes the newest item of the heaviest client, or of the latest among equals.
   *
   * @param besides what a client weighs besides its items
   */
  public T dropHeaviest(ToLongFunction<C> besides) {
    Comparator<Map.Entry<C, ClientQueue>> byWeight =
        Comparator.comparingLong(
            queue -> queue.getValue().weight + besides.applyAsLong(queue.getKey()));
    Map.Entry<C, ClientQueue> heaviest =
        queues.entrySet().stream()
            .reduce((earlier, later) -> byWeight.compare(earlier, later) > 0 ? earlier : later)
            .orElseThrow();
    T newest = heaviest.getValue().items.getLast();
    remove(heaviest.getKey(), newest);
    return newest;
  }

  private void count(ClientQueue queue, T item, int sign) {
    long change = sign * weigher.applyAsLong(item);
    queue.weight += change;
    weight += change;
    size += sign;
  }
}
