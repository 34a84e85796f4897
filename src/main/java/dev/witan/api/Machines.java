package dev.witan.api;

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

  sealed interface Reply<R> permits Replied, Failure {}

  /** The version is that of the machine that ran the command. */
  record Replied<R>(R value, int version) implements Reply<R> {}

  /** {@link Failed}, in a wrapper that gives it the type of the reply. */
  record Failure<R>(Failed failed) implements Reply<R> {}
}
