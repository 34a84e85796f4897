package dev.witan.api.entity;

import com.google.common.primitives.Longs;
import dev.witan.api.Codec;
import java.util.function.Function;

/**
 * A codec for a table's keys. Rows are in the order of their keys' unsigned bytes, which an
 * ordinary codec need not keep: as text, 10 comes before 9.
 */
public final class KeyCodec<K> implements Codec<K> {
  /** In the order of code points. */
  public static final KeyCodec<String> STRING = inOrderOf(Codec.STRING);

  /** In numeric order, negative numbers first. */
  public static final KeyCodec<Long> LONG =
      inOrderOf(
          Codec.of(
              number -> Longs.toByteArray(number ^ Long.MIN_VALUE),
              bytes -> Longs.fromByteArray(bytes) ^ Long.MIN_VALUE));

  public static final KeyCodec<byte[]> BYTES = inOrderOf(Codec.BYTES);

  private final Codec<K> codec;

  private KeyCodec(Codec<K> codec) {
    this.codec = codec;
  }

  /** For keys of your own, which are then in the order of the bytes that this codec gives. */
  public static <K> KeyCodec<K> inOrderOf(Codec<K> codec) {
    return new KeyCodec<>(codec);
  }

  @Override
  public byte[] encode(K key) {
    return codec.encode(key);
  }

  @Override
  public K decode(byte[] bytes) {
    return codec.decode(bytes);
  }

  @Override
  public <U> KeyCodec<U> map(Function<K, U> from, Function<U, K> to) {
    return inOrderOf(codec.map(from, to));
  }
}
