package dev.witan.net;

import static java.util.Objects.requireNonNullElse;

import com.google.common.base.Throwables;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.StandardSocketOptions;
import java.net.UnknownHostException;
import java.nio.channels.SelectionKey;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A port that listens, on a loop. */
public final class Port {
  private static final Logger log = LoggerFactory.getLogger(Port.class);
  private static final int BACKLOG = 1024;
  private static final int ACCEPTS_PER_ROUND = 64;
  private static final Duration REST = Duration.ofSeconds(1);

  private final Loop loop;
  private final ServerSocketChannel channel;
  private final InetSocketAddress address;
  private final BiConsumer<SocketChannel, InetSocketAddress> accept;
  private final CompletableFuture<Void> closed = new CompletableFuture<>();
  private @Nullable SelectionKey key;

  private Port(
      Loop loop, ServerSocketChannel channel, BiConsumer<SocketChannel, InetSocketAddress> accept)
      throws IOException {
    this.loop = loop;
    this.channel = channel;
    this.accept = accept;
    address = (InetSocketAddress) channel.getLocalAddress();
  }

  /** {@code accept} gets each connection and its remote address, on the loop's thread. */
  public static Port open(
      Loop loop, InetSocketAddress address, BiConsumer<SocketChannel, InetSocketAddress> accept)
      throws IOException {
    ServerSocketChannel channel = ServerSocketChannel.open();
    try {
      // A killed member's connections linger in TIME_WAIT, and must not delay its restart.
      channel.setOption(StandardSocketOptions.SO_REUSEADDR, true);
      channel.socket().bind(address, BACKLOG);
      var port = new Port(loop, channel, accept);
      loop.execute(port::listen);
      return port;
    } catch (IOException e) {
      channel.close();
      throw e;
    }
  }

  /** Cause and remedy, for a URL of this flag that did not resolve or open. */
  public static String explain(IOException failure, String flag) {
    Throwable root = Throwables.getRootCause(failure);
    String cause = requireNonNullElse(root.getMessage(), root.getClass().getSimpleName());
    if (failure instanceof UnknownHostException)
      return "the host name does not resolve. Give %s an address of this machine.".formatted(flag);
    // The JDK tells these apart by the system's message alone.
    if (cause.contains("in use"))
      return "the port is in use. Stop the program that holds it, or give %s another port."
          .formatted(flag);
    if (cause.contains("assign requested address"))
      return "that is not an address of this machine. Give %s one that is, or 0.0.0.0 for all of them."
          .formatted(flag);
    if (cause.contains("Permission denied"))
      return "this user is not permitted to open the port. Give %s a port above 1023."
          .formatted(flag);
    return "%s. Give %s another address.".formatted(cause, flag);
  }

  public InetSocketAddress address() {
    return address;
  }

  /** Completes once the port refuses connections. */
  public CompletableFuture<Void> close() {
    loop.execute(
        () -> {
          release();
          // The JDK keeps a registered channel open until its selector next looks.
          if (key == null) closed.complete(null);
          else loop.schedule(Duration.ZERO, () -> closed.complete(null));
        });
    return closed;
  }

  private void listen() {
    try {
      key = loop.register(channel, SelectionKey.OP_ACCEPT, new Events());
    } catch (IOException loopEnded) {
      release();
    }
  }

  private final class Events implements Loop.Ready {
    @Override
    public void run() {
      try {
        for (int i = 0; i < ACCEPTS_PER_ROUND && channel.isOpen(); i++) {
          SocketChannel accepted = channel.accept();
          if (accepted == null) return;
          accept.accept(accepted, (InetSocketAddress) accepted.getRemoteAddress());
        }
      } catch (IOException e) {
        log.warn(
            "Cannot accept a connection on {}: {}. Check the limit on open files.",
            address,
            e.getMessage());
        // The connection still waits, and would wake the loop without end.
        setInterest(0);
        loop.schedule(REST, () -> setInterest(SelectionKey.OP_ACCEPT));
      }
    }

    @Override
    public void loopEnded() {
      release();
      closed.complete(null);
    }
  }

  private void setInterest(int interest) {
    if (key != null && key.isValid()) key.interestOps(interest);
  }

  private void release() {
    try {
      channel.close();
    } catch (IOException e) {
      log.debug("Cannot close a port", e);
    }
  }
}
