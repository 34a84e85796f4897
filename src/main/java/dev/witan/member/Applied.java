package dev.witan.member;

import dev.witan.store.StoreView;
import dev.witan.wire.log.Configuration;
import dev.witan.wire.log.Position;
import dev.witan.wire.log.SnapshotMeta;

/** The state after some entry: all that a read or a snapshot needs. It never changes. */
record Applied(Position position, Configuration configuration, StoreView view) {
  long index() {
    return position.getIndex();
  }

  /** The term is the member's present one, which is never before the one that committed this. */
  SnapshotMeta meta(long term) {
    return SnapshotMeta.newBuilder()
        .setPosition(position)
        .setConfiguration(configuration)
        .setTerm(term)
        .build();
  }
}
