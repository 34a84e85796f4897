package dev.witan.raft;

import dev.witan.wire.log.Entry;
import dev.witan.wire.log.LogWrite;
import dev.witan.wire.log.Position;
import dev.witan.wire.log.SnapshotMeta;
import java.util.ArrayList;
import java.util.List;

/**
 * What a member finds on its disk.
 *
 * @param snapshot the default instance if there is none
 * @param base the position before the first entry; at or below the snapshot's
 * @param journalIsStale the journal does not lead up to the snapshot, so the next write must void
 *     it
 */
public record DurableState(
    long term,
    long vote,
    long commit,
    SnapshotMeta snapshot,
    Position base,
    List<Entry> entries,
    boolean journalIsStale) {

  /** The journal needs entries that neither it nor the snapshot holds. */
  public static final class GapException extends Exception {
    GapException(long snapshotIndex, long firstIndex) {
      super(
          "entries %d to %d are in neither the snapshot nor the journal"
              .formatted(snapshotIndex + 1, firstIndex - 1));
    }
  }

  /** Folds the retained writes, oldest first, over the latest snapshot. */
  public static DurableState replay(SnapshotMeta snapshot, List<LogWrite> writes)
      throws GapException {
    Position covered = snapshot.getPosition();
    var entries = new ArrayList<Entry>();
    var last = LogWrite.getDefaultInstance();
    for (LogWrite write : writes) {
      if (write.hasRestartAfter()) entries.clear();
      if (write.getEntriesCount() > 0) {
        long keep =
            entries.isEmpty() ? 0 : write.getEntries(0).getIndex() - entries.get(0).getIndex();
        entries
            .subList(keep > entries.size() ? 0 : (int) Math.max(keep, 0), entries.size())
            .clear();
        entries.addAll(write.getEntriesList());
      }
      last = write;
    }
    long first = entries.isEmpty() ? last.getCommit() + 1 : entries.get(0).getIndex();
    if (first > covered.getIndex() + 1) throw new GapException(covered.getIndex(), first);

    long term = Math.max(last.getTerm(), snapshot.getTerm());
    long vote = term == last.getTerm() ? last.getVote() : 0;
    long commit = Math.max(last.getCommit(), covered.getIndex());
    if (first == covered.getIndex() + 1) {
      return new DurableState(
          term, vote, commit, snapshot, covered, entries, entries.isEmpty() && first > 1);
    }
    long offset = covered.getIndex() - first;
    if (offset >= entries.size() || entries.get((int) offset).getTerm() != covered.getTerm()) {
      return new DurableState(term, vote, commit, snapshot, covered, List.of(), true);
    }
    // The term before the first entry is gone, so that entry serves as the base.
    Position base = RaftLog.position(first, entries.get(0).getTerm());
    return new DurableState(
        term, vote, commit, snapshot, base, entries.subList(1, entries.size()), false);
  }

  /** The index of the entry that founds the cluster. A restored backup comes before it. */
  public long foundingIndex() {
    return snapshot.hasRestoration() ? 2 : 1;
  }

  /** Whether the log has anything of a cluster's. */
  public boolean isFounded() {
    return lastIndex() >= foundingIndex();
  }

  public long lastIndex() {
    return base.getIndex() + entries.size();
  }
}
