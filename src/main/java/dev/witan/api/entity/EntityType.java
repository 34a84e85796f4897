package dev.witan.api.entity;

import dev.witan.api.Codec;
import dev.witan.api.Machine;
import java.util.List;
import java.util.Set;

/**
 * Replicated state with behaviour, of which there is one for each id. Every member runs every
 * command, so all methods must be deterministic and quick: no clock, randomness, I/O or field that
 * changes. They are called from several threads.
 *
 * @param <C> a command. Timers, messages and monitors bring commands too, and may wait through an
 *     upgrade, so every version must read those of the earlier ones
 * @param <R> a reply
 */
public interface EntityType<C, R> extends Machine {
  long DEFAULT_QUOTA_BYTES = 256 << 20;

  /**
   * Runs a command or a query on one entity. Its writes and effects take hold together when it
   * returns, and not at all if it throws. The reply to a timer, message or monitor is dropped.
   */
  R handle(EntityContext<C> entity, C command);

  Codec<C> commandCodec();

  Codec<R> replyCodec();

  /** The names of the types to which it may send messages, its own included. */
  default Set<String> recipients() {
    return Set.of();
  }

  /** The topics to which it may publish. */
  default List<Topic<?>> topics() {
    return List.of();
  }

  /** The most that all its entities may store, with their timers and waiting messages. */
  default long quotaBytes() {
    return DEFAULT_QUOTA_BYTES;
  }

  /**
   * Brings an entity that an earlier version last ran up to this one. It is called just before the
   * entity's next command, and the two succeed or fail together.
   */
  default void migrate(EntityContext<C> entity, int fromVersion) {}
}
