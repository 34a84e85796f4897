package dev.witan.member.observe;

import dev.witan.store.machine.SubscriberLag;
import dev.witan.wire.v1.ListMachinesResponse;
import dev.witan.wire.v1.MachineSummary;
import dev.witan.wire.v1.TopicSummary;
import io.prometheus.metrics.core.metrics.CounterWithCallback;
import io.prometheus.metrics.core.metrics.GaugeWithCallback;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.function.ToDoubleFunction;
import java.util.stream.Stream;

/** The metrics of machines and topics. A member that has none serves none of them. */
public record MachineMetrics(PrometheusRegistry registry, Supplier<ListMachinesResponse> listing) {

  public void register() {
    machine(
        "version", "The version in effect.", MachineMetrics::inEffect, MachineSummary::getVersion);
    machine(
        "bytes",
        "Its state, or what counts towards an entity type's quota.",
        MachineMetrics::inEffect,
        MachineSummary::getBytes);
    machine(
        "quota_bytes",
        "An entity type's quota.",
        MachineMetrics::hasEntities,
        MachineSummary::getQuotaBytes);
    machine(
        "remembered_bytes",
        "Request ids, with their answers.",
        MachineMetrics::hasEntities,
        MachineSummary::getRememberedBytes);
    machine(
        "entities",
        "Entities that exist.",
        MachineMetrics::hasEntities,
        MachineSummary::getEntities);
    machine(
        "timers", "Timers that are set.", MachineMetrics::hasEntities, MachineSummary::getTimers);
    machine(
        "monitors",
        "Monitors on leases.",
        MachineMetrics::hasEntities,
        MachineSummary::getMonitors);
    machine(
        "messages",
        "Messages that are sent and not yet delivered.",
        MachineMetrics::hasEntities,
        MachineSummary::getMessages);
    machine(
        "kept_failures",
        "Timers, messages and monitors whose handler threw.",
        MachineMetrics::hasEntities,
        MachineSummary::getKeptFailures);
    machine(
        "awaited_members",
        "Members that still need retired or earlier code.",
        any -> true,
        MachineSummary::getAwaitedMembersCount);
    total(
        "commands_total",
        "Commands that this member ran, with timers, messages and monitors.",
        MachineSummary::getCommands);
    total(
        "failed_commands_total",
        "Those that threw or found no space.",
        MachineSummary::getFailedCommands);

    topic("events", "Events that are kept.", TopicSummary::getEvents);
    topic("bytes", "What counts towards its quota.", TopicSummary::getBytes);
    topic("quota_bytes", "Its quota.", TopicSummary::getQuotaBytes);
    topic("subscribers", "Named subscribers.", TopicSummary::getSubscribersCount);
    // Clients choose the subscribers' names, so a label for those could grow without bound.
    topic(
        "unacknowledged_events",
        "Events that its slowest subscriber has yet to acknowledge.",
        SubscriberLag::ofSlowest);

    GaugeWithCallback.builder()
        .name("witan_log_time_lag_seconds")
        .help("This member's clock less the log's time, which an idle cluster writes every 30 s.")
        .callback(this::sampleTimeLag)
        .register(registry);
  }

  private void sampleTimeLag(GaugeWithCallback.Callback sample) {
    ListMachinesResponse now = listing.get();
    if (now.getTimeMillis() != 0
        && now.getMachinesList().stream().anyMatch(MachineMetrics::hasEntities))
      sample.call((double) (System.currentTimeMillis() - now.getTimeMillis()) / 1000);
  }

  private void machine(
      String name,
      String help,
      Predicate<MachineSummary> has,
      ToDoubleFunction<MachineSummary> value) {
    GaugeWithCallback.builder()
        .name("witan_machine_" + name)
        .help(help)
        .labelNames("machine")
        .callback(
            sample ->
                machines(has)
                    .forEach(each -> sample.call(value.applyAsDouble(each), each.getName())))
        .register(registry);
  }

  private void total(String name, String help, ToDoubleFunction<MachineSummary> value) {
    CounterWithCallback.builder()
        .name("witan_machine_" + name)
        .help(help)
        .labelNames("machine")
        .callback(
            sample ->
                machines(MachineMetrics::inEffect)
                    .forEach(each -> sample.call(value.applyAsDouble(each), each.getName())))
        .register(registry);
  }

  private void topic(String name, String help, ToDoubleFunction<TopicSummary> value) {
    GaugeWithCallback.builder()
        .name("witan_topic_" + name)
        .help(help)
        .labelNames("topic")
        .callback(
            sample ->
                listing
                    .get()
                    .getTopicsList()
                    .forEach(each -> sample.call(value.applyAsDouble(each), each.getName())))
        .register(registry);
  }

  private static boolean inEffect(MachineSummary machine) {
    return !machine.getRetired();
  }

  private static boolean hasEntities(MachineSummary machine) {
    return machine.getKind() == MachineSummary.Kind.ENTITY_TYPE;
  }

  private Stream<MachineSummary> machines(Predicate<MachineSummary> has) {
    return listing.get().getMachinesList().stream().filter(has);
  }
}
