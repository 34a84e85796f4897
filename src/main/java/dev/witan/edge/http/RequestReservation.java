package dev.witan.edge.http;

import dev.witan.edge.limits.Budget;
import dev.witan.edge.limits.LimitErrors;
import dev.witan.edge.limits.RequestBudgets;
import dev.witan.wire.Result;
import java.time.Duration;
import java.util.concurrent.CompletionStage;
import org.jspecify.annotations.Nullable;

/** What one request has drawn on the budgets for requests. */
public final class RequestReservation {
  /** For the call's own objects. */
  private static final int OVERHEAD_BYTES = 1024;

  private final RequestBudgets budgets;
  private final ClientConnection connection;
  private Budget.@Nullable Account account;
  private Budget.@Nullable Claim claim;
  private long held;
  private boolean released;

  public RequestReservation(ClientConnection connection) {
    budgets = connection.port.requests();
    this.connection = connection;
  }

  /**
   * Raises the hold to a request of this size, if that needs no wait.
   *
   * @param whole whether all of it has arrived
   */
  public synchronized boolean tryRaiseTo(long size, boolean whole) {
    if (released || held >= size + OVERHEAD_BYTES) return true;
    // Requests that each held a part while they waited for the rest could wait for ever.
    giveBack();
    if (!accountFor(size).tryTake(size + OVERHEAD_BYTES, ceiling(size, whole))) return false;
    hold(size);
    return true;
  }

  /**
   * Waits for what {@link #tryRaiseTo} could not take.
   *
   * @param bufferedBytes the most of the request that is in memory meanwhile
   */
  public synchronized CompletionStage<Result<Boolean>> awaitRoom(
      long size, boolean whole, long bufferedBytes, Duration timeLeft) {
    claim =
        accountFor(size)
            .claim(
                size + OVERHEAD_BYTES,
                ceiling(size, whole),
                bufferedBytes + OVERHEAD_BYTES,
                timeLeft);
    return claim.granted().thenApply(granted -> granted ? granted(size) : refused());
  }

  public synchronized void release() {
    released = true;
    giveBack();
    if (claim != null) claim.withdraw();
  }

  private synchronized Result<Boolean> granted(long size) {
    claim = null;
    hold(size);
    if (released) giveBack();
    return Result.ok(true);
  }

  private synchronized Result<Boolean> refused() {
    claim = null;
    if (!released) connection.refusedForRoom();
    return Result.failed(LimitErrors.requestsInFlight(budgets.limit()));
  }

  private void hold(long size) {
    account = accountFor(size);
    held = size + OVERHEAD_BYTES;
  }

  private void giveBack() {
    if (account != null) account.giveBack(held);
    account = null;
    held = 0;
  }

  /** The last of the room for small requests is kept from those whose senders may stall. */
  private long ceiling(long size, boolean whole) {
    if (size > RequestBudgets.SMALL_BYTES) return budgets.large().limit;
    return whole ? budgets.small().limit : budgets.small().limit / 4 * 3;
  }

  private Budget.Account accountFor(long size) {
    return size > RequestBudgets.SMALL_BYTES ? connection.largeRequests : connection.smallRequests;
  }
}
