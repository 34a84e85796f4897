package dev.witan.net;

import static java.util.Objects.requireNonNullElse;

import com.google.common.base.Throwables;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFactory;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.ChannelOption;
import io.netty.channel.ServerChannel;
import io.netty.channel.socket.nio.NioServerDomainSocketChannel;
import io.netty.channel.socket.nio.NioServerSocketChannel;
import java.io.IOException;
import java.net.BindException;
import java.net.ConnectException;
import java.net.SocketAddress;
import java.net.UnixDomainSocketAddress;
import java.net.UnknownHostException;
import java.nio.channels.SocketChannel;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;

/** A TCP port or a Unix socket that listens. */
public final class Port {
  private static final int BACKLOG = 1024;

  private final Loop loop;
  private final Channel channel;
  private final SocketAddress address;

  private Port(Loop loop, Channel channel) {
    this.loop = loop;
    this.channel = channel;
    address = channel.localAddress();
  }

  /** Blocks until it listens. {@code accept} gets each connection on that connection's loop. */
  public static Port open(Loops loops, SocketAddress address, Consumer<Socket> accept)
      throws IOException {
    Loop loop = loops.next();
    ChannelFactory<ServerChannel> listeners =
        address instanceof UnixDomainSocketAddress
            ? NioServerDomainSocketChannel::new
            : NioServerSocketChannel::new;
    var server =
        new ServerBootstrap()
            .group(loop.events, loops.group)
            .channelFactory(listeners)
            .option(ChannelOption.SO_BACKLOG, BACKLOG)
            .childHandler(
                new ChannelInitializer<>() {
                  @Override
                  protected void initChannel(Channel accepted) {
                    accept.accept(Socket.on(accepted, loops.of(accepted)));
                  }
                });
    if (address instanceof UnixDomainSocketAddress unix) deleteIfStale(unix);
    // A killed member's connections linger in TIME_WAIT, and must not delay its restart.
    else server.option(ChannelOption.SO_REUSEADDR, true);

    ChannelFuture bound = server.bind(address).awaitUninterruptibly();
    if (bound.isSuccess()) return new Port(loop, bound.channel());
    throw bound.cause() instanceof IOException failure ? failure : new IOException(bound.cause());
  }

  /** A killed member leaves its socket's file behind. */
  private static void deleteIfStale(UnixDomainSocketAddress address) throws IOException {
    Path file = address.getPath();
    if (!Files.exists(file, LinkOption.NOFOLLOW_LINKS)) return;
    if (!Files.readAttributes(file, BasicFileAttributes.class, LinkOption.NOFOLLOW_LINKS).isOther())
      throw new BindException(file + " exists, and is no socket");
    try {
      SocketChannel.open(address).close();
    } catch (ConnectException nobodyListens) {
      Files.delete(file);
      return;
    }
    throw new BindException("Address already in use");
  }

  /** Cause and remedy, for a URL of this flag that did not resolve or open. */
  public static String explain(IOException failure, String flag) {
    Throwable root = Throwables.getRootCause(failure);
    String cause = requireNonNullElse(root.getMessage(), root.getClass().getSimpleName());
    if (failure instanceof UnknownHostException)
      return "the host name does not resolve. Give %s an address of this machine.".formatted(flag);
    // These are told apart by the system's message alone.
    if (cause.contains("in use"))
      return "the port is in use. Stop the program that holds it, or give %s another port."
          .formatted(flag);
    if (cause.contains("assign requested address"))
      return "that is not an address of this machine. Give %s one that is, or 0.0.0.0 for all of them."
          .formatted(flag);
    if (cause.contains("Permission denied"))
      return "this user is not permitted to open it. Give %s a port above 1023, or a socket in a folder that it may write to."
          .formatted(flag);
    if (cause.contains("No such file"))
      return "the socket's folder does not exist. Create it, or give %s another.".formatted(flag);
    return "%s. Give %s another address.".formatted(cause, flag);
  }

  public SocketAddress address() {
    return address;
  }

  /** Completes once the port refuses connections. */
  public CompletableFuture<Void> close() {
    var closed = new CompletableFuture<Void>();
    loop.execute(
        () -> {
          if (loop.isClosing()) {
            closed.complete(null);
            return;
          }
          var unused = channel.close();
          // The JDK keeps a registered channel open until its selector next looks.
          loop.schedule(Duration.ZERO, () -> closed.complete(null));
        });
    return closed;
  }
}
