package dev.witan.net;

import io.netty.channel.Channel;
import io.netty.channel.ChannelConfig;
import io.netty.channel.ChannelOption;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.ServerChannel;
import io.netty.channel.epoll.Epoll;
import io.netty.channel.epoll.EpollChannelOption;
import io.netty.channel.epoll.EpollDomainSocketChannel;
import io.netty.channel.epoll.EpollEventLoopGroup;
import io.netty.channel.epoll.EpollServerDomainSocketChannel;
import io.netty.channel.epoll.EpollServerSocketChannel;
import io.netty.channel.epoll.EpollSocketChannel;
import io.netty.channel.nio.NioEventLoopGroup;
import io.netty.channel.socket.SocketChannel;
import io.netty.channel.socket.nio.NioChannelOption;
import io.netty.channel.socket.nio.NioDomainSocketChannel;
import io.netty.channel.socket.nio.NioServerDomainSocketChannel;
import io.netty.channel.socket.nio.NioServerSocketChannel;
import io.netty.channel.socket.nio.NioSocketChannel;
import io.netty.channel.unix.DomainSocketAddress;
import java.net.SocketAddress;
import java.net.UnixDomainSocketAddress;
import java.util.concurrent.ThreadFactory;
import jdk.net.ExtendedSocketOptions;

/** Chooses among Netty's transports: epoll where it loads, and else the JDK's. */
final class Channels {
  private static final boolean EPOLL = Epoll.isAvailable();

  private Channels() {}

  @SuppressWarnings("deprecation") // Netty 4.1 lacks what replaces these.
  static EventLoopGroup newGroup(int loops, ThreadFactory threads) {
    return EPOLL ? new EpollEventLoopGroup(loops, threads) : new NioEventLoopGroup(loops, threads);
  }

  static ServerChannel listenerFor(SocketAddress address) {
    if (address instanceof UnixDomainSocketAddress)
      return EPOLL ? new EpollServerDomainSocketChannel() : new NioServerDomainSocketChannel();
    return EPOLL ? new EpollServerSocketChannel() : new NioServerSocketChannel();
  }

  static Channel diallerFor(SocketAddress address) {
    if (address instanceof UnixDomainSocketAddress)
      return EPOLL ? new EpollDomainSocketChannel() : new NioDomainSocketChannel();
    return EPOLL ? new EpollSocketChannel() : new NioSocketChannel();
  }

  /** The address as the transport takes it. */
  static SocketAddress adapt(SocketAddress address) {
    return EPOLL && address instanceof UnixDomainSocketAddress unix
        ? new DomainSocketAddress(unix.getPath().toString())
        : address;
  }

  static void keepAlive(Channel channel, int idleSeconds, int intervalSeconds, int probes) {
    if (!(channel instanceof SocketChannel)) return;
    ChannelConfig config = channel.config();
    config.setOption(ChannelOption.SO_KEEPALIVE, true);
    config.setOption(
        EPOLL
            ? EpollChannelOption.TCP_KEEPIDLE
            : NioChannelOption.of(ExtendedSocketOptions.TCP_KEEPIDLE),
        idleSeconds);
    config.setOption(
        EPOLL
            ? EpollChannelOption.TCP_KEEPINTVL
            : NioChannelOption.of(ExtendedSocketOptions.TCP_KEEPINTERVAL),
        intervalSeconds);
    config.setOption(
        EPOLL
            ? EpollChannelOption.TCP_KEEPCNT
            : NioChannelOption.of(ExtendedSocketOptions.TCP_KEEPCOUNT),
        probes);
  }
}
