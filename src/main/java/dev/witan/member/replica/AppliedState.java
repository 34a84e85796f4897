package dev.witan.member.replica;

import dev.witan.wire.log.Configuration;
import dev.witan.wire.log.Position;
import dev.witan.wire.log.SnapshotMeta;

/** All that a {@link Replica} knows of the state that it replicates. It never changes. */
public interface AppliedState {
  /** Of the last entry that it holds. */
  Position position();

  Configuration configuration();

  default long index() {
    return position().getIndex();
  }

  /** The term is the member's present one, which is never before the one that committed this. */
  default SnapshotMeta meta(long term) {
    return SnapshotMeta.newBuilder()
        .setPosition(position())
        .setConfiguration(configuration())
        .setTerm(term)
        .build();
  }
}
