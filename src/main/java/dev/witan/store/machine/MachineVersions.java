package dev.witan.store.machine;

import com.google.common.collect.Lists;
import com.google.common.collect.Sets;
import com.google.common.primitives.Ints;
import dev.witan.api.Machine;
import dev.witan.api.StateMachine;
import dev.witan.api.entity.EntityType;
import dev.witan.api.entity.Topic;
import dev.witan.store.rows.RowWriter;
import dev.witan.wire.Result;
import dev.witan.wire.log.Configuration;
import dev.witan.wire.log.MachineVersion;
import dev.witan.wire.log.Peer;
import dev.witan.wire.store.CodeChangesSaved;
import dev.witan.wire.store.MachineState;
import dev.witan.wire.store.MachinesHead;
import dev.witan.wire.store.TopicState;
import dev.witan.wire.v1.RetireRequest;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Consumer;

/** Puts versions into effect, and retires machines. */
public record MachineVersions(MachineCatalog catalog, RowWriter rows) {

  /** Puts into effect the highest version of each machine that every member has. */
  public MachineStates upgrade(MachineStates before, Configuration members, Consumer<String> news) {
    List<Set<MachineVersion>> published =
        Lists.transform(
            members.getMembersList(), member -> Set.copyOf(member.getProfile().getMachinesList()));
    var common = new TreeMap<String, Integer>();
    published.stream()
        .reduce(Sets::intersection)
        .orElse(Set.of())
        .forEach(shared -> common.merge(shared.getName(), shared.getVersion(), Math::max));

    MachineStates states = withoutLeavers(before, members);
    for (Map.Entry<String, Integer> wanted : common.entrySet()) {
      MachineState now = states.byName().get(wanted.getKey());
      if (now != null && (now.getRetired() || now.getVersion() >= wanted.getValue())) continue;
      Machine machine = catalog.get(wanted.getKey(), wanted.getValue());
      Result<MachineStates> next =
          putIntoEffect(states, machine, now == null ? MachineState.getDefaultInstance() : now);
      news.accept(
          next.fold(
              unused ->
                  "Version %d of %s is in effect"
                      .formatted(machine.version(), MachineErrors.describe(machine)),
              error ->
                  ("Version %d did not take effect, because %s. Deploy a higher version beside it, "
                          + "and leave this one as it is: a restart replays its failure")
                      .formatted(machine.version(), error.message())));
      if (next instanceof Result.Ok<MachineStates> ok) states = ok.value();
    }
    return states;
  }

  /** Its name stays on record while any member has its code, or it would take effect again. */
  public Result<MachineStates> retire(MachineStates before, RetireRequest request) {
    String name = request.getName();
    MachineState state = before.byName().get(name);
    if (state == null) return Result.failed(MachineErrors.notInEffect(name));
    if (state.getRetired()) return Result.ok(before);
    if (state.getEntities().getMessages() > 0 && !request.getDropMessages())
      return Result.failed(MachineErrors.hasMessages(name, state.getEntities().getMessages()));
    MachineStates states =
        state.hasEntities() ? withoutRows(before, state.getEntities().getNumber()) : before;
    for (TopicState topic : before.topics().values()) {
      List<String> others =
          topic.getPublishersList().stream().filter(type -> !type.equals(name)).toList();
      states =
          others.isEmpty()
              ? withoutRows(states, topic.getNumber()).withoutTopic(topic.getName())
              : states.with(topic.toBuilder().clearPublishers().addAllPublishers(others).build());
    }
    states =
        withCodeChange(states, state.toBuilder().clearState().clearEntities().setRetired(true));
    // Nobody keeps the time now, so the next type sets it anew.
    return Result.ok(
        states.hasEntityType()
            ? states
            : states.with(
                states.head().toBuilder()
                    .clearClockSet()
                    .clearTimeMillis()
                    .clearAuthSwitchedMillis()));
  }

