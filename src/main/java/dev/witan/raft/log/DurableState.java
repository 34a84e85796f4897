package dev.witan.raft.log;

import dev.witan.wire.log.Entry;
import dev.witan.wire.log.Position;
import dev.witan.wire.log.SnapshotMeta;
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
