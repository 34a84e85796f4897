package dev.witan.support;

import dev.witan.raft.log.DurableState;
import dev.witan.raft.log.LogFold;
import dev.witan.wire.log.LogWrite;
import dev.witan.wire.log.SnapshotMeta;
import java.util.List;

public final class Journals {
  private Journals() {}

  /** Folds all the writes, oldest first, over the snapshot. */
  public static DurableState replay(SnapshotMeta snapshot, List<LogWrite> writes)
      throws DurableState.GapException {
    var log = new LogFold();
    writes.forEach(log::add);
    return log.over(snapshot);
  }
}
