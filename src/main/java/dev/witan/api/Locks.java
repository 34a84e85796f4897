package dev.witan.api;

import java.time.Duration;
import org.apache.pekko.actor.typed.ActorRef;

/**
 * Locks, first come first served, on the same keys as etcd's. Each {@link Acquire} is one
 * contender, so a lock is not reentrant. Those that share a lease must be sent through one {@code
 * Witan}, which lets them take turns. A lock takes the keys under its name and a slash: any other
 * key there fails it, and no name should be a directory of another.
 */
public interface Locks {
  /**
   * Waits at most this long, which may be zero, and gives up if {@code replyTo} stops or the future
   * of {@code Witan.ask} is cancelled. After a failure that may have happened, ask again with the
   * same lease or revoke that. Revoke it too if an ask of your own times out, since the reply that
   * you missed may have been a claim.
   */
  record Acquire(String name, long lease, Duration maxWait, ActorRef<AcquireReply> replyTo)
      implements Command {}

  /** Succeeds too if the claim has ended already. */
  record Release(Claim claim, ActorRef<Ack> replyTo) implements Command {}

  sealed interface AcquireReply permits Acquired, Busy, Failed {}

  record Acquired(Claim claim) implements AcquireReply {}

  /** Another held the lock throughout, and the caller has left the queue. */
  record Busy() implements AcquireReply {}
}
