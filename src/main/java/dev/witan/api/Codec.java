package dev.witan.api;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.protobuf.CodedOutputStream;
import com.google.protobuf.InvalidProtocolBufferException;
import com.google.protobuf.MessageLite;
import com.google.protobuf.Parser;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.function.Function;

/** Turns a value into bytes and back. Equal values must give equal bytes, in every JVM. */
public interface Codec<T> {
  Codec<String> STRING = of(text -> text.getBytes(UTF_8), bytes -> new String(bytes, UTF_8));

  Codec<Long> LONG = STRING.map(Long::valueOf, String::valueOf);
  Codec<byte[]> BYTES = of(byte[]::clone, byte[]::clone);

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

  /** For a generated message, as in {@code Codec.protobuf(Order.parser())}. */
  static <T extends MessageLite> Codec<T> protobuf(Parser<T> parser) {
    return new Codec<>() {
      @Override
      public byte[] encode(T message) {
        byte[] bytes = new byte[message.getSerializedSize()];
        CodedOutputStream out = CodedOutputStream.newInstance(bytes);
        // Equal maps would otherwise be written in the order of their making.
        out.useDeterministicSerialization();
        try {
          message.writeTo(out);
        } catch (IOException e) {
          throw new UncheckedIOException(e);
        }
        return bytes;
      }

      @Override
      public T decode(byte[] bytes) {
        try {
          return parser.parseFrom(bytes);
        } catch (InvalidProtocolBufferException e) {
          throw new UncheckedIOException(e);
        }
      }
    };
  }

  /** A codec for a type that converts from this one and to it. */
  default <U> Codec<U> map(Function<T, U> from, Function<U, T> to) {
    return of(value -> encode(to.apply(value)), bytes -> from.apply(decode(bytes)));
  }
}
