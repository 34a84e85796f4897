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
  private final class Lane {
    final Deque<T> items = new ArrayDeque<>();
    long weight;
  }

  private final ToLongFunction<T> weigher;

  /** In the order of their turns. None is empty. */
  private final Map<C, Lane> lanes = new LinkedHashMap<>();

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
    return lanes.containsKey(client);
  }

  public void add(C client, T item) {
    Lane lane = lanes.computeIfAbsent(client, first -> new Lane());
    lane.items.add(item);
    count(lane, item, 1);
  }

  /** The first in turn of the clients' oldest items that the test admits. */
  public @Nullable T peek(Predicate<T> admits) {
    for (Lane lane : lanes.values()) {
      if (admits.test(lane.items.element())) return lane.items.element();
    }
    return null;
  }

  /** Takes the client's oldest item, which ends its turn. */
  public void serve(C client) {
    Lane lane = lanes.remove(client);
    if (lane == null) return;
    count(lane, lane.items.remove(), -1);
    if (!lane.items.isEmpty()) lanes.put(client, lane);
  }

  /** Returns whether it was waiting. */
  boolean remove(C client, T item) {
    Lane lane = lanes.get(client);
    if (lane == null) return false;
    if (item.equals(lane.items.peekLast())) lane.items.removeLast();
    else if (!lane.items.remove(item)) return false;
    count(lane, item, -1);
    if (lane.items.isEmpty()) lanes.remove(client);
    return true;
  }

  /**
   * Takes the newest item of the heaviest client, or of the latest among equals.
   *
   * @param besides what a client weighs besides its items
   */
  public T dropHeaviest(ToLongFunction<C> besides) {
    Comparator<Map.Entry<C, Lane>> byWeight =
        Comparator.comparingLong(
            lane -> lane.getValue().weight + besides.applyAsLong(lane.getKey()));
    Map.Entry<C, Lane> heaviest =
        lanes.entrySet().stream()
            .reduce((earlier, later) -> byWeight.compare(earlier, later) > 0 ? earlier : later)
            .orElseThrow();
    T newest = heaviest.getValue().items.getLast();
    remove(heaviest.getKey(), newest);
    return newest;
  }

  private void count(Lane lane, T item, int sign) {
    long change = sign * weigher.applyAsLong(item);
    lane.weight += change;
    weight += change;
    size += sign;
  }
}
