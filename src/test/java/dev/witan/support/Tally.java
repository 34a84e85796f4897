package dev.witan.support;

import dev.witan.api.Codec;
import dev.witan.api.StateMachine;
import java.util.Optional;
import java.util.function.LongFunction;
import java.util.function.UnaryOperator;

/**
 * A state machine that adds up numbers, and replies with the sum. Each version stores it in units
 * of its own, so a migration that is skipped or repeated shows.
 *
 * @param addend reads a command, and may throw
 */
public record Tally(
    int version, long unit, Optional<Migration<?, Long>> migration, LongFunction<Long> addend)
    implements StateMachine<Long, Long, Long> {
  public static final Tally V1 = new Tally(1, 1, Optional.empty(), Tally::positive);
  public static final Tally V2 = V1.next(2, sum -> sum * 100);

  /** A later version, which counts in hundredths of this one's unit. */
  public Tally next(int later, UnaryOperator<Long> migrate) {
    return new Tally(later, unit * 100, Optional.of(new Migration<>(this, migrate)), addend);
  }

  public Tally reading(LongFunction<Long> command) {
    return new Tally(version, unit, migration, command);
  }

  public Tally withoutMigration() {
    return new Tally(version, unit, Optional.empty(), addend);
  }

  @Override
  public String name() {
    return "tally";
  }

  @Override
  public Long initialState() {
    return 0L;
  }

  @Override
  public Step<Long, Long> apply(Long state, Long command) {
    long sum = state + addend.apply(command) * unit;
    return new Step<>(sum, sum / unit);
  }

  @Override
  public Codec<Long> stateCodec() {
    return Codec.LONG;
  }

  @Override
  public Codec<Long> commandCodec() {
    return Codec.LONG;
  }

  @Override
  public Codec<Long> replyCodec() {
    return Codec.LONG;
  }

  private static long positive(long number) {
    if (number < 0) throw new IllegalArgumentException("a tally only rises");
    return number;
  }
}
