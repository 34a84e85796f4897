package dev.witan.api.entity;

import java.time.Duration;
import java.time.Instant;
import java.util.Optional;

/**
 * What a handler knows and may do. It is valid only until the handler returns. In a query, whatever
 * would change something throws. If any method throws, the command fails, even if the handler
 * catches that. {@link EntityLimits} bounds what one command may do.
 *
 * @param <C> the commands of the entity's type
 */
public interface EntityContext<C> {
  String id();

  /**
   * The log's time, to the millisecond. It is the same on every member, and never falls. A query
   * sees that of the last entry, which in an idle cluster may be 30 seconds old.
   */
  Instant time();

  /** The caller's user. Empty if auth is off, for an embedded caller, or if there is no caller. */
  Optional<String> user();

  /** What brought the command. Any caller may send any command, so check this for internal ones. */
  Cause cause();

  /** A fresh copy of the value, or of its initial one. */
  <T> T get(Value<T> value);

  <T> void set(Value<T> value, T content);

  /** Frees the value, which reads as its initial one again. */
  void reset(Value<?> value);

  <K, V> Rows<K, V> table(Table<K, V> table);

  /** Has this entity run the command once, after the delay. It replaces any timer of that name. */
  default void setTimer(String name, Duration delay, C command) {
    setTimer(name, time().plus(delay), command);
  }

  void setTimer(String name, Instant due, C command);

  /** Does nothing if there is no such timer. */
  void cancelTimer(String name);

  /**
   * Has another entity run the command, once and soon. The messages from one entity to another keep
   * their order. The type must be among this one's {@link EntityType#recipients}.
   */
  <M> void send(EntityType<M, ?> type, String id, M command);

  /** Appends an event to one of this type's {@link EntityType#topics}. */
  <E> void publish(Topic<E> topic, E event);

  /**
   * Has this entity run the command once, when the lease ends, or soon if there is no such lease.
   * It replaces any monitor that this entity has on that lease.
   */
  void monitor(long lease, C command);

  /** Does nothing if there is no such monitor. */
  void cancelMonitor(long lease);

  /**
   * Deletes this entity's values, tables, timers and monitors. What it has sent or published still
   * arrives. A later write or command begins a new entity under the same id.
   */
  void delete();
}
