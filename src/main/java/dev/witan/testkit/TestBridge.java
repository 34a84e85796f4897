package dev.witan.testkit;

import dev.witan.Witan;
import dev.witan.api.ClientSettings;
import java.io.Closeable;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.URI;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.RejectedExecutionException;

/**
 * A second way to a member's client port, which can be made to fail. It keeps its address while the
 * member restarts, and hangs up on clients while the member is down.
 */
public final class TestBridge {
  private enum Mode {
    OPEN,
    HOLDING,
    BLACKHOLE
  }

  /** A client's connection, and ours to the member. */
  private static final class Connection {
    final Socket client;
    final Socket member = new Socket();
    boolean lostBytes;

    Connection(Socket client) {
      this.client = client;
    }
  }

  private final Clients clients;
  private final URI target;
  private final ServerSocket server;
  private final ExecutorService threads = Executors.newCachedThreadPool(KitThreads.named("bridge"));
  private final Set<Connection> connections = new HashSet<>();
  private Mode mode = Mode.OPEN;

  TestBridge(Clients clients, URI target, int port) {
    this.clients = clients;
    this.target = target;
    try {
      server = new ServerSocket(port, 0, Ports.ADDRESS);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    threads.execute(this::accept);
  }

  /** The client URL that leads over this bridge. */
  public String endpoint() {
    return "%s://%s:%d".formatted(target.getScheme(), Ports.HOST, server.getLocalPort());
  }

  /** For a client that knows only this bridge. */
  public ClientSettings clientSettings() {
    return clients.settingsFor(List.of(endpoint()));
  }

  /** A client that knows only this bridge. It stops with the cluster. */
  public Witan client() {
    return clients.sharedFor(List.of(endpoint()));
  }

  /** Closes the connections that are open now. New ones are let in as before. */
  public synchronized void dropConnections() {
    List.copyOf(connections).forEach(this::drop);
  }

  /** Keeps back what is sent either way, on old and new connections, until {@link #open}. */
  public void hold() {
    enter(Mode.HOLDING);
  }

  /** Loses what is sent either way, and tells neither end that the other has gone. */
  public void blackhole() {
    enter(Mode.BLACKHOLE);
  }

  /** Passes on what was held, and closes the connections that lost something. */
  public synchronized void open() {
    connections.stream().filter(connection -> connection.lostBytes).toList().forEach(this::drop);
    enter(Mode.OPEN);
  }

  void close() {
    synchronized (this) {
      closeQuietly(server);
      dropConnections();
    }
    KitThreads.end(threads);
  }

  private synchronized void enter(Mode next) {
    mode = next;
    notifyAll();
  }

  private void accept() {
    try {
      while (true) admit(new Connection(server.accept()));
    } catch (IOException closed) {
      // The cluster has closed.
    }
  }

  private synchronized void admit(Connection connection) {
    connections.add(connection);
    if (server.isClosed()) drop(connection);
    else threads.execute(() -> connect(connection));
  }

  private void connect(Connection connection) {
    try {
      connection.client.setTcpNoDelay(true);
      connection.member.setTcpNoDelay(true);
      connection.member.connect(new InetSocketAddress(target.getHost(), target.getPort()));
      threads.execute(() -> copy(connection, connection.member, connection.client));
      copy(connection, connection.client, connection.member);
    } catch (IOException | RejectedExecutionException down) {
      hangUp(connection);
    }
  }

  private void copy(Connection connection, Socket from, Socket to) {
    byte[] buffer = new byte[1 << 16];
    try {
      for (int count; (count = from.getInputStream().read(buffer)) >= 0; ) {
        if (passes(connection)) to.getOutputStream().write(buffer, 0, count);
      }
    } catch (IOException broken) {
      // Passed on below, like an orderly end.
    }
    hangUp(connection);
  }

  private synchronized void hangUp(Connection connection) {
    if (passes(connection)) drop(connection);
  }

  /** Waits while the bridge holds. */
  private synchronized boolean passes(Connection connection) {
    try {
      while (mode == Mode.HOLDING && connections.contains(connection)) wait();
    } catch (InterruptedException closing) {
      Thread.currentThread().interrupt();
      return false;
    }
    connection.lostBytes |= mode == Mode.BLACKHOLE;
    return !connection.lostBytes;
  }

  private synchronized void drop(Connection connection) {
    connections.remove(connection);
    closeQuietly(connection.client);
    closeQuietly(connection.member);
    notifyAll();
  }

  private static void closeQuietly(Closeable socket) {
    try {
      socket.close();
    } catch (IOException e) {
      // It is of no more use either way.
    }
  }
}
