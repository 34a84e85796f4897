package dev.witan.store.kv;

import com.google.common.collect.Iterables;
import com.google.common.collect.Lists;
import com.google.common.collect.Maps;
import dev.witan.store.index.KeyTotals;
import dev.witan.store.index.Version;
import dev.witan.wire.RpcError;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.EnumSet;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.LongStream;

/**
 * A store's readers, and the compacted versions that wait for them. A value is deleted only when no
 * reader can name it, and readers are ended, the oldest first, when they keep too much alive.
 */
public final class OpenViews {
  private static final int BATCH_VERSIONS = 1024;

  /** What it holds on disk would otherwise never return. */
  static final long IDLE_MILLIS = 5 * 60_000;

  /** Versions that no read from the horizon on can see. */
  record Batch(long horizon, List<Version> versions, long newest, long bytes) {
    static Batch of(long horizon, List<Version> versions) {
      long newest = 0;
      long bytes = 0;
      for (Version version : versions) {
        newest = Math.max(newest, version.modRevision);
        bytes += version.bytes();
      }
      return new Batch(horizon, List.copyOf(versions), newest, bytes);
    }
  }

  private record Turn(Batch batch, long namedThrough) {}

  private final Values values;
  private final Set<Pin> open = new LinkedHashSet<>();

  /** By rising horizon. Only the writer changes it. */
  private List<Batch> waiting = new ArrayList<>();

  private long deletedBefore = Long.MIN_VALUE;
  private volatile boolean collectionDue;
  private boolean closed;

  OpenViews(Values values) {
    this.values = values;
  }

  /** Whether the writer may find values to delete. */
  public boolean isCollectionDue() {
    return collectionDue;
  }

  public synchronized int count() {
    return open.size();
  }

  /** The size of the compacted versions that are still on disk, as the quota would count it. */
  public synchronized long waitingBytes() {
    return waiting.stream().mapToLong(Batch::bytes).sum();
  }

  /** The heap that readers keep alive beside the latest view. */
  public synchronized long heapBeside(StoreView latest) {
    return LongStream.of(heapOfEach(oldestFirst(), latest)).sum();
  }

  /**
   * Ends readers until they keep no more than this heap alive beside the latest view, and ends
   * those that have long held back a compaction without reading. Returns how many it ended that had
   * a client.
   *
   * @param maxForPeers what snapshots for other members may keep, once no other reader is left
   */
  public int limit(StoreView latest, long maxHeap, long maxForPeers, long nowMillis) {
    var ended = new LinkedHashMap<Pin, RpcError>();
    synchronized (this) {
      if (open.isEmpty()) return 0;
      for (Pin pin : open) {
        if (pin.read) pin.readAt = nowMillis;
        pin.read = false;
        if (pin.use == OpenView.Use.READER
            && nowMillis - pin.readAt >= IDLE_MILLIS
            && pin.from < latest.compactRevision()) ended.put(pin, StoreErrors.READER_IDLE);
      }
      // Each kind is judged with those that outrank it, but a peer does not crowd out the clients.
      chooseToEnd(OpenView.Use.PEER, EnumSet.of(OpenView.Use.PEER), latest, maxForPeers, ended);
      chooseToEnd(
          OpenView.Use.GRACE,
          EnumSet.of(OpenView.Use.GRACE, OpenView.Use.READER),
          latest,
          maxHeap,
          ended);
      chooseToEnd(OpenView.Use.READER, EnumSet.of(OpenView.Use.READER), latest, maxHeap, ended);
    }
    end(ended);
    return Iterables.size(Iterables.filter(ended.keySet(), pin -> pin.use != OpenView.Use.GRACE));
  }

  /**
   * Picks the oldest of one use, until those of the uses that count keep no more than the limit.
   */
  private void chooseToEnd(
      OpenView.Use use,
      Set<OpenView.Use> counted,
      StoreView latest,
      long maxHeap,
      Map<Pin, RpcError> ended) {
    List<Pin> left = oldestFirst();
    left.removeIf(pin -> !counted.contains(pin.use) || ended.containsKey(pin));
    long[] each = heapOfEach(left, latest);
    long heap = LongStream.of(each).sum();
    // Only what the oldest keeps is sure to go with it.
    boolean oldest = true;
    for (int i = 0; i < each.length && heap > maxHeap; i++) {
      oldest &= left.get(i).use == use;
      if (left.get(i).use == use) ended.put(left.get(i), StoreErrors.READER_TOO_SLOW);
      if (oldest) heap -= each[i];
    }
  }

