package dev.witan.api;

import java.time.Duration;
import org.apache.pekko.actor.typed.ActorRef;

/**
 * Locks, first come first served, on the same keys as etcd's. A lease is one contender: two that
 * ask with the same lease share the lock. A lock takes the keys under its name and a slash, so let
 * no name be a directory of another.
 */
public interface Locks {
  /**
   * Waits at most this long, which may be zero, and gives up if {@code replyTo} stops. After a
   * failure that may have happened, ask again with the same lease or revoke that.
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
