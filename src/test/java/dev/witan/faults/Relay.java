package dev.witan.faults;

import dev.witan.faults.Network.Way;
import dev.witan.support.Ports;
import dev.witan.wire.peer.Envelope;
import java.io.BufferedInputStream;
import java.io.Closeable;
import java.io.DataInputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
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
  private final int target;
  private final Network network;
  private final Executor threads;
  private final Set<Span> spans = ConcurrentHashMap.newKeySet();
  private volatile ServerSocket server;
  private volatile CompletableFuture<Void> accepting;

  Relay(int target, Network network, Executor threads) {
    this.target = target;
    this.network = network;
    this.threads = threads;
  }

  int port() {
    return port;
  }

  void listen() {
    try {
      var opened = new ServerSocket(port, 0, InetAddress.getLoopbackAddress());
      server = opened;
      accepting = CompletableFuture.runAsync(() -> accept(opened), threads);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Refuses new connections, as a dead member's port does. */
  void refuse() {
    if (accepting == null) return;
    closeQuietly(server);
    // The port is free only once the blocked accept has returned.
    accepting.join();
  }

  /** A connection with a gap is of no more use. */
  void dropDamaged() {
    spans.stream().filter(span -> span.damaged).forEach(Span::close);
  }

  void close() {
    refuse();
    spans.forEach(Span::close);
  }

  private void accept(ServerSocket listening) {
    try {
      while (true) {
        var span = new Span(listening.accept());
        spans.add(span);
        threads.execute(span::connect);
      }
    } catch (IOException closed) {
      // Until the member starts again.
    }
  }

  private static void closeQuietly(Closeable socket) {
    try {
      socket.close();
    } catch (IOException e) {
      // It is of no more use either way.
    }
  }

  /** A dialler's connection, and ours to the member. */
  private final class Span {
    private final Socket near;
    private final Socket far = new Socket();
    private volatile Way dialled;
    private volatile boolean damaged;

    Span(Socket near) {
      this.near = near;
    }

    void connect() {
      try {
        near.setTcpNoDelay(true);
        far.setTcpNoDelay(true);
        far.connect(new InetSocketAddress(InetAddress.getLoopbackAddress(), target));
      } catch (IOException down) {
        close();
        return;
      }
      threads.execute(() -> copy(far, near, Way::back));
      copy(near, far, way -> way);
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
            damaged = true;
            network.countLoss();
          } else {
            out.write(frame);
          }
        }
      } catch (IOException ended) {
        // A hang-up does not cross a cut either.
        if (!losing) close();
      }
    }

    private static byte[] readFrame(DataInputStream in) throws IOException {
      byte type = in.readByte();
      int length = in.readInt();
      byte[] frame = ByteBuffer.allocate(HEADER_BYTES + length).put(type).putInt(length).array();
      in.readFully(frame, HEADER_BYTES, length);
      return frame;
    }

    void close() {
      spans.remove(this);
      closeQuietly(near);
      closeQuietly(far);
    }
  }
}
