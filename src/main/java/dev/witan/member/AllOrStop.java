package dev.witan.member;

import org.apache.pekko.actor.typed.Behavior;
import org.apache.pekko.actor.typed.Signal;
import org.apache.pekko.actor.typed.javadsl.Behaviors;
import org.apache.pekko.actor.typed.javadsl.Receive;

/**
 * Stops an actor that left a message half handled. Pekko does so after an exception, but gives it
 * the next message after an error such as a full heap, and it would then skip committed entries.
 */
final class AllOrStop<T> extends Receive<T> {
  private final Receive<T> handlers;

  /** A flag, since handling the error might need memory that is not there. */
  private boolean unfinished;

  AllOrStop(Receive<T> handlers) {
    this.handlers = handlers;
  }

  @Override
  public Behavior<T> receiveMessage(T message) throws Exception {
    if (unfinished) return Behaviors.stopped();
    unfinished = true;
    Behavior<T> next = handlers.receiveMessage(message);
    unfinished = false;
    return next;
  }

  @Override
  public Behavior<T> receiveSignal(Signal signal) throws Exception {
    return handlers.receiveSignal(signal);
  }
}
