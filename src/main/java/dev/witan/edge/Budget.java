package dev.witan.edge;

import io.prometheus.metrics.core.metrics.GaugeWithCallback;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;

/** A share of the heap that calls draw on, so that no number of them can exhaust it. */
final class Budget {
  final long limit;
  private final AtomicLong used = new AtomicLong();

  Budget(long limit) {
    this.limit = limit;
  }

  static void measure(PrometheusRegistry registry, Map<String, Budget> budgets) {
    GaugeWithCallback.builder()
        .name("witan_client_limit_used_ratio")
        .help("How much of each limit the clients take.")
        .labelNames("limit")
        .callback(
            gauge ->
                budgets.forEach(
                    (name, budget) -> gauge.call((double) budget.used() / budget.limit, name)))
        .register(registry);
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
