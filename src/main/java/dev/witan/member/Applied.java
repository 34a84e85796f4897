package dev.witan.member;

import dev.witan.store.StoreView;
import dev.witan.wire.log.Configuration;
import dev.witan.wire.log.Position;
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
    @Nullable List<Long> touchedLeases)
    implements AppliedState {}
