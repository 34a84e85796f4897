package dev.witan.peer;

import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.URI;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;

/** Forwards connections until it is silenced. A silenced connection stays open, and silent. */
final class Proxy implements AutoCloseable {
  final AtomicInteger accepted = new AtomicInteger();

  private final ServerSocket server;
  private final Queue<Socket> sockets = new ConcurrentLinkedQueue<>();
  private volatile AtomicBoolean passing = new AtomicBoolean(true);

  Proxy(InetSocketAddress listen, InetSocketAddress target, Executor threads) throws IOException {
    server = new ServerSocket(listen.getPort(), 50, listen.getAddress());
    threads.execute(
        () -> {
          try {
            while (true) {
              Socket near = server.accept();
              sockets.add(near);
              Socket far = new Socket(target.getAddress(), target.getPort());
              sockets.add(far);
              AtomicBoolean open = passing;
              accepted.incrementAndGet();
              threads.execute(() -> copy(near, far, open));
              threads.execute(() -> copy(far, near, open));
            }
          } catch (IOException closed) {
            cut();
          }
        });
  }

  private static void copy(Socket from, Socket to, AtomicBoolean open) {
    byte[] buffer = new byte[1 << 16];
    try {
      for (int count; (count = from.getInputStream().read(buffer)) >= 0; ) {
        if (open.get()) to.getOutputStream().write(buffer, 0, count);
      }
    } catch (IOException broken) {
      // Passed on below, like an orderly end.
    }
    if (open.get()) closeQuietly(to);
  }

  URI url() {
    return Loopback.url(server.getInetAddress().getHostAddress(), server.getLocalPort());
  }

  void silence() {
    passing.set(false);
  }

  /** Lets new connections through. */
  void heal() {
    passing = new AtomicBoolean(true);
  }

  void cut() {
    for (Socket socket; (socket = sockets.poll()) != null; ) closeQuietly(socket);
  }

  private static void closeQuietly(Socket socket) {
    try {
      socket.close();
    } catch (IOException e) {
      throw new AssertionError(e);
    }
  }

  @Override
  public void close() throws IOException {
    server.close();
  }
}
