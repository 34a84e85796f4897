package dev.witan.api.entity;

import dev.witan.api.Codec;

/** Names one ordered table, which each entity of a type has for itself. Keep it in a constant. */
public record Table<K, V>(String name, KeyCodec<K> keys, Codec<V> values) {
  public Table {
    EntityLimits.requireName("table", name);
  }

  public static <K, V> Table<K, V> of(String name, KeyCodec<K> keys, Codec<V> values) {
    return new Table<>(name, keys, values);
  }
}
