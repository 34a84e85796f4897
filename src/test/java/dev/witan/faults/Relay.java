package dev.witan.faults;

import dev.witan.faults.Network.Way;
import dev.witan.support.Forwarder;
import dev.witan.support.Forwarder.Span;
import dev.witan.support.Ports;
import dev.witan.wire.peer.Envelope;
import java.io.BufferedInputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.function.UnaryOperator;

/**
 * Stands before a member's peer port, on loopback. All members dial the same address, so it learns
 * whose connection it carries from the first envelope, and can then lose either direction alone.
 * What comes before, the preambles and keep-alives, always passes.
 */
final class Relay {
  private static final int PREAMBLE_BYTES = 8;
  private static final int HEADER_BYTES = 5;
  private static final byte ENVELOPE = 1;

  private final int port = Ports.free();
  private final Network network;
  private final Forwarder forwarder;
  private final Set<Span> damaged = ConcurrentHashMap.newKeySet();

  Relay(int target, Network network, Executor threads) {
    this.network = network;
    forwarder = new Forwarder(loopback(target), threads, span -> new Frames(span).carry(threads));
  }

  int port() {
    return port;
  }

  void listen() {
    forwarder.listen(loopback(port));
  }

  void refuse() {
    forwarder.refuse();
  }

  /** A connection with a gap is of no more use. */
  void dropDamaged() {
    for (Span span : Set.copyOf(damaged)) {
      damaged.remove(span);
      span.close();
    }
  }

  void close() {
    forwarder.close();
  }

  private static InetSocketAddress loopback(int port) {
    return new InetSocketAddress(InetAddress.getLoopbackAddress(), port);
  }

  /** Those of one connection, both ways. */
  private final class Frames {
    private final Span span;
    private volatile Way dialled;

    Frames(Span span) {
      this.span = span;
    }

    void carry(Executor threads) {
      threads.execute(() -> copy(span.far, span.near, Way::back));
      copy(span.near, span.far, way -> way);
    }

    private void copy(Socket from, Socket to, UnaryOperator<Way> direction) {
      boolean losing = false;
      try {
        var in = new DataInputStream(new BufferedInputStream(from.getInputStream()));
        OutputStream out = to.getOutputStream();
        out.write(in.readNBytes(PREAMBLE_BYTES));
        while (true) {
          byte[] frame = readFrame(in);
          if (dialled == null && frame[0] == ENVELOPE) {
            Envelope first =
                Envelope.parser().parseFrom(frame, HEADER_BYTES, frame.length - HEADER_BYTES);
            dialled = new Way(first.getFrom(), first.getTo());
          }
          // As with TCP, nothing arrives after a gap.
          losing = losing || (dialled != null && network.isCut(direction.apply(dialled)));
          if (losing) {
            damaged.add(span);
            network.countLoss();
          } else {
            out.write(frame);
          }
        }
      } catch (IOException ended) {
        // A hang-up does not cross a cut either.
        if (!losing) span.close();
      }
    }

    private static byte[] readFrame(DataInputStream in) throws IOException {
      byte type = in.readByte();
      int length = in.readInt();
      byte[] frame = ByteBuffer.allocate(HEADER_BYTES + length).put(type).putInt(length).array();
      in.readFully(frame, HEADER_BYTES, length);
      return frame;
    }
  }
}
