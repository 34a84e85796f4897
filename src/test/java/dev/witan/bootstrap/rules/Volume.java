package dev.witan.bootstrap.rules;

import dev.witan.raft.log.DurableState;
import dev.witan.support.Journals;
import dev.witan.wire.log.LogWrite;
import dev.witan.wire.log.Position;
import dev.witan.wire.log.SnapshotMeta;
import java.util.ArrayList;
import java.util.List;

/** A simulated data directory: what survives a crash. */
final class Volume {
  final long incarnation;

  /** The cluster whose data was set aside here, or 0. */
  final long aside;

  final List<LogWrite> journal = new ArrayList<>();

  /** The digest of the backup that was restored here, or 0. */
  long restoredFrom;

  long memberId;

  /** Set as it joins, or with a founder's first entry. */
  long clusterId;

  Volume(long incarnation, long aside) {
    this.incarnation = incarnation;
    this.aside = aside;
  }

  /** The cluster that it belongs to or once did, or 0. */
  long trace() {
    return clusterId != 0 ? clusterId : aside;
  }

  DurableState recover() {
    try {
      var snapshot = SnapshotMeta.newBuilder();
      if (restoredFrom != 0)
        snapshot
            .setPosition(Position.newBuilder().setIndex(1))
            .getRestorationBuilder()
            .setDigest(restoredFrom);
      return Journals.replay(snapshot.build(), journal);
    } catch (DurableState.GapException e) {
      throw new AssertionError(e);
    }
  }
}
