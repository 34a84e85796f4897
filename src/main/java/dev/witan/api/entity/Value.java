package dev.witan.api.entity;

import dev.witan.api.Codec;

/** Names one value, which each entity of a type has for itself. Keep it in a constant. */
public final class Value<T> {
  private final String name;
  private final Codec<T> codec;
  private final byte[] initial;

  private Value(String name, Codec<T> codec, T initial) {
    this.name = EntityLimits.requireName("value", name);
    this.codec = codec;
    this.initial = codec.encode(initial);
  }

  /** The value reads as {@code initial} until it is set. */
  public static <T> Value<T> of(String name, Codec<T> codec, T initial) {
    return new Value<>(name, codec, initial);
  }

  public String name() {
    return name;
  }

  public Codec<T> codec() {
    return codec;
  }

  /** A fresh copy, so that no entity can change another's. */
  public T initial() {
    return codec.decode(initial.clone());
  }
}
