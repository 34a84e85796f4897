package dev.witan.api;

/**
 * The reply to any command that did not succeed.
 *
 * @param mayHaveHappened if false, the command changed nothing and never will. If true, it may have
 *     taken effect or may yet, so repeat it only if doing it twice is harmless
 * @param message names the cause, for people
 */
public record Failed(Reason reason, boolean mayHaveHappened, String message)
    implements Ack,
        Kv.GetReply,
        Kv.RangeReply,
        Kv.PutReply,
        Kv.DeleteReply,
        Kv.TxnReply,
        Leases.LeaseReply,
        Locks.AcquireReply,
        Elections.CampaignReply,
        Elections.LeaderReply,
        Watches.Event,
        Watches.Update {
  /** Later releases may add reasons. */
  public enum Reason {
    /** No member or no quorum answered in time. Waiting can help. */
    UNAVAILABLE,
    /** A limit on what is in flight, or on size, was reached. */
    OVERLOADED,
    /** The store is full, or corrupt, and needs an operator. */
    ALARM,
    /** The credentials are missing or wrong, or do not permit this. */
    DENIED,
    /** The revision asked for is no longer kept. */
    COMPACTED,
    /** The lease, or the claim that rested on it, has ended. */
    LEASE_GONE,
    /** The state machine or entity threw, is not yet on every member, or is retired. */
    MACHINE,
    /** The command is wrong, and will fail again. */
    INVALID,
    /** This Witan has stopped. */
    STOPPED,
    /** An entity type or a topic has reached its own quota. Commands that free space still run. */
    FULL,
    /** Others held the lock for the whole wait. */
    BUSY,
    /** The calling thread was interrupted, and still has its interrupt flag. */
    INTERRUPTED
  }
}
