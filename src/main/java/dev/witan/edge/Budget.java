package dev.witan.edge;

import java.util.concurrent.atomic.AtomicLong;

/** A share of the heap that calls draw on, so that no number of them can exhaust it. */
final class Budget {
  final long limit;
  private final AtomicLong used = new AtomicLong();

  Budget(long limit) {
    this.limit = limit;
  }

  long used() {
    return used.get();
  }

  /** Takes the bytes unless that would bring the total past the ceiling. */
  boolean tryTake(long bytes, long ceiling) {
    for (long before = used.get(); before + bytes <= ceiling; before = used.get()) {
      if (used.compareAndSet(before, before + bytes)) return true;
    }
    return false;
  }

  void take(long bytes) {
    used.addAndGet(bytes);
  }

  void giveBack(long bytes) {
    used.addAndGet(-bytes);
  }
}
