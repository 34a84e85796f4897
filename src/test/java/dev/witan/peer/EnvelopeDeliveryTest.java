package dev.witan.peer;

import static dev.witan.peer.Loopback.await;
import static dev.witan.peer.Loopback.envelope;
import static dev.witan.peer.Loopback.get;
import static dev.witan.peer.Loopback.next;
import static dev.witan.peer.Loopback.zeros;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.protobuf.ByteString;
import dev.witan.peer.Loopback.Node;
import dev.witan.peer.Transport.Lane;
import dev.witan.wire.peer.Envelope;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

class EnvelopeDeliveryTest {
  @RegisterExtension final Loopback net = new Loopback();

  @Test
  void eachLaneKeepsItsOrderWhileThreadsSendAtOnce() throws Exception {
    Node ada = net.node();
    Node bo = net.node();
    ada.dial(2, bo.url());
    int count = 20_000;

    for (Lane lane : Lane.values()) {
      net.blocking.execute(
          () -> {
            for (int i = 1; i <= count; i++) {
              ada.transport.send(envelope(2, lane == Lane.BULK ? i : -i), lane);
            }
          });
    }

    long bulk = 0;
    long control = 0;
    for (int i = 0; i < 2 * count; i++) {
      long number = next(bo.inbox).getTerm();
      assertThat(number).isEqualTo(number > 0 ? ++bulk : --control);
    }
  }

  @Test
  void repliesOnTheLinkReachTheDiallerAndNoWakeUpIsLost() throws Exception {
    Node ada = net.node();
    Node bo = net.node();
    bo.echo();
    ada.dial(2, bo.url());

    for (int i = 0; i < 500; i++) {
      assertThat(ada.transport.send(envelope(2, i), Lane.CONTROL)).isTrue();
      assertThat(next(ada.inbox)).isEqualTo(envelope(2, i));
    }
    assertThat(bo.transport.send(envelope(1, 0), Lane.CONTROL)).isFalse();
  }

  @Test
  void anEnvelopeAtTheLimitArrivesAndALargerOneCostsOnlyItself() throws Exception {
    Node ada = net.node();
    Node bo = net.node();
    ada.dial(2, bo.url());
    byte[] bytes = new byte[Loopback.MAX_FRAME - 18];
    new Random(1).nextBytes(bytes);
    Envelope largest = envelope(2, 1, ByteString.copyFrom(bytes));
    assertThat(largest.getSerializedSize()).isEqualTo(Loopback.MAX_FRAME);

    ada.transport.send(envelope(2, 1, zeros(bytes.length + 1)), Lane.BULK);
    ada.transport.send(largest, Lane.BULK);

    assertThat(next(bo.inbox).equals(largest)).isTrue();
    assertThat(net.warnings.poll()).contains("Dropped a message of 16777217 bytes");
  }

  @Test
  void aMemberThatDoesNotReadCostsABoundedQueueWhichControlOvertakes() throws Exception {
    net.silence = Loopback.HASTY;
    Node ada = net.node();
    Node bo = net.node();
    var gate = new CompletableFuture<Void>();
    var reads = new AtomicInteger();
    bo.onRead =
        (envelopes, link) -> {
          reads.incrementAndGet();
          return gate;
        };
    ada.dial(2, bo.url());
    for (int i = 0; i < Framing.MAX_UNFINISHED_READS; i++) {
      ada.transport.send(envelope(2, 0), Lane.BULK);
      next(bo.inbox);
    }

    ByteString mebibyte = zeros(1 << 20);
    for (int i = 1; i <= 1000; i++) ada.transport.send(envelope(2, i, mebibyte), Lane.BULK);
    ada.transport.send(envelope(2, -1), Lane.CONTROL);
    // Longer than the silence that would end a connection.
    await().during(Duration.ofSeconds(1)).until(() -> reads.get() == Framing.MAX_UNFINISHED_READS);
    gate.complete(null);

    List<Long> numbers = new ArrayList<>();
    while (numbers.size() < 60) numbers.add(next(bo.inbox).getTerm());
    ada.transport.send(envelope(2, -2), Lane.BULK);
    for (long number; (number = next(bo.inbox).getTerm()) != -2; ) numbers.add(number);
    assertThat(numbers).hasSizeBetween(65, 128);
    assertThat(numbers.indexOf(-1L)).isBetween(0, numbers.size() - 60);
    assertThat(ada.events).as("the connection stayed up").isEmpty();
  }

  @Test
  void aDroppedPeerGetsWhatWasQueuedAndTheOthersStayUp() throws Exception {
    Node ada = net.node();
    Node bo = net.node();
    Node cy = net.node();
    ada.dial(2, bo.url());
    ada.transport.setPeers(Map.of(2L, List.of(bo.url()), 3L, List.of(cy.url())));
    assertThat(next(ada.events)).isEqualTo("connected 3");

    for (int i = 0; i < 100; i++) ada.transport.send(envelope(3, i, zeros(100_000)), Lane.BULK);
    ada.transport.setPeers(Map.of(2L, List.of(bo.url())));

    assertThat(ada.transport.send(envelope(3, 100), Lane.BULK)).isFalse();
    assertThat(ada.transport.send(envelope(2, 0), Lane.BULK)).isTrue();
    for (int i = 0; i < 100; i++) assertThat(next(cy.inbox).getTerm()).isEqualTo(i);
    assertThat(ada.events).isEmpty();
  }

  @Test
  void askEndsInTheAnswerATimeOutOrTheReasonWhyNot() throws Exception {
    Node ada = net.node();
    Node bo = net.node();
    Envelope question = envelope(0, 42);

    assertThatThrownBy(() -> get(ada.transport.ask(bo.url(), question, Duration.ofMillis(100))))
        .hasCauseInstanceOf(TimeoutException.class);

    bo.echo();
    assertThat(get(ada.transport.ask(bo.url(), question, Loopback.PATIENT))).isEqualTo(question);
    assertThat(ada.inbox).isEmpty();

    get(bo.transport.close());
    assertThatThrownBy(() -> get(ada.transport.ask(bo.url(), question, Loopback.PATIENT)))
        .hasCauseInstanceOf(IOException.class)
        .hasMessageContaining("refused");
  }
}
