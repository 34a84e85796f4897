package dev.witan.raft.config;

import static org.assertj.core.api.Assertions.assertThat;

import dev.witan.wire.log.Configuration;
import dev.witan.wire.log.Peer;
import dev.witan.wire.peer.Envelope;
import dev.witan.wire.peer.MembersReply;
import org.junit.jupiter.api.Test;

class LoneFounderTest {
  private static final Peer SELF =
      Peer.newBuilder()
          .setId(1)
          .setIncarnation(10)
          .setVoter(true)
          .addPeerUrls("http://a:1")
          .build();
  private static final Peer FORMER_SELF = SELF.toBuilder().setId(2).setIncarnation(20).build();

  @Test
  void aRestoredFounderYieldsToAClusterWithALeaderAndNotToItsRemnants() {
    assertThat(foundedAt(1).formerSelfIn(replyLedBy(0))).isEmpty();
    assertThat(foundedAt(1).formerSelfIn(replyLedBy(3))).hasValue(FORMER_SELF.getId());
  }

  @Test
  void aFounderThatBeganEmptyYieldsToBoth() {
    assertThat(foundedAt(0).formerSelfIn(replyLedBy(0))).hasValue(FORMER_SELF.getId());
    assertThat(foundedAt(0).formerSelfIn(replyLedBy(3))).hasValue(FORMER_SELF.getId());
  }

  private static LoneFounder foundedAt(long micros) {
    var alone = Configuration.newBuilder().setClusterId(7).addMembers(SELF);
    return LoneFounder.in(alone.setFoundedAtMicros(micros).build(), SELF.getId()).orElseThrow();
  }

  private static Envelope replyLedBy(long leader) {
    var reply =
        MembersReply.newBuilder()
            .setConfiguration(Configuration.newBuilder().setClusterId(8).addMembers(FORMER_SELF))
            .setLeader(leader);
    return Envelope.newBuilder().setClusterId(8).setMembersReply(reply).build();
  }
}
