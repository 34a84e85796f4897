package dev.witan.edge.limits;

/**
 * The budgets for requests in flight. Small ones have their own, which large writes cannot block. A
 * large request is copied on its way, and more of them would only wait longer for the disk.
 */
public record RequestBudgets(long limit, Budget small, Budget large) {
  public static final int SMALL_BYTES = 16 << 10;

  public static RequestBudgets of(long limit) {
    return new RequestBudgets(
        limit, new Budget(limit / 8 * 5, limit / 4), new Budget(limit / 8 * 3, limit / 4 * 3));
  }

  public double usedRatio() {
    return (double) (small.used() + large.used()) / limit;
  }
}
