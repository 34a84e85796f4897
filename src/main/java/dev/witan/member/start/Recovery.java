package dev.witan.member.start;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.Lists;
import dev.witan.journal.Snapshots;
import dev.witan.member.apply.Applied;
import dev.witan.member.apply.LogApplier;
import dev.witan.member.apply.UnknownEntryException;
import dev.witan.member.replica.Committed;
import dev.witan.member.upkeep.SnapshotSchedule;
import dev.witan.memory.HeapShares;
import dev.witan.raft.Raft;
import dev.witan.raft.config.ProtocolVersion;
import dev.witan.raft.log.DurableState;
import dev.witan.raft.log.LogFold;
import dev.witan.store.Store;
import dev.witan.store.kv.Answer;
import dev.witan.store.values.EngineException;
import dev.witan.wire.log.Entry;
import dev.witan.wire.log.LogWrite;
import dev.witan.wire.log.SnapshotMeta;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;

/**
 * Folds a journal over a snapshot. Whenever the entries on the heap pass a bound, the committed
 * ones are applied and let go, so a journal of any length is replayed in the same heap.
 */
public final class Recovery {
  private final SnapshotMeta snapshot;
  private final LogApplier applier;
  private final HeapShares heap;
  private final long maxHeldBytes;
  private final LogFold log = new LogFold();
  private long heldBytes;
  private long appliedBytes;

  public Recovery(Snapshots.Loaded<Store> snapshot, HeapShares heap, long maxHeldBytes) {
    this.snapshot = snapshot.meta();
    this.heap = heap;
    this.maxHeldBytes = maxHeldBytes;
    applier = new LogApplier(snapshot.meta(), snapshot.state());
  }

  /**
   * Takes the journal's next write.
   *
   * @throws MachineException if the entries need a state machine that the store was not given
   */
  public void add(LogWrite write) throws MemberException {
    log.add(write);
    for (Entry entry : write.getEntriesList()) heldBytes += Raft.weightOf(entry);
    if (heldBytes <= maxHeldBytes) return;
    heldBytes = 0;
    long next = applier.applied().index() + 1;
    // Raft stops at a protocol version that this program does not know, and says so.
    apply(
        log.committedFrom(next).stream()
            .takeWhile(
                entry ->
                    ProtocolVersion.inEffect(entry.getConfiguration()) <= ProtocolVersion.LATEST)
            .toList());
    log.forgetBefore(log.lacks(next) ? Long.MAX_VALUE : applier.applied().index());
  }

  /** Adds one whose entries the member is to apply once it runs. */
  public void addLast(LogWrite write) {
    log.add(write);
  }

  /** As if there were a snapshot of all that has been applied. */
  public DurableState state(Path directory) throws MemberException {
    Applied applied = applier.applied();
    try {
      return log.over(
          applied.index() == snapshotIndex() ? snapshot : applied.meta(snapshot.getTerm()));
    } catch (DurableState.GapException e) {
      throw new MemberException(
          ("The data in %s is incomplete: %s. Put the missing snapshot back. "
                  + "If it is lost, remove this member from the cluster "
                  + "and add it anew with an empty directory.")
              .formatted(directory, e.getMessage()));
    }
  }

  /** Applies entries that follow what is applied, committed or not. */
  void apply(List<Entry> entries) throws MemberException {
    for (Entry entry : entries) appliedBytes += entry.getSerializedSize();
    // In small batches, so that the heap is looked at often enough.
    for (List<Entry> batch : Lists.partition(entries, 256)) {
      try {
        applier.apply(
            Lists.transform(batch, entry -> new Committed<Answer>(entry, null)),
            Runnable::run,
            (command, view) -> {},
            command -> {});
        applier.sweep();
        applier.collect();
      } catch (UnknownEntryException | EngineException e) {
        throw new MemberException(requireNonNull(e.getMessage()));
      }
      Optional<String> tooLarge = applier.outgrows(heap);
      if (tooLarge.isPresent()) throw new MemberException(tooLarge.get());
    }
  }

  /**
   * With all compacted history freed, since no entry that is yet to be applied will ask for that.
   */
  public LogApplier machine() throws MemberException {
    try {
      while (applier.sweep()) applier.collect();
    } catch (EngineException e) {
      throw new MemberException(requireNonNull(e.getMessage()));
    }
    // Its news is old, and has been logged before.
    var unused = applier.takeNews();
    return applier;
  }

  /** It counts all of the journal that the next snapshot will replace. */
  public SnapshotSchedule schedule(OptionalLong everyEntries) {
    var schedule = new SnapshotSchedule(everyEntries, snapshotIndex());
    schedule.logGrew(appliedBytes);
    return schedule;
  }

  private long snapshotIndex() {
    return snapshot.getPosition().getIndex();
  }
}
