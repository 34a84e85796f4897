package dev.witan.store.machine;

import dev.witan.wire.log.Configuration;
import dev.witan.wire.log.Peer;
import dev.witan.wire.store.EntityTypeState;
import dev.witan.wire.store.MachineState;
import dev.witan.wire.store.MachinesHead;
import dev.witan.wire.store.PersistenceState;
import dev.witan.wire.store.TopicState;
import dev.witan.wire.v1.ListMachinesResponse;
import dev.witan.wire.v1.MachineSummary;
import dev.witan.wire.v1.PersistenceSummary;
import dev.witan.wire.v1.TopicSummary;
import java.util.Optional;

/** What operators are told of each machine and topic. It reads no row. */
public final class MachineSummaries {
  private MachineSummaries() {}

  /** As a member sees them. */
  public static ListMachinesResponse of(
      MachineStates states, MachineCounters counters, Configuration members) {
    var list = ListMachinesResponse.newBuilder().setTimeMillis(states.time());
    for (MachineState state : states.all()) {
      MachineCounters.Reading counted = counters.of(state.getName());
      MachineSummary.Builder summary =
          of(state).toBuilder()
              .setCommands(counted.commands())
              .setFailedCommands(counted.failed())
              .setCommandsPerSecond(counted.perSecond());
      for (Peer member : members.getMembersList()) {
        if (state.getCodeChange() == 0 || state.getSavedByList().contains(member.getId())) continue;
        String name = member.getProfile().getName();
        summary.addAwaitedMembers(name.isEmpty() ? Long.toHexString(member.getId()) : name);
      }
      list.addMachines(summary);
    }
    states.topics().values().forEach(topic -> list.addTopics(of(topic)));
    ofPersistence(states.head()).ifPresent(list::setPersistence);
    return list.build();
  }

  /** Empty unless Pekko Persistence has been used. */
  public static Optional<PersistenceSummary> ofPersistence(MachinesHead head) {
    if (!head.hasPersistence()) return Optional.empty();
    PersistenceState state = head.getPersistence();
    return Optional.of(
        PersistenceSummary.newBuilder()
            .setPersistenceIds(state.getPersistenceIds())
            .setEvents(state.getEvents())
            .setEventBytes(state.getEventRows().getBytes())
            .setSnapshots(state.getSnapshots())
            .setStates(state.getStates())
            .setSavedBytes(state.getSavedRows().getBytes())
            .build());
  }

  /** With only what is replicated, as a backup has it. */
  public static MachineSummary of(MachineState state) {
    var summary =
        MachineSummary.newBuilder()
            .setName(state.getName())
            .setVersion(state.getVersion())
            .setRetired(state.getRetired());
    if (state.getRetired()) return summary.build();
    if (!state.hasEntities())
      return summary
          .setKind(MachineSummary.Kind.STATE_MACHINE)
          .setEntities(1)
          .setBytes(state.getState().size())
          .build();
    EntityTypeState type = state.getEntities();
    return summary
        .setKind(MachineSummary.Kind.ENTITY_TYPE)
        .setEntities(type.getEntities())
        .setBytes(type.getData().getBytes())
        .setQuotaBytes(type.getQuotaBytes())
        .setRememberedBytes(MachineStates.rememberedBytes(type))
        .setTimers(type.getTimers())
        .setMonitors(type.getMonitors())
        .setMessages(type.getMessages())
        .setKeptFailures(type.getKeptFailures())
        .build();
  }

  public static TopicSummary of(TopicState topic) {
    return TopicSummary.newBuilder()
        .setName(topic.getName())
        .setFirstOffset(topic.getFirstOffset())
        .setNextOffset(topic.getNextOffset())
        .setEvents(topic.getEvents().getRows())
        .setBytes(topic.getEvents().getBytes())
        .setQuotaBytes(topic.getQuotaBytes())
        .addAllSubscribers(topic.getSubscribersList())
        .addAllPublishers(topic.getPublishersList())
        .build();
  }
}
