package dev.witan.member;

import dev.witan.store.StoreView;
import dev.witan.wire.log.Configuration;
import dev.witan.wire.log.Position;
import dev.witan.wire.log.SnapshotMeta;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The state after some entry: all that a read or a snapshot needs. It never changes.
 *
 * @param touchedLeases those that changed since the previous state, or null after a snapshot
 */
record Applied(
    Position position,
    Configuration configuration,
    StoreView view,
    @Nullable List<Long> touchedLeases) {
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
