package dev.witan.peer;

import static dev.witan.support.Waits.get;
import static org.assertj.core.api.Assertions.assertThat;

import dev.witan.wire.peer.Envelope;
import dev.witan.wire.peer.MembersQuery;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** What a lone founder needs of its transport to learn who has it on record. */
class DiallersTest {
  @RegisterExtension final Loopback loopback = new Loopback();

  @Test
  void aTransportTellsWhetherAnybodyDialsIt() throws Exception {
    Loopback.Node dialler = loopback.node();
    Loopback.Node sought = loopback.node();

    dialler.dial(2, sought.url());

    assertThat(get(sought.transport.isDialled())).isTrue();
    assertThat(get(dialler.transport.isDialled())).isFalse();
  }

  @Test
  void anAskerDoesNotTakeAQueryForItsAnswer() throws Exception {
    Envelope query =
        Envelope.newBuilder().setMembersQuery(MembersQuery.getDefaultInstance()).build();
    Envelope answer = Loopback.envelope(1, 7);
    Loopback.Node founder = loopback.node();
    founder.onRead =
        (envelopes, link) -> {
          link.send(query, Transport.Lane.CONTROL);
          link.send(answer, Transport.Lane.CONTROL);
          return PeerConnection.Receiver.READY;
        };

    assertThat(get(loopback.node().transport.ask(founder.url(), query, Loopback.PATIENT)))
        .isEqualTo(answer);
  }
}
