package dev.witan.cli.server;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.Throwables;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.channel.epoll.EpollDomainDatagramChannel;
import io.netty.channel.epoll.EpollIoHandler;
import io.netty.channel.unix.DomainDatagramPacket;
import io.netty.channel.unix.DomainSocketAddress;
import java.util.concurrent.TimeUnit;
import org.slf4j.LoggerFactory;

/** Tells systemd that a unit of {@code Type=notify} has started. */
final class Systemd {
  private Systemd() {}

  /**
   * It takes a datagram on a Unix socket, which the JDK cannot send, and by default only from the
   * unit's main process, which rules out running systemd-notify.
   */
  static void notifyReady() {
    String socket = System.getenv().getOrDefault("NOTIFY_SOCKET", "");
    if (socket.isEmpty()) return;
    try {
      // The @ stands for the zero that begins an abstract socket's name.
      send("READY=1\n", new DomainSocketAddress(socket.replaceFirst("^@", "\0")));
    } catch (Exception | LinkageError e) {
      LoggerFactory.getLogger(Systemd.class)
          .warn(
              "Cannot tell systemd at {} that the member is ready ({}). If the temporary folder is noexec, name another in JAVA_OPTS as -Djava.io.tmpdir. Or give the unit Type=exec.",
              socket,
              String.valueOf(Throwables.getRootCause(e)));
    }
  }

  private static void send(String state, DomainSocketAddress socket) throws InterruptedException {
    EventLoopGroup loop = new MultiThreadIoEventLoopGroup(1, EpollIoHandler.newFactory());
    try {
      Channel channel = new EpollDomainDatagramChannel();
      channel.config().setAutoRead(false);
      loop.register(channel).sync();
      channel.connect(socket).sync();
      channel
          .writeAndFlush(new DomainDatagramPacket(Unpooled.copiedBuffer(state, UTF_8), socket))
          .sync();
    } finally {
      var unused = loop.shutdownGracefully(0, 1, TimeUnit.SECONDS);
    }
  }
}
