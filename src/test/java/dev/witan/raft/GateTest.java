package dev.witan.raft;

import static org.assertj.core.api.Assertions.assertThat;

import dev.witan.raft.config.ChangeRules;
import dev.witan.raft.config.Configurations;
import dev.witan.raft.log.DurableState;
import dev.witan.wire.log.Configuration;
import dev.witan.wire.log.Position;
import dev.witan.wire.log.Profile;
import dev.witan.wire.log.SnapshotMeta;
import dev.witan.wire.peer.Envelope;
import dev.witan.wire.peer.Heartbeat;
import dev.witan.wire.peer.Refusal;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Test;

class GateTest {
  private static final Configuration ALONE =
      Configurations.founders(Map.of("ada", List.of("http://ada:2380")), "token");
  private static final Configuration PAIR =
      Configurations.founders(
          Map.of("ada", List.of("http://ada:2380"), "bo", List.of("http://bo:2380")), "token");
  private static final long ADA = ALONE.getMembers(0).getId();

  private final Raft raft = started(ALONE);

  @Test
  void anotherClusterIsRefusedAndChangesNothing() {
    Admission admission = raft.receive(heartbeatFromCluster(99).setTo(5).build());

    assertThat(((Admission.Answered) admission).answer().getRefusal().getReason())
        .isEqualTo(Refusal.Reason.OTHER_CLUSTER);
    assertThat(raft.term()).isEqualTo(1);
    assertThat(raft.drain()).isEmpty();
  }

  @Test
  void aLoneFounderThatFoundedAgainIsToldThatItsOldClusterWantsIt() {
    raft.receive(heartbeatFromCluster(99).setTo(ADA).build());

    assertThat(raft.drain())
        .singleElement()
        .isInstanceOfSatisfying(
            Effect.Warn.class,
            warn -> assertThat(warn.message()).contains("Cluster 63", "member remove"));
  }

  @Test
  void anotherClustersProofOfRemovalIsNoProof() {
    var proof = Configuration.newBuilder().setClusterId(99).addRemoved(ADA);

    raft.receive(
        heartbeatFromCluster(99)
            .setToIncarnation(7)
            .setRefusal(
                Refusal.newBuilder().setReason(Refusal.Reason.REMOVED).setConfiguration(proof))
            .build());

    assertThat(raft.drain()).isEmpty();
    assertThat(raft.leader()).isEqualTo(ADA);
  }

  @Test
  void aBlankFounderIsNotStoppedByASenderThatHasNoDiskOnRecordForIt() {
    Raft blank = started(PAIR);

    Admission admission = blank.receive(heartbeatFromCluster(99).setTo(ADA).build());

    assertThat(admission).isInstanceOf(Admission.Ignored.class);
    assertThat(blank.drain()).isEmpty();
  }

  @Test
  void aBlankFounderStopsIfTheClusterHasAnotherDiskOnRecordForIt() {
    Raft blank = started(PAIR);

    blank.receive(heartbeatFromCluster(99).setTo(ADA).setToIncarnation(8).build());

    assertThat(blank.drain()).containsExactly(new Effect.Halt(IdentityRemedies.wiped(ADA)));
  }

  private static Envelope.Builder heartbeatFromCluster(long cluster) {
    return Envelope.newBuilder()
        .setClusterId(cluster)
        .setFrom(2)
        .setFromIncarnation(3)
        .setTerm(50)
        .setHeartbeat(Heartbeat.getDefaultInstance());
  }

  private static Raft started(Configuration founders) {
    var blank =
        new DurableState(
            0,
            0,
            0,
            SnapshotMeta.getDefaultInstance(),
            Position.getDefaultInstance(),
            List.of(),
            false);
    var raft =
        new Raft(
            new MemberIdentity(ADA, 7, Profile.getDefaultInstance()),
            Tuning.of(100, 1000, 48 << 20),
            new ChangeRules(1, Integer.MAX_VALUE, true),
            new SplittableRandom(1),
            blank,
            founders,
            caller -> true,
            () -> 0);
    raft.drain();
    return raft;
  }
}
