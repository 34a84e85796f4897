package dev.witan.member.observe;

import dev.witan.wire.v1.PersistenceSummary;
import io.prometheus.metrics.core.metrics.GaugeWithCallback;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.function.ToDoubleFunction;

/** What Pekko Persistence holds. A cluster that has never used it serves none of these. */
public record PersistenceMetrics(
    PrometheusRegistry registry, Supplier<Optional<PersistenceSummary>> summary) {
  public void register() {
    gauge("ids", "Persistence ids that have had events.", PersistenceSummary::getPersistenceIds);
    gauge("events", "Events that are kept.", PersistenceSummary::getEvents);
    gauge(
        "event_bytes",
        "What events and their indexes take of the quota.",
        PersistenceSummary::getEventBytes);
    gauge("snapshots", "Snapshots that are kept.", PersistenceSummary::getSnapshots);
    gauge("states", "Durable states that exist.", PersistenceSummary::getStates);
    gauge(
        "saved_bytes",
        "What snapshots and durable states take of the quota.",
        PersistenceSummary::getSavedBytes);
  }

  private void gauge(String name, String help, ToDoubleFunction<PersistenceSummary> value) {
    GaugeWithCallback.builder()
        .name("witan_persistence_" + name)
        .help(help)
        .callback(sample -> summary.get().ifPresent(held -> sample.call(value.applyAsDouble(held))))
        .register(registry);
  }
}
