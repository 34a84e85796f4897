package dev.witan.store.machine;

import static com.google.common.base.Preconditions.checkState;

import com.google.common.collect.Sets;
import com.google.protobuf.ByteString;
import com.google.protobuf.Message;
import dev.witan.api.StateMachine;
import dev.witan.store.index.SortedTree;
import dev.witan.wire.Result;
import dev.witan.wire.log.Configuration;
import dev.witan.wire.store.MachineState;
import dev.witan.wire.v1.MachineRequest;
import dev.witan.wire.v1.MachineResponse;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Consumer;

/**
 * The encoded state of each state machine that is in effect. Immutable. Because every command
 * starts from bytes, a member that was restored from a snapshot cannot differ from one that was
 * not.
 */
public record MachineStates(SortedTree<String, MachineState> byName, long bytes) {
  public static final MachineStates NONE =
      new MachineStates(SortedTree.empty(String::compareTo), 0);

  /** What a command gave, and the states after it. */
  public record Outcome(MachineResponse response, MachineStates next) {}

  /** The key whose permissions stand for a machine's. It need not exist. */
  public static ByteString keyOf(String name) {
    return ByteString.copyFromUtf8("/witan/machines/" + name);
  }

  public List<MachineState> all() {
    return byName.values();
  }

  public MachineStates with(MachineState state) {
    MachineState before = byName.get(state.getName());
    return new MachineStates(
        byName.with(state.getName(), state),
        bytes + state.getState().size() - (before == null ? 0 : before.getState().size()));
  }

  /** Like {@link #run}, where a fault of this JVM's own changes nothing and so stops nothing. */
  public Result<Message> query(MachineCatalog catalog, MachineRequest request) {
    try {
      return run(catalog, request).map(Outcome::response);
    } catch (MachineException e) {
      return MachineGuard.failure(request.getMachine(), "threw " + e.getCause());
    }
  }

  public Result<Outcome> run(MachineCatalog catalog, MachineRequest request) {
    MachineState state = byName.get(request.getMachine());
    if (state == null)
      return MachineGuard.failure(
          request.getMachine(), "is not in effect: start every member with it");
    StateMachine<?, ?, ?> machine = catalog.get(state.getName(), state.getVersion());
    return catalog.guard.run(state.getName(), () -> step(machine, state, request.getCommand()));
  }

  /**
   * Puts into effect the highest version of each machine that every member has. A migration that
   * fails leaves the earlier version in effect, on every member alike.
   */
  public MachineStates upgrade(
      MachineCatalog catalog, Configuration members, Consumer<String> news) {
    var common = new TreeMap<String, Integer>();
    members.getMembersList().stream()
        .map(member -> Set.copyOf(member.getProfile().getMachinesList()))
        .reduce((one, other) -> Sets.intersection(one, other))
        .orElse(Set.of())
        .forEach(shared -> common.merge(shared.getName(), shared.getVersion(), Math::max));
    MachineStates next = this;
    for (Map.Entry<String, Integer> wanted : common.entrySet()) {
      String name = wanted.getKey();
      MachineState now = byName.get(name);
      if (now != null && now.getVersion() >= wanted.getValue()) continue;
      StateMachine<?, ?, ?> machine = catalog.get(name, wanted.getValue());
      Result<ByteString> state =
          catalog.guard.run(name, () -> now == null ? initial(machine) : migrated(machine, now));
      news.accept(
          state.fold(
              unused ->
                  "Version %d of the state machine %s is in effect"
                      .formatted(machine.version(), name),
              error ->
                  ("Version %d did not take effect, because %s. Deploy a higher version beside it, "
                          + "and leave this one as it is: a restart replays its failure")
                      .formatted(machine.version(), error.message())));
      if (state instanceof Result.Ok<ByteString> ok)
        next =
            next.with(
                MachineState.newBuilder()
                    .setName(name)
                    .setVersion(machine.version())
                    .setState(ok.value())
                    .build());
    }
    return next;
  }

  private <S, C, R> Outcome step(
      StateMachine<S, C, R> machine, MachineState before, ByteString command) {
    StateMachine.Step<S, R> step =
        machine.apply(
            machine.stateCodec().decode(before.getState().toByteArray()),
            machine.commandCodec().decode(command.toByteArray()));
    var response =
        MachineResponse.newBuilder()
            .setReply(ByteString.copyFrom(machine.replyCodec().encode(step.reply())))
            .setVersion(before.getVersion());
    return new Outcome(
        response.build(), with(before.toBuilder().setState(encode(machine, step.state())).build()));
  }

  private static <S> ByteString initial(StateMachine<S, ?, ?> machine) {
    return encode(machine, machine.initialState());
  }

  private static <S> ByteString migrated(StateMachine<S, ?, ?> machine, MachineState now) {
    if (machine.version() == now.getVersion()) return now.getState();
    StateMachine.Migration<?, S> migration =
        machine
            .migration()
            .filter(step -> step.from().version() >= now.getVersion())
            .orElseThrow(
                () ->
                    new IllegalStateException(
                        "no migration leads to it from version " + now.getVersion()));
    return encode(machine, through(migration, now));
  }

  private static <P, S> S through(StateMachine.Migration<P, S> migration, MachineState now) {
    return migration
        .migrate()
        .apply(migration.from().stateCodec().decode(migrated(migration.from(), now).toByteArray()));
  }

  private static <S> ByteString encode(StateMachine<S, ?, ?> machine, S state) {
    byte[] encoded = machine.stateCodec().encode(state);
    checkState(
        encoded.length <= StateMachine.MAX_STATE_BYTES,
        "its state would pass the limit of %s bytes",
        StateMachine.MAX_STATE_BYTES);
    return ByteString.copyFrom(encoded);
  }
}
