package dev.witan.api.entity;

import static com.google.common.base.Preconditions.checkArgument;

import dev.witan.api.Codec;
import java.time.Duration;

/**
 * Names a sequence of events, to which entities publish. An event is dropped once every named
 * subscriber has acknowledged it, and it is past its retention or a newer one needs its space.
 *
 * @param quotaBytes the most that it holds. A command that finds it full of events which cannot be
 *     dropped fails
 */
public record Topic<E>(String name, Codec<E> codec, Duration retention, long quotaBytes) {
  public Topic {
    EntityLimits.requireName("topic", name);
    checkArgument(
        !retention.isNegative() && retention.toDays() <= 36_500 && quotaBytes > 0,
        "The topic %s needs a retention from zero to a hundred years, and a quota above zero.",
        name);
  }

  /** With a retention of one day, and a quota of 64 MiB. */
  public static <E> Topic<E> of(String name, Codec<E> codec) {
    return new Topic<>(name, codec, Duration.ofDays(1), 64 << 20);
  }

  public Topic<E> withRetention(Duration other) {
    return new Topic<>(name, codec, other, quotaBytes);
  }

  public Topic<E> withQuotaBytes(long other) {
    return new Topic<>(name, codec, retention, other);
  }
}
