package dev.witan.support;

import java.io.Closeable;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.function.Consumer;

/** Pairs each connection to one address with one to another. What crosses is up to its owner. */
public final class Forwarder {
  /** A dialler's connection, and ours to the target. */
  public final class Span {
    public final Socket near;
    public final Socket far = new Socket();

    private Span(Socket near) {
      this.near = near;
    }

    public void close() {
      spans.remove(this);
      closeQuietly(near);
      closeQuietly(far);
    }
  }

  private final InetSocketAddress target;
  private final Executor threads;
  private final Consumer<Span> carry;
  private final Set<Span> spans = ConcurrentHashMap.newKeySet();
  private volatile ServerSocket server;
  private volatile CompletableFuture<Void> accepting;

  /** {@code carry} gets each span on a thread of its own, once both ends are connected. */
  public Forwarder(InetSocketAddress target, Executor threads, Consumer<Span> carry) {
    this.target = target;
    this.threads = threads;
    this.carry = carry;
  }

  /** Returns the port. It may be called again after {@link #refuse}. */
  public int listen(InetSocketAddress address) {
    try {
      var opened = new ServerSocket(address.getPort(), 0, address.getAddress());
      server = opened;
      accepting = CompletableFuture.runAsync(() -> accept(opened), threads);
      return opened.getLocalPort();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Refuses new connections, as a dead process's port does. */
  public void refuse() {
    if (accepting == null) return;
    closeQuietly(server);
    // The port is free only once the blocked accept has returned.
    accepting.join();
  }

  public void dropConnections() {
    spans.forEach(Span::close);
  }

  /** Refuses first, so that the redial which follows a drop fails. */
  public void close() {
    refuse();
    dropConnections();
  }

  private void accept(ServerSocket listening) {
    try {
      while (true) {
        var span = new Span(listening.accept());
        spans.add(span);
        threads.execute(() -> connect(span));
      }
    } catch (IOException closed) {
      // Until it listens again.
    }
  }

  private void connect(Span span) {
    try {
      span.near.setTcpNoDelay(true);
      span.far.setTcpNoDelay(true);
      span.far.connect(target);
      carry.accept(span);
    } catch (IOException down) {
      span.close();
    }
  }

  private static void closeQuietly(Closeable socket) {
    try {
      socket.close();
    } catch (IOException e) {
      // It is of no more use either way.
    }
  }
}
