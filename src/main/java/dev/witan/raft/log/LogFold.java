package dev.witan.raft.log;

import dev.witan.wire.log.Entry;
import dev.witan.wire.log.LogWrite;
import dev.witan.wire.log.Position;
import dev.witan.wire.log.SnapshotMeta;
import java.util.ArrayList;
import java.util.List;

/**
 * The log as a journal's writes leave it, taken oldest first. Its start may be let go meanwhile.
 */
public final class LogFold {
  private final List<Entry> entries = new ArrayList<>();
  private long term;
  private long vote;
  private long commit;

  public void add(LogWrite write) {
    if (write.hasRestartAfter()) entries.clear();
    if (write.getEntriesCount() > 0) {
      long keep = entries.isEmpty() ? 0 : write.getEntries(0).getIndex() - first();
      entries.subList(keep > entries.size() ? 0 : (int) Math.max(keep, 0), entries.size()).clear();
      entries.addAll(write.getEntriesList());
    }
    term = write.getTerm();
    vote = write.getVote();
    commit = write.getCommit();
  }

  /** No later write can replace these. Empty if the entry with that index is not among them. */
  public List<Entry> committedFrom(long index) {
    long end = Math.min(commit + 1 - first(), entries.size());
    long start = index - first();
    return start < 0 || start >= end
        ? List.of()
        : List.copyOf(entries.subList((int) start, (int) end));
  }

  /** Whether the log begins after this index. */
  public boolean lacks(long index) {
    return first() > index;
  }

  /** Keeps what is not yet committed, and the entry before that. */
  public void forgetBefore(long index) {
    long count = Math.min(Math.min(index, commit) - first(), entries.size() - 1L);
    if (count > 0) entries.subList(0, (int) count).clear();
  }

  /** What a member finds, given its latest snapshot. */
  public DurableState over(SnapshotMeta snapshot) throws DurableState.GapException {
    Position covered = snapshot.getPosition();
    long first = first();
    if (first > covered.getIndex() + 1)
      throw new DurableState.GapException(covered.getIndex(), first);
    long latestTerm = Math.max(term, snapshot.getTerm());
    long latestVote = latestTerm == term ? vote : 0;
    long committed = Math.max(commit, covered.getIndex());
    if (first == covered.getIndex() + 1)
      return new DurableState(
          latestTerm,
          latestVote,
          committed,
          snapshot,
          covered,
          List.copyOf(entries),
          entries.isEmpty() && first > 1);
    long offset = covered.getIndex() - first;
    if (offset >= entries.size() || entries.get((int) offset).getTerm() != covered.getTerm())
      return new DurableState(
          latestTerm, latestVote, committed, snapshot, covered, List.of(), true);
    // The term before the first entry is gone, so that entry serves as the base.
    Position base = RaftLog.position(first, entries.get(0).getTerm());
    return new DurableState(
        latestTerm,
        latestVote,
        committed,
        snapshot,
        base,
        List.copyOf(entries.subList(1, entries.size())),
        false);
  }

  private long first() {
    return entries.isEmpty() ? commit + 1 : entries.get(0).getIndex();
  }
}
