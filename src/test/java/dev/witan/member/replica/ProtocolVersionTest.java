package dev.witan.member.replica;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.protobuf.ByteString;
import com.google.protobuf.UnknownFieldSet;
import dev.witan.api.MembershipChange;
import dev.witan.api.MembershipOutcome;
import dev.witan.member.apply.LogApplier;
import dev.witan.raft.config.Configurations;
import dev.witan.raft.config.ProtocolVersion;
import dev.witan.store.kv.Answer;
import dev.witan.support.Stores;
import dev.witan.wire.Result;
import dev.witan.wire.etcd.PutRequest;
import dev.witan.wire.log.Entry;
import dev.witan.wire.log.Proposal;
import dev.witan.wire.log.SnapshotMeta;
import dev.witan.wire.store.AccessChange;
import dev.witan.wire.store.Command;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

class ProtocolVersionTest {
  private static final int NOW = ProtocolVersion.LATEST;
  private static final int NEXT = NOW + 1;

  private final SimulatedCluster cluster = SimulatedCluster.of("ada", "bo", "cy");

  @Test
  void aVersionTakesEffectOnlyOnceEveryMemberHasIt() {
    for (SimulatedMember member : cluster.members()) {
      assertThat(inEffect()).isEqualTo(NOW);
      upgrade(member);
    }

    assertThat(inEffect()).isEqualTo(NEXT);
  }

  @Test
  void removingTheLastOldMemberDoesAsWell() {
    SimulatedMember old = cluster.members().get(2);
    cluster.members().subList(0, 2).forEach(this::upgrade);

    cluster.await(cluster.change(cluster.leader(), new MembershipChange.Remove(old.id())));
    cluster.runUntil("the old member's end", () -> old.halted != null);

    assertThat(old.halted).isEqualTo("removed");

    assertThat(inEffect()).isEqualTo(NEXT);
  }

  @Test
  void anOlderProgramStopsOnALogThatHasPassedItAndRunsAgainOnceUpgraded() {
    cluster.members().forEach(this::upgrade);
    SimulatedMember member = cluster.followers().get(0);
    cluster.isolate(member);
    member.crash();
    member.protocol = NOW;
    member.downgraded = true;

    member.start();
    cluster.runUntil("its stop", () -> member.halted != null);

    assertThat(member.halted).contains("protocol version " + NEXT, "knows only " + NOW);
    cluster.network.heal();
    upgrade(member);
    assertThat(cluster.await(cluster.put(member))).isInstanceOf(Result.Ok.class);
  }

  @Test
  void aNewcomerWithAnOlderProgramGetsNoEntryAndNoVote() {
    cluster.members().forEach(this::upgrade);
    var add = new MembershipChange.AddVoter(List.of(SimulatedMember.url("di")));
    var added = (MembershipOutcome.Ok) cluster.await(cluster.change(cluster.leader(), add));
    SimulatedMember newcomer = cluster.machineFor("di", added.memberId());
    newcomer.downgraded = true;

    newcomer.start();
    cluster.runUntil("its stop", () -> newcomer.halted != null);

    assertThat(newcomer.halted).contains("protocol version " + NEXT, "run the version");
    assertThat(newcomer.disk.recover().lastIndex()).isZero();
    assertThat(Configurations.isVoter(cluster.checker.configuration(), newcomer.id())).isFalse();
    assertThat(cluster.leader().warnings).anyMatch(line -> line.contains("Upgrade Witan there"));
  }

  static Stream<Entry.Builder> entriesOfALaterVersion() {
    var unknown =
        UnknownFieldSet.newBuilder()
            .addField(999, UnknownFieldSet.Field.newBuilder().addVarint(1).build())
            .build();
    var put = PutRequest.newBuilder().setKey(ByteString.copyFromUtf8("k"));
    return Stream.of(
        Entry.newBuilder().setUnknownFields(unknown),
        proposing(Command.newBuilder().setUnknownFields(unknown)),
        proposing(Command.newBuilder().setPut(put).setUnknownFields(unknown)),
        proposing(
            Command.newBuilder().setAccess(AccessChange.newBuilder().setUnknownFields(unknown))));
  }

  @ParameterizedTest
  @MethodSource("entriesOfALaterVersion")
  void anUnknownEntryIsNeverSkipped(Entry.Builder entry) {
    var machine = new LogApplier(SnapshotMeta.getDefaultInstance(), Stores.inMemory());
    var batch = List.of(new Committed<Answer>(entry.setIndex(1).build(), null));

    assertThatThrownBy(
            () -> machine.apply(batch, Runnable::run, (command, view) -> {}, command -> {}))
        .hasMessageContainingAll("Entry 1", "run the newer version");
    assertThat(machine.applied().index()).isZero();
  }

  private static Entry.Builder proposing(Command.Builder command) {
    return Entry.newBuilder()
        .setProposal(Proposal.newBuilder().setCommand(command.build().toByteString()));
  }

  private void upgrade(SimulatedMember member) {
    member.crash();
    member.protocol = NEXT;
    member.start();
    cluster.converge();
    cluster.time.run(5L * SimulatedCluster.HEARTBEAT);
  }

  private int inEffect() {
    return ProtocolVersion.inEffect(cluster.checker.configuration());
  }
}
