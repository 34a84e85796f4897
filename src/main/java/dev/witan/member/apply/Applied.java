package dev.witan.member.apply;

import dev.witan.member.replica.AppliedState;
import dev.witan.store.kv.StoreView;
import dev.witan.wire.log.Configuration;
import dev.witan.wire.log.Position;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The state after some entry: all that a read or a snapshot needs. It never changes.
 *
 * @param touchedLeases those that changed since the previous state, or null after a snapshot
 */
public record Applied(
    Position position,
    Configuration configuration,
    StoreView view,
    @Nullable List<Long> touchedLeases)
    implements AppliedState {}
