package dev.witan.recipes;

import dev.witan.api.Claim;
import java.util.concurrent.CompletionStage;
import org.apache.pekko.Done;

/** A lock, a permit or a leadership that was won. Closing releases it. Any thread may use it. */
public final class HeldLock implements AutoCloseable {
  final HeldLease lease;
  private final Claim claim;

  HeldLock(HeldLease lease, Claim claim) {
    this.lease = lease;
    this.claim = claim;
  }

  /** For {@link Claim#stillHeld} and {@code fencedBy}. */
  public Claim claim() {
    return claim;
  }

  /** As {@link Claim#fencingToken}. */
  public long fencingToken() {
    return claim.fencingToken();
  }

  /** Turns false before the lock can pass on by expiry, even if this process was paused. */
  public boolean isHeld() {
    return lease.isAlive();
  }

  /** As {@link HeldLease#lost}. Stop the work then, and still close the lock. */
  public CompletionStage<String> lost() {
    return lease.lost();
  }

  /** As {@link HeldLease#close}. It never throws. */
  @Override
  public void close() {
    lease.close();
  }

  /** Releases it without blocking. The stage completes normally. */
  public CompletionStage<Done> release() {
    return lease.release().thenApplyAsync(done -> done, Callbacks.STAGES);
  }
}
