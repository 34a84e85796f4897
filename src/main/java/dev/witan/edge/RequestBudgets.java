package dev.witan.edge;

/**
 * The budgets for requests in flight. Small ones have their own, which large writes cannot block. A
 * large request is copied on its way, and more of them would only wait longer for the disk.
 */
record RequestBudgets(long limit, Budget small, Budget large) {
  static final int SMALL_BYTES = 16 << 10;

  static RequestBudgets of(long limit) {
    return new RequestBudgets(
        limit, new Budget(limit / 8 * 5, limit / 4), new Budget(limit / 8 * 3, limit / 4 * 3));
  }

  double usedRatio() {
    return (double) (small.used() + large.used()) / limit;
  }
}
