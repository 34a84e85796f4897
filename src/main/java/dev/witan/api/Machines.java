package dev.witan.api;

import java.util.function.Function;
import org.apache.pekko.actor.typed.ActorRef;

/**
 * Commands for a {@link StateMachine}. The one given lends its name and codecs, and may be of any
 * version.
 */
public interface Machines {
  /** Runs the command on every member, once, and replies with what it gave. */
  record Submit<C, R>(StateMachine<?, C, R> machine, C command, ActorRef<Reply<R>> replyTo)
      implements Command {}

  /**
   * Runs the command on a state that holds every acknowledged one, and keeps only the reply. It
   * writes nothing.
   */
  record Query<C, R>(StateMachine<?, C, R> machine, C command, ActorRef<Reply<R>> replyTo)
      implements Command {}

  sealed interface Reply<R> permits Replied, Failure {
    /** Handles both cases with no cast, which on Java 17 a {@code switch} cannot. */
    default <T> T fold(
        Function<? super R, ? extends T> ifReplied,
        Function<? super Failed, ? extends T> ifFailed) {
      if (this instanceof Replied<R> replied) return ifReplied.apply(replied.value());
      if (this instanceof Failure<R> failure) return ifFailed.apply(failure.failed());
      throw new AssertionError("Unhandled reply: " + this);
    }

    /** The value, or else a {@link WitanException}. */
    default R orThrow() {
      return fold(
          value -> value,
          failed -> {
            throw new WitanException(failed);
          });
    }
  }

  /** The version is that of the machine that ran the command. */
  record Replied<R>(R value, int version) implements Reply<R> {}

  /** {@link Failed}, in a wrapper that gives it the type of the reply. */
  record Failure<R>(Failed failed) implements Reply<R> {}
}
