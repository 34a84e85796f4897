package dev.witan.store.machine;

import static dev.witan.support.Tally.V1;
import static dev.witan.support.Tally.V2;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.protobuf.ByteString;
import dev.witan.store.Store;
import dev.witan.store.entity.MachineReads;
import dev.witan.support.Stores;
import dev.witan.support.Tally;
import dev.witan.wire.RpcError;
import dev.witan.wire.log.Configuration;
import dev.witan.wire.log.Peer;
import dev.witan.wire.log.Profile;
import dev.witan.wire.store.Command;
import dev.witan.wire.v1.MachineRequest;
import dev.witan.wire.v1.MachineResponse;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

class MachineStatesTest {
  private final List<String> news = new ArrayList<>();

  @Test
  void aVersionTakesEffectOnceEveryMemberHasItAndNeverGoesBack() {
    Store store = storeWith(V2);
    assertThat(add(store, 1)).contains("not in effect");
    members(store, V2, V1);
    assertThat(add(store, 5)).isEqualTo("5 by v1");
    members(store, V2, V2);
    assertThat(add(store, 2)).isEqualTo("7 by v2");
    members(store, V2, V2, V1);
    members(store, V2, V2);
    assertThat(add(store, 1)).isEqualTo("8 by v2");
  }

  @Test
  void aMemberThatHasNotStartedHoldsAVersionBack() {
    Store store = storeWith(V1);
    store.upgradeMachines(
        configuration(V1).toBuilder().addMembers(Peer.getDefaultInstance()).build(), news::add);
    assertThat(add(store, 1)).contains("not in effect");
  }

  @Test
  void skippedVersionsAreMigratedThrough() {
    Tally v3 = V2.next(3, sum -> sum * 100);
    Store store = storeWith(v3);
    members(store, V1);
    add(store, 5);
    members(store, v3);
    assertThat(add(store, 1)).isEqualTo("6 by v3");
  }

  @Test
  void aMigrationThatThrowsLeavesTheOldVersionUntilAHigherOneIsDeployedBesideIt() {
    Tally broken = V1.next(2, sum -> sum / (sum - 5));
    Tally mended = V1.next(3, sum -> sum * 100);
    Store store = storeWith(broken, mended);
    members(store, V1);
    add(store, 5);
    members(store, broken);
    assertThat(news).last().asString().contains("Version 2 did not", "by zero", "beside it");
    assertThat(add(store, 1)).isEqualTo("6 by v1");
    members(store, mended);
    assertThat(add(store, 1)).isEqualTo("7 by v3");
  }

  static Stream<Error> errorsOfEveryMember() {
    return Stream.of(new AssertionError("no"), new scala.NotImplementedError(), new Error("own"));
  }

  @ParameterizedTest
  @MethodSource("errorsOfEveryMember")
  void anErrorThatEveryMemberThrowsFailsOnlyItsCommand(Error error) {
    Store store = running(throwing(error));
    int before = store.view().hash();
    assertThat(add(store, 1)).contains("the state machine tally threw " + error);
    assertThat(store.view().hash()).isEqualTo(before);
  }

  static Stream<Error> errorsOfOneJvm() {
    return Stream.of(new OutOfMemoryError("heap"), new NoClassDefFoundError("Helper"));
  }

  @ParameterizedTest
  @MethodSource("errorsOfOneJvm")
  void anErrorOfOneJvmStopsItsMemberButFailsOnlyAQuery(Error error) {
    Tally machine = throwing(error);
    Store store = running(machine);
    assertThatThrownBy(() -> add(store, 1))
        .isInstanceOf(MachineException.class)
        .hasMessageContainingAll("tally threw " + error, "class path or heap");
    String query =
        MachineReads.query(store.view().machines(), catalog(machine), store.view(), request(1))
            .fold(String::valueOf, RpcError::message);
    assertThat(query).contains("tally threw " + error);
  }

  @Test
  void theStateIsSavedHashedAndCounted() throws IOException {
    Store store = running(V2);
    int emptyHash = store.view().hash();
    long emptyBytes = store.view().bytes();
    add(store, 12);
    assertThat(store.view().hash()).isNotEqualTo(emptyHash);
    assertThat(store.view().bytes()).isEqualTo(emptyBytes + "1200".length() - "0".length());

    var saved = new ByteArrayOutputStream();
    Stores.saved(store.view()).writeTo(saved);
    Store restored = Stores.read(new ByteArrayInputStream(saved.toByteArray()));
    assertThatThrownBy(() -> restored.use(catalog(V1)))
        .hasMessageContaining("needs version 2 of the machine tally");
    restored.use(catalog(V2.withoutMigration()));
    assertThat(restored.view().hash()).isEqualTo(store.view().hash());
    assertThat(add(restored, 1)).isEqualTo("13 by v2");
  }

  @Test
  void versionsThatCouldDivergeAreRefused() {
    // A member with this pair would publish what one with V2 does, and then fail to migrate.
    assertThatThrownBy(() -> catalog(V1, V2.withoutMigration()))
        .hasMessageContaining("Version 2 of the state machine tally has no migration");
    assertThatThrownBy(() -> catalog(V2, V2.withoutMigration()))
        .hasMessageContaining("Two state machines are version 2 of tally");
    assertThatThrownBy(() -> catalog(V2.next(2, sum -> sum)))
        .hasMessageContaining("must migrate from a lower version");
  }

  private static Tally throwing(Error error) {
    return V1.reading(
        command -> {
          throw error;
        });
  }

  private static MachineCatalog catalog(Tally... machines) {
    return new MachineCatalog(List.of(machines));
  }

  private static Store storeWith(Tally... machines) {
    var store = Stores.inMemory();
    store.use(catalog(machines));
    return store;
  }

  private Store running(Tally machine) {
    Store store = storeWith(machine);
    members(store, machine);
    return store;
  }

  private void members(Store store, Tally... newestOfEach) {
    store.upgradeMachines(configuration(newestOfEach), news::add);
  }

  private static Configuration configuration(Tally... newestOfEach) {
    var members = Configuration.newBuilder();
    for (Tally machine : newestOfEach)
      members
          .addMembersBuilder()
          .setProfile(Profile.newBuilder().addAllMachines(catalog(machine).versions()));
    return members.build();
  }

  private static MachineRequest request(long number) {
    return MachineRequest.newBuilder()
        .setMachine("tally")
        .setCommand(ByteString.copyFromUtf8(Long.toString(number)))
        .build();
  }

  private static String add(Store store, long number) {
    return store
        .apply(Command.newBuilder().setMachine(request(number)).build())
        .map(answer -> (MachineResponse) answer.toMessage())
        .fold(sum -> sum.getReply().toStringUtf8() + " by v" + sum.getVersion(), RpcError::message);
  }
}
