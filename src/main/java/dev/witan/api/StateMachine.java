package dev.witan.api;

import java.util.Optional;
import java.util.function.Function;

/**
 * State of your own, replicated through Witan's log. Every member runs every command, so all
 * methods must be deterministic and quick: no clock, randomness, I/O or field that changes.
 *
 * <p>The state is kept encoded, and each command gets a fresh copy. So it may be changed in place,
 * a command that throws leaves no trace, and a command's cost grows with the state.
 *
 * <p>Methods are called from several threads. A {@link LinkageError} or an {@link OutOfMemoryError}
 * may be one member's alone, so it stops that member in place of failing the command.
 *
 * @param <S> the state, whose type may differ between versions
 * @param <C> a command; every version must read those of the others, or throw
 * @param <R> a reply, likewise
 */
public interface StateMachine<S, C, R> extends Machine {
  /** The most that an encoded state may take. A command that would pass it fails. */
  int MAX_STATE_BYTES = 8 << 20;

  /** The next state, and what the caller is told. */
  record Step<S, R>(S state, R reply) {}

  /**
   * An earlier version, which runs until every member has this one, and how its state becomes ours.
   */
  record Migration<P, S>(StateMachine<P, ?, ?> from, Function<P, S> migrate) {}

  @Override
  String name();

  /** Raise it with every change of behaviour, and give a {@link #migration}. */
  @Override
  default int version() {
    return 1;
  }

  default Optional<Migration<?, S>> migration() {
    return Optional.empty();
  }

  S initialState();

  Step<S, R> apply(S state, C command);

  Codec<S> stateCodec();

  Codec<C> commandCodec();

  Codec<R> replyCodec();
}
