package dev.witan.api;

import java.time.Duration;
import org.apache.pekko.actor.typed.ActorRef;

/**
 * A lease takes its keys, locks and leaderships with it when it ends. Its time to live is rounded
 * up to whole seconds, and to one and a half election timeouts.
 */
public interface Leases {
  /**
   * Grants a lease that Witan renews until it is revoked. When the holder stops, it is revoked.
   *
   * @param holder is told once the lease can no longer be counted on, for any reason, and must then
   *     stop whatever rests on it. If renewals fail, that comes a fifth of the time to live before
   *     it can expire. No lock or election is won with it afterwards. It must be an actor, and not
   *     the {@code replyTo} of an ask, which stops at the reply
   */
  record Hold(Duration ttl, ActorRef<Lost> holder, ActorRef<LeaseReply> replyTo)
      implements Command {}

  /** Grants a lease that expires unless it is renewed. */
  record Grant(Duration ttl, ActorRef<LeaseReply> replyTo) implements Command {}

  record Renew(long lease, ActorRef<LeaseReply> replyTo) implements Command {}

  /** Succeeds too if the lease has ended already. */
  record Revoke(long lease, ActorRef<Ack> replyTo) implements Command {}

  sealed interface LeaseReply permits Granted, Failed {}

  /** The lease lives for at least this long from when the command was sent. */
  record Granted(long lease, Duration ttl) implements LeaseReply {}

  record Lost(long lease) {}
}