  synchronized boolean add(Pin pin) {
    boolean whole =
        pin.from >= deletedBefore
            || Iterables.any(open, other -> other.from <= pin.from && other.through >= pin.through);
    if (closed || !whole) return false;
    open.add(pin);
    return true;
  }

  synchronized void remove(Pin pin) {
    if (open.remove(pin)
        && !waiting.isEmpty()
        && pin.from < waiting.get(waiting.size() - 1).horizon()) collectionDue = true;
  }

  /** Takes versions that have left the index. */
  void retire(long horizon, List<Version> freed) {
    if (freed.isEmpty()) return;
    List<Batch> batches =
        Lists.partition(freed, BATCH_VERSIONS).stream()
            .map(part -> Batch.of(horizon, part))
            .toList();
    synchronized (this) {
      waiting.addAll(batches);
      collectionDue = true;
    }
  }

  /** Deletes about so many values that nobody can name, and tells whether more are due. */
  boolean collect(long budget) {
    if (!collectionDue) return false;
    List<Turn> turns = choose(budget);
    var remainders = new IdentityHashMap<Batch, Batch>();
    for (Turn turn : turns) {
      var named = new ArrayList<Version>();
      for (Version version : turn.batch().versions()) {
        if (version.modRevision <= turn.namedThrough()) named.add(version);
        else values.delete(version);
      }
      remainders.put(turn.batch(), Batch.of(turn.batch().horizon(), named));
    }
    // Before they leave the list, or a checkpoint could hold values that its index knows nothing
    // of.
    values.engine.commit();
    synchronized (this) {
      waiting =
          waiting.stream()
              .map(batch -> remainders.getOrDefault(batch, batch))
              .filter(batch -> !batch.versions().isEmpty())
              .collect(Collectors.toCollection(ArrayList::new));
    }
    return collectionDue;
  }

  /** Those that no view with this compact revision names. */
  synchronized List<Batch> waitingThrough(long compactRevision) {
    return waiting.stream().filter(batch -> batch.horizon() <= compactRevision).toList();
  }

  public void endAll(RpcError reason) {
    Map<Pin, RpcError> ended;
    synchronized (this) {
      closed = true;
      ended = Maps.toMap(open, pin -> reason);
    }
    end(ended);
  }

  /** Each is told first, so that a reader which misses a value knows why. */
  private void end(Map<Pin, RpcError> pins) {
    pins.forEach(Pin::end);
    pins.keySet().forEach(this::remove);
  }

  private synchronized List<Turn> choose(long budget) {
    var turns = new ArrayList<Turn>();
    long namedThrough = 0;
    long horizon = Long.MIN_VALUE;
    for (Batch batch : waiting) {
      if (budget <= 0) return turns;
      if (batch.horizon() != horizon) namedThrough = namedThrough(open, batch.horizon());
      horizon = batch.horizon();
      if (batch.newest() <= namedThrough) continue;
      deletedBefore = Math.max(deletedBefore, horizon);
      turns.add(new Turn(batch, namedThrough));
      budget -= batch.versions().size();
    }
    collectionDue = false;
    return turns;
  }

  /** The latest revision of which a version that this horizon hides may still be read. */
  private static long namedThrough(Collection<Pin> pins, long horizon) {
    long through = 0;
    for (Pin pin : pins) {
      if (pin.from < horizon) through = Math.max(through, pin.through);
    }
    return through;
  }

  /** The member's own snapshot is brief, and the journal would grow for ever without it. */
  private List<Pin> oldestFirst() {
    return open.stream()
        .filter(pin -> pin.use != OpenView.Use.SNAPSHOT)
        .sorted(
            Comparator.comparingLong((Pin pin) -> pin.totals.edits())
                .thenComparingLong(pin -> pin.totals.rowsTurnover()))
        .collect(Collectors.toCollection(ArrayList::new));
  }

  /** What one shares with the next is counted there. */
  private static long[] heapOfEach(List<Pin> oldestFirst, StoreView latest) {
    long[] each = new long[oldestFirst.size()];
    for (int i = 0; i < each.length; i++) {
      Pin pin = oldestFirst.get(i);
      KeyTotals next = i + 1 < each.length ? oldestFirst.get(i + 1).totals : latest.totals();
      each[i] = pin.charged.get() + pin.totals.heldBeside(next);
    }
    return each;
  }
}
