package dev.witan.peer;

import static dev.witan.peer.Loopback.await;
import static dev.witan.peer.Loopback.envelope;
import static dev.witan.peer.Loopback.get;
import static dev.witan.peer.Loopback.next;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.witan.peer.Loopback.Node;
import dev.witan.peer.Transport.Lane;
import dev.witan.peer.Transport.SnapshotBody;
import dev.witan.wire.peer.Envelope;
import java.io.IOException;
import java.io.OutputStream;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.atomic.AtomicLong;
import java.util.zip.CRC32C;
import java.util.zip.CheckedInputStream;
import java.util.zip.CheckedOutputStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

class SnapshotTransferTest {
  private static final Envelope OFFER = envelope(2, 9);

  @RegisterExtension final Loopback net = new Loopback();

  private final BlockingQueue<String> heard = new LinkedBlockingQueue<>();
  private final AtomicLong written = new AtomicLong();
  private final CompletableFuture<Void> gate = new CompletableFuture<>();
  private final SnapshotBody endless =
      out -> {
        for (byte[] block = new byte[10_000]; ; written.addAndGet(block.length)) out.write(block);
      };
  private Node ada;
  private Node bo;

  private void connect() throws Exception {
    net.closeLater(() -> gate.complete(null));
    ada = net.node();
    bo = net.node();
    ada.dial(2, bo.url());
    bo.onSnapshot =
        (offer, bytes) -> {
          try {
            heard.add("read " + bytes.transferTo(OutputStream.nullOutputStream()));
          } catch (IOException e) {
            heard.add(e.getMessage());
            throw e;
          }
        };
  }

  @Test
  void aLargeSnapshotArrivesWholeAndCompletesOnlyOnceAcknowledged() throws Exception {
    connect();
    bo.onSnapshot =
        (offer, bytes) -> {
          var checked = new CheckedInputStream(bytes, new CRC32C());
          long size = checked.transferTo(OutputStream.nullOutputStream());
          heard.add(offer.getTerm() + " " + size + " " + checked.getChecksum().getValue());
          gate.join();
        };
    var checksum = new CRC32C();

    CompletionStage<Void> sent =
        ada.transport.sendSnapshot(
            OFFER,
            out -> {
              var random = new Random(3);
              byte[] block = new byte[1 << 20];
              random.nextBytes(block);
              var checked = new CheckedOutputStream(out, checksum);
              while (written.get() < 200 << 20) {
                int size = random.nextInt(1 << random.nextInt(20));
                checked.write(block, random.nextInt(1 << 19), size);
                written.addAndGet(size);
              }
            });

    assertThat(next(heard)).isEqualTo("9 " + written + " " + checksum.getValue());
    assertThat(sent).isNotDone();
    gate.complete(null);
    get(sent);
  }

  @Test
  void anEmptySnapshotArrivesAndOneForAnUnknownPeerFails() throws Exception {
    connect();

    get(ada.transport.sendSnapshot(OFFER, out -> {}));
    assertThat(next(heard)).isEqualTo("read 0");
    assertFails(ada.transport.sendSnapshot(envelope(3, 9), endless), "no address is known");
  }

  @Test
  void aBodyThatFailsMidwayNeverLooksComplete() throws Exception {
    connect();

    assertFails(
        ada.transport.sendSnapshot(
            OFFER,
            out -> {
              try (out) {
                out.write(new byte[1 << 20]);
                throw new IOException("bad disk");
              }
            }),
        "bad disk");
    assertThat(next(heard)).contains("broke");
  }

  @Test
  void aConnectionCutMidwayFailsBothEnds() throws Exception {
    connect();
    var any = new InetSocketAddress(Loopback.LOCAL, 0);
    Proxy proxy = net.closeLater(new Proxy(any, bo.address(), net.blocking));
    ada.dial(2, proxy.url());

    CompletionStage<Void> sent = ada.transport.sendSnapshot(OFFER, endless);
    await().until(() -> written.get() > 8 << 20);
    proxy.cut();

    assertFails(sent, "Could not send a snapshot");
    assertThat(next(heard)).contains("broke");
  }

  @Test
  void aRefusalReachesTheSenderWithItsReason() throws Exception {
    connect();
    for (int readFirst : new int[] {0, 1, 10 << 20}) {
      bo.onSnapshot =
          (offer, bytes) -> {
            bytes.skipNBytes(readFirst);
            throw new IOException("stale term");
          };
      assertFails(ada.transport.sendSnapshot(OFFER, endless), "refused: stale term");
    }
  }

  @Test
  void aReceiverThatStallsHoldsBackTheBodyButNoEnvelope() throws Exception {
    net.stall = Loopback.HASTY;
    connect();
    bo.onSnapshot =
        (offer, bytes) -> {
          heard.add("first byte " + bytes.read());
          gate.join();
        };

    CompletionStage<Void> sent = ada.transport.sendSnapshot(OFFER, endless);
    assertThat(next(heard)).isEqualTo("first byte 0");
    ada.transport.send(envelope(2, 1), Lane.BULK);

    assertThat(next(bo.inbox).getTerm()).isEqualTo(1);
    assertFails(sent, "the receiver stalled");
    assertThat(written.get()).isLessThan((IncomingSnapshot.WINDOW_CHUNKS + 1L) * Frame.CHUNK_BYTES);
  }

  @Test
  void aStalledBodyAndAMissingAcknowledgementFailToo() throws Exception {
    net.stall = Duration.ofMillis(100);
    connect();
    assertFails(ada.transport.sendSnapshot(OFFER, out -> gate.join()), "the sender stalled");

    bo.onSnapshot = (offer, bytes) -> gate.join();
    assertFails(ada.transport.sendSnapshot(OFFER, out -> {}), "stalled after the last byte");
  }

  @Test
  void snapshotsBeyondTheBoundAreRefusedUntilAPlaceIsFree() throws Exception {
    connect();
    bo.onSnapshot =
        (offer, bytes) -> {
          heard.add("began");
          gate.join();
        };
    List<CompletionStage<Void>> running = new ArrayList<>();
    for (int i = 0; i < TcpTransport.MAX_INCOMING_SNAPSHOTS; i++) {
      running.add(ada.transport.sendSnapshot(OFFER, out -> {}));
      next(heard);
    }

    assertFails(ada.transport.sendSnapshot(OFFER, endless), "too many snapshots");
    gate.complete(null);
    for (CompletionStage<Void> sent : running) get(sent);
    get(ada.transport.sendSnapshot(OFFER, out -> {}));
  }

  private static void assertFails(CompletionStage<Void> sent, String reason) {
    assertThatThrownBy(() -> get(sent))
        .hasCauseInstanceOf(IOException.class)
        .hasMessageContaining(reason);
  }
}
