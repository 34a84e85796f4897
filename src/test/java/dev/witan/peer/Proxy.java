package dev.witan.peer;

import dev.witan.support.Forwarder;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.net.URI;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;

/** Forwards connections until it is silenced. A silenced connection stays open, and silent. */
final class Proxy implements AutoCloseable {
  final AtomicInteger accepted = new AtomicInteger();

  private final Executor threads;
  private final Forwarder forwarder;
  private final URI url;
  private volatile AtomicBoolean passing = new AtomicBoolean(true);

  Proxy(InetSocketAddress listen, InetSocketAddress target, Executor threads) {
    this.threads = threads;
    forwarder = new Forwarder(target, threads, this::carry);
    url = Loopback.url(listen.getAddress().getHostAddress(), forwarder.listen(listen));
  }

  URI url() {
    return url;
  }

  void silence() {
    passing.set(false);
  }

  /** Lets new connections through. */
  void heal() {
    passing = new AtomicBoolean(true);
  }

  void cut() {
    forwarder.dropConnections();
  }

  @Override
  public void close() {
    forwarder.close();
  }

  private void carry(Forwarder.Span span) {
    AtomicBoolean open = passing;
    accepted.incrementAndGet();
    threads.execute(() -> copy(span, span.far, span.near, open));
    copy(span, span.near, span.far, open);
  }

  private static void copy(Forwarder.Span span, Socket from, Socket to, AtomicBoolean open) {
    byte[] buffer = new byte[1 << 16];
    try {
      for (int count; (count = from.getInputStream().read(buffer)) >= 0; ) {
        if (open.get()) to.getOutputStream().write(buffer, 0, count);
      }
    } catch (IOException broken) {
      // Passed on below, like an orderly end.
    }
    if (open.get()) span.close();
  }
}
