package dev.witan.store.entity;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Iterables;
import com.google.common.collect.Iterators;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import com.google.protobuf.ByteString;
import com.google.protobuf.Message;
import dev.witan.api.Machine;
import dev.witan.store.Store;
import dev.witan.store.kv.StoreView;
import dev.witan.store.machine.MachineCatalog;
import dev.witan.store.machine.MachineStates;
import dev.witan.store.rows.RowView;
import dev.witan.support.MemoryEngine;
import dev.witan.support.Script;
import dev.witan.support.Stores;
import dev.witan.wire.Result;
import dev.witan.wire.RpcError;
import dev.witan.wire.log.Configuration;
import dev.witan.wire.store.Command;
import dev.witan.wire.store.EntityTypeState;
import dev.witan.wire.store.MachineTick;
import dev.witan.wire.v1.EntityQueryRequest;
import dev.witan.wire.v1.EntityQueryResponse;
import dev.witan.wire.v1.EntitySubmitRequest;
import dev.witan.wire.v1.EntitySubmitResponse;
import dev.witan.wire.v1.InspectRequest;
import dev.witan.wire.v1.InspectResponse;
import java.time.Duration;
import java.util.List;

/** A store with entity types, whose entries and time are the test's to give. */
final class EntityStore {
  static final long START = 1_800_000_000_000L;

  Store store;
  private MachineCatalog catalog;

  EntityStore(long cacheBytes, Machine... machines) {
    store = new Store(new MemoryEngine(), cacheBytes);
    deploy(machines);
  }

  /** It flushes its rows after every command. */
  static EntityStore of(Machine... machines) {
    return new EntityStore(0, machines);
  }

  void deploy(Machine... machines) {
    catalog = new MachineCatalog(List.of(machines));
    var members = Configuration.newBuilder();
    members.addMembersBuilder().setId(1).getProfileBuilder().addAllMachines(catalog.versions());
    store.useIfNeeded(catalog);
    store.upgradeMachines(members.build(), news -> {});
    ok(Command.newBuilder().setMachineTick(MachineTick.newBuilder().setSetMillis(START)));
  }

  void replaceBy(Store loaded) {
    loaded.use(catalog);
    store = loaded;
  }

  MachineStates states() {
    return store.view().machines();
  }

  EntityTypeState type(String name) {
    return states().get(name).getEntities();
  }

  Result<Message> apply(Command.Builder command) {
    Result<Message> result = Stores.whole(store.apply(command.build()));
    store.collect();
    return result;
  }

  @CanIgnoreReturnValue
  Message ok(Command.Builder command) {
    return apply(command).orThrow();
  }

  static EntitySubmitRequest.Builder request(Script type, String id, Script.Step... steps) {
    var request = EntitySubmitRequest.newBuilder().setType(type.name()).setId(id);
    for (Script.Step step : steps)
      request.addCommands(ByteString.copyFrom(type.commandCodec().encode(step)));
    return request;
  }

  /** Each command's reply or error, or else the request's error. */
  List<String> submit(EntitySubmitRequest.Builder request) {
    return textsOf(apply(Command.newBuilder().setEntity(request)));
  }

  static List<String> textsOf(Result<Message> result) {
    return result.fold(
        response ->
            ((EntitySubmitResponse) response)
                .getResultsList().stream()
                    .map(
                        each ->
                            each.getReply().toStringUtf8()
                                + each.getThrew()
                                + each.getFull()
                                + each.getNoSpace())
                    .toList(),
        error -> List.of(error.message()));
  }

  @CanIgnoreReturnValue
  String submit(Script type, String id, Script.Step step) {
    return Iterables.getOnlyElement(submit(request(type, id, step)));
  }

  String query(Script type, String id, Script.Step step) {
    return query(store.view(), type, id, step);
  }

  String query(StoreView view, Script type, String id, Script.Step step) {
    var query =
        EntityQueryRequest.newBuilder()
            .setType(type.name())
            .setId(id)
            .setCommand(request(type, id, step).getCommands(0));
    return MachineReads.query(view.machines(), catalog, view, query.build(), "")
        .fold(
            response -> ((EntityQueryResponse) response).getReply().toStringUtf8(),
            RpcError::message);
  }

  void tick() {
    ok(Command.newBuilder().setMachineTick(MachineTick.getDefaultInstance()));
  }

  /** Moves the time, and ticks until nothing is due. Returns how many ticks that took. */
  @CanIgnoreReturnValue
  int pass(Duration time) {
    store.advanceTime(states().time() + time.toMillis());
    int ticks = 0;
    for (; Ticks.nextDue(states()) <= states().time(); ticks++) {
      assertThat(ticks).as("ticks at one time").isLessThan(1000);
      tick();
    }
    return ticks;
  }

  void deliver() {
    pass(Duration.ZERO);
  }

  InspectResponse inspect(String type) {
    return (InspectResponse)
        Inspection.of(states(), InspectRequest.newBuilder().setType(type).build()).orThrow();
  }

  /** The rows that there really are, which the totals must account for. */
  long countRows() {
    return Iterators.size(states().rows().scanFrom(RowView.START));
  }
}