  public static MachineStates saved(MachineStates before, CodeChangesSaved saved) {
    MachineStates states = before;
    for (MachineState state : before.all()) {
      if (state.getCodeChange() != 0
          && state.getCodeChange() <= saved.getCodeChanges()
          && !state.getSavedByList().contains(saved.getMember()))
        states = states.with(state.toBuilder().addSavedBy(saved.getMember()).build());
    }
    return states;
  }

  /** Forgets members that have gone, and retired machines that nobody has any more. */
  private static MachineStates withoutLeavers(MachineStates before, Configuration members) {
    MachineStates states = before;
    for (MachineState state : before.all()) {
      var savedBy = new ArrayList<>(state.getSavedByList());
      savedBy.retainAll(Lists.transform(members.getMembersList(), Peer::getId));
      boolean given =
          members.getMembersList().stream()
              .flatMap(member -> member.getProfile().getMachinesList().stream())
              .anyMatch(version -> version.getName().equals(state.getName()));
      states =
          state.getRetired() && !given
              ? states.without(state.getName())
              : states.with(state.toBuilder().clearSavedBy().addAllSavedBy(savedBy).build());
    }
    return states;
  }

  /** A failure leaves the earlier version in effect, on every member alike. */
  private Result<MachineStates> putIntoEffect(
      MachineStates states, Machine machine, MachineState now) {
    boolean fresh = now.getVersion() == 0;
    if (!fresh && now.hasEntities() != machine instanceof EntityType)
      return Result.failed(
          MachineErrors.failure(
              MachineErrors.describe(now) + " cannot become another kind of machine"));
    MachineState.Builder next =
        now.toBuilder().setName(machine.name()).setVersion(machine.version());
    if (!(machine instanceof StateMachine<?, ?, ?> simple))
      return Result.ok(declare(states, next, fresh));
    return catalog.guard.run(
        machine,
        () -> {
          next.setState(
              fresh ? MachineValues.initial(simple) : MachineValues.migrated(simple, now));
          return Result.ok(states.with(next.build()));
        },
        thrown ->
            Result.failed(
                MachineErrors.failure(MachineErrors.describe(machine) + " threw " + thrown)));
  }

  private MachineStates declare(MachineStates before, MachineState.Builder next, boolean fresh) {
    MachineCatalog.Declared type = catalog.entityType(next.build());
    MachinesHead.Builder head = before.head().toBuilder();
    if (fresh) next.getEntitiesBuilder().setNumber(nextNumber(head));
    next.getEntitiesBuilder().setQuotaBytes(type.quotaBytes());

    MachineStates states = before;
    for (Topic<?> declared : type.topics().values()) {
      TopicState known = states.topics().get(declared.name());
      TopicState.Builder topic =
          known != null
              ? known.toBuilder()
              : TopicState.newBuilder()
                  .setName(declared.name())
                  .setNumber(nextNumber(head))
                  .setFirstOffset(1)
                  .setNextOffset(1);
      if (!topic.getPublishersList().contains(next.getName())) topic.addPublishers(next.getName());
      states =
          states.with(
              topic
                  .setQuotaBytes(declared.quotaBytes())
                  .setRetentionMillis(declared.retention().toMillis())
                  .build());
    }
    return fresh ? states.with(head).with(next.build()) : withCodeChange(states.with(head), next);
  }

  private static int nextNumber(MachinesHead.Builder head) {
    return head.setLastNumber(head.getLastNumber() + 1).getLastNumber();
  }

  /** A replay of the log before this needs the old code, so each member is to save a snapshot. */
  private static MachineStates withCodeChange(MachineStates states, MachineState.Builder changed) {
    long number = states.head().getCodeChanges() + 1;
    return states
        .with(states.head().toBuilder().setCodeChanges(number))
        .with(changed.setCodeChange(number).clearSavedBy().build());
  }

  private MachineStates withoutRows(MachineStates states, int number) {
    return states.with(
        rows.deleteRange(states.rows(), Ints.toByteArray(number), Ints.toByteArray(number + 1)));
  }
}
