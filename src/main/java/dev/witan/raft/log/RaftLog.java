package dev.witan.raft.log;

import static com.google.common.base.Preconditions.checkState;
import static java.util.Objects.requireNonNull;

import com.google.common.collect.Lists;
import dev.witan.wire.Ropes;
import dev.witan.wire.log.Configuration;
import dev.witan.wire.log.Entry;
import dev.witan.wire.log.Position;
import dev.witan.wire.log.Proposal;
import dev.witan.wire.log.SnapshotMeta;
import java.util.ArrayList;
import java.util.List;
import java.util.NavigableMap;
import java.util.TreeMap;

/** The entries held in memory, and the configurations among them. */
public final class RaftLog {
  /** An entry, with the size of all that has come up to and including it. */
  private record Slot(Entry entry, long bytesThrough) {}

  /** Roughly what the objects around an entry cost, so that tiny entries count too. */
  private static final int ENTRY_OVERHEAD = 160;

  private final List<Slot> slots = new ArrayList<>();
  private final NavigableMap<Long, Configuration> configurations = new TreeMap<>();
  private Position base;
  private long bytesThroughBase;

  /** The seed is the configuration in force until the log gives one. */
  public RaftLog(DurableState state, Configuration seed) {
    base = state.base();
    configurations.put(0L, seed);
    state.entries().forEach(this::append);
    if (state.snapshot().hasConfiguration()) {
      configurations.put(
          state.snapshot().getPosition().getIndex(), state.snapshot().getConfiguration());
    }
  }

  public static Position position(long index, long term) {
    return Position.newBuilder().setIndex(index).setTerm(term).build();
  }

  /** Roughly its heap. */
  public static long weightOf(Entry entry) {
    return (long) entry.getSerializedSize() + ENTRY_OVERHEAD;
  }

  public long baseIndex() {
    return base.getIndex();
  }

  public long lastIndex() {
    return base.getIndex() + slots.size();
  }

  public Position last() {
    return positionAt(lastIndex());
  }

  public Position positionAt(long index) {
    return position(index, termAt(index));
  }

  public long termAt(long index) {
    return index == base.getIndex() ? base.getTerm() : slot(index).entry().getTerm();
  }

  public boolean holds(long index, long term) {
    return index >= baseIndex() && index <= lastIndex() && termAt(index) == term;
  }

  /** Whether a log that ends at the given position may lack something committed that this holds. */
  public boolean isAheadOf(Position other) {
    long term = termAt(lastIndex());
    return term != other.getTerm() ? term > other.getTerm() : lastIndex() > other.getIndex();
  }

  /** The entries after one index and through another, cut at the size but never to nothing. */
  public List<Entry> slice(long after, long through, long maxBytes) {
    var entries = new ArrayList<Entry>();
    long limit = bytesThrough(after) + maxBytes;
    for (long index = after + 1; index <= through; index++) {
      Slot slot = slot(index);
      if (slot.bytesThrough() > limit && !entries.isEmpty()) break;
      entries.add(slot.entry());
    }
    return entries;
  }

  /** The size of the entries still held after one index and through another. */
  public long bytes(long after, long through) {
    return bytesThrough(through) - bytesThrough(after);
  }

  /** The lowest index after which the entries through the given one fit the size. */
  public long reachBack(long through, long maxBytes) {
    long low = baseIndex();
    long high = through;
    while (low < high) {
      long middle = (low + high) >>> 1;
      if (bytes(middle, through) > maxBytes) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return low;
  }

  /** That of the last proposal, or 0. */
  public long latestTime() {
    for (Slot slot : Lists.reverse(slots)) {
      if (slot.entry().hasProposal()) return slot.entry().getTimeMillis();
    }
    return 0;
  }

  public Configuration latestConfiguration() {
    return configurationAt(Long.MAX_VALUE);
  }

  public Configuration configurationAt(long index) {
    return requireNonNull(configurations.floorEntry(index)).getValue();
  }

  public void append(Entry entry) {
    checkState(entry.getIndex() == lastIndex() + 1, "Entry %s out of order", entry.getIndex());
    slots.add(new Slot(inPieces(entry), bytesThrough(lastIndex()) + weightOf(entry)));
    if (entry.hasConfiguration()) configurations.put(entry.getIndex(), entry.getConfiguration());
  }

  private static Entry inPieces(Entry entry) {
    Proposal proposal = entry.getProposal();
    if (!Ropes.isLarge(proposal.getCommand())) return entry;
    return entry.toBuilder()
        .setProposal(proposal.toBuilder().setCommand(Ropes.of(proposal.getCommand())))
        .build();
  }

  public void dropFrom(long index) {
    slots.subList(offset(index), slots.size()).clear();
    configurations.tailMap(index, true).clear();
  }

  public void dropThrough(long index) {
    Position newBase = positionAt(index);
    bytesThroughBase = bytesThrough(index);
    slots.subList(0, offset(index) + 1).clear();
    base = newBase;
    configurations.headMap(requireNonNull(configurations.floorKey(index)), false).clear();
  }

  public void restartAfter(SnapshotMeta snapshot) {
    slots.clear();
    base = snapshot.getPosition();
    configurations.clear();
    configurations.put(base.getIndex(), snapshot.getConfiguration());
  }

  private long bytesThrough(long index) {
    return index <= baseIndex() ? bytesThroughBase : slot(index).bytesThrough();
  }

  private Slot slot(long index) {
    return slots.get(offset(index));
  }

  private int offset(long index) {
    return Math.toIntExact(index - baseIndex() - 1);
  }
}
