package dev.witan.api;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.function.Function;

/** Turns a value into bytes and back. Equal values must give equal bytes, in every JVM. */
public interface Codec<T> {
  Codec<String> STRING = of(text -> text.getBytes(UTF_8), bytes -> new String(bytes, UTF_8));

  Codec<Long> LONG = STRING.map(Long::valueOf, String::valueOf);

  byte[] encode(T value);

  T decode(byte[] bytes);

  static <T> Codec<T> of(Function<T, byte[]> encode, Function<byte[], T> decode) {
    return new Codec<>() {
      @Override
      public byte[] encode(T value) {
        return encode.apply(value);
      }

      @Override
      public T decode(byte[] bytes) {
        return decode.apply(bytes);
      }
    };
  }

  /** A codec for a type that converts from this one and to it. */
  default <U> Codec<U> map(Function<T, U> from, Function<U, T> to) {
    return of(value -> encode(to.apply(value)), bytes -> from.apply(decode(bytes)));
  }
}
