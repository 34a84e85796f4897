package dev.witan.edge;

import dev.witan.wire.RpcError;
import java.util.Optional;

/** What one request has drawn on the budget for requests. */
final class RequestHold {
  /** For the call's own objects. */
  private static final int OVERHEAD_BYTES = 1024;

  private static final int SMALL_BYTES = 16 << 10;

  private final Budget budget;
  private long held;
  private boolean released;

  RequestHold(Budget budget) {
    this.budget = budget;
  }

  /**
   * Raises the hold to a request of this size, or says why not. The last of the budget is kept for
   * small requests that have arrived whole, which neither large writes nor slow senders can block.
   */
  synchronized Optional<RpcError> raiseTo(long size, boolean whole) {
    long more = size + OVERHEAD_BYTES - held;
    if (more <= 0 || released) return Optional.empty();
    long eighth = budget.limit / 8;
    // A large request is copied on its way, and more of them would only wait longer for the disk.
    // The largest allowed must fit a quiet member, whatever its heap.
    long ceiling =
        size > SMALL_BYTES
            ? Math.max(3 * eighth, size + eighth)
            : whole ? budget.limit : 7 * eighth;
    if (!budget.tryTake(more, ceiling))
      return Optional.of(LimitErrors.requestsInFlight(budget.limit));
    held += more;
    return Optional.empty();
  }

  synchronized void release() {
    budget.giveBack(held);
    held = 0;
    released = true;
  }
}
