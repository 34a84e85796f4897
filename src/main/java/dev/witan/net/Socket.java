package dev.witan.net;

import com.google.common.primitives.Longs;
import io.netty.bootstrap.Bootstrap;
import io.netty.buffer.Unpooled;
import io.netty.channel.AdaptiveRecvByteBufAllocator;
import io.netty.channel.Channel;
import io.netty.channel.ChannelConfig;
import io.netty.channel.ChannelDuplexHandler;
import io.netty.channel.ChannelException;
import io.netty.channel.ChannelFactory;
import io.netty.channel.ChannelHandler;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.ChannelOption;
import io.netty.channel.ChannelPromise;
import io.netty.channel.socket.ChannelInputShutdownEvent;
import io.netty.channel.socket.DuplexChannel;
import io.netty.channel.socket.SocketChannel;
import io.netty.channel.socket.nio.NioChannelOption;
import io.netty.channel.socket.nio.NioDomainSocketChannel;
import io.netty.channel.socket.nio.NioSocketChannel;
import io.netty.handler.codec.DecoderException;
import io.netty.resolver.NoopAddressResolverGroup;
import io.netty.util.ReferenceCountUtil;
import java.io.EOFException;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.SocketAddress;
import java.net.UnixDomainSocketAddress;
import java.time.Duration;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import jdk.net.ExtendedSocketOptions;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The first handler of every connection. It lets the protocol pause reading, closes without
 * destroying what the other end has yet to read, and remembers why the connection ended. Only the
 * loop's thread may call it.
 */
@SuppressWarnings("FutureReturnValueIgnored") // A channel's failures end in its close.
public final class Socket extends ChannelDuplexHandler {
  private static final Logger log = LoggerFactory.getLogger(Socket.class);
  private static final int KEEP_ALIVE_PROBES = 3;
  private static final int MIN_READ_BYTES = 16 << 10;
  private static final int MAX_READ_BYTES = 64 << 10;
  private static final String LAST = "faults";

  private final Channel channel;
  private final Loop loop;
  private Duration linger = Duration.ofMillis(500);
  private long maxBacklog = Long.MAX_VALUE;
  private @Nullable Throwable reason;
  private boolean wanted = true;
  private int asideTasks;
  private boolean closing;

  private Socket(Channel channel, Loop loop) {
    this.channel = channel;
    this.loop = loop;
  }

  static Socket on(Channel channel, Loop loop) {
    var socket = new Socket(channel, loop);
    channel
        .config()
        .setAllocator(Allocator.INSTANCE)
        .setRecvByteBufAllocator(
            // One read a round, so that a busy connection cannot keep the others waiting.
            new AdaptiveRecvByteBufAllocator(MIN_READ_BYTES, MIN_READ_BYTES, MAX_READ_BYTES)
                .maxMessagesPerRead(1));
    channel.pipeline().addLast(socket).addLast(LAST, socket.new Faults());
    return socket;
  }

  /**
   * Connects, with no time limit of its own. {@code begin} adds the protocol, and {@code failed} is
   * called in its place if there is no socket to be had.
   */
  public static void dial(
      Loop loop, SocketAddress address, Consumer<Socket> begin, Consumer<Throwable> failed) {
    loop.execute(
        () -> {
          if (loop.isClosing()) {
            failed.accept(new EOFException("the connection was stopped"));
            return;
          }
          try {
            Channel channel =
                address instanceof UnixDomainSocketAddress
                    ? new NioDomainSocketChannel()
                    : new NioSocketChannel();
            connect(loop, channel, address, begin);
          } catch (ChannelException e) {
            failed.accept(e);
          }
        });
  }

  private static void connect(
      Loop loop, Channel channel, SocketAddress address, Consumer<Socket> begin) {
    new Bootstrap()
        .group(loop.events)
        .channelFactory((ChannelFactory<Channel>) () -> channel)
        .resolver(NoopAddressResolverGroup.INSTANCE)
        .option(ChannelOption.CONNECT_TIMEOUT_MILLIS, 0)
        .handler(
            new ChannelInitializer<>() {
              @Override
              protected void initChannel(Channel registered) {
                begin.accept(on(registered, loop));
              }
            })
        .connect(address)
        .addListener(
            connected -> {
              Socket socket = channel.pipeline().get(Socket.class);
              if (!connected.isSuccess() && socket != null) socket.abort(connected.cause());
            });
  }

  public Channel channel() {
    return channel;
  }

  public Loop loop() {
    return loop;
  }

  /** The other end's address, for the log. */
  public String remote() {
    return channel.remoteAddress() instanceof InetSocketAddress address
        ? address.getAddress().getHostAddress()
        : "a Unix socket";
  }

  /** Adds handlers after those that it has. What they leave unhandled resets the connection. */
  public void add(ChannelHandler... handlers) {
    for (ChannelHandler handler : handlers) channel.pipeline().addBefore(LAST, null, handler);
  }

  /** The action runs as a task of its own, since a handler may be in the middle of something. */
  public void onClosed(Consumer<Throwable> action) {
    channel.closeFuture().addListener(closed -> loop.execute(() -> action.accept(reason())));
  }

  public void setReading(boolean reading) {
    wanted = reading;
    updateReading();
  }

  /** Runs slow work on the executor, and reads nothing meanwhile, since input would pile up. */
  public void runAside(Runnable task, Executor executor) {
    executor.execute(
        () -> {
          try {
            task.run();
          } finally {
            loop.execute(() -> countAside(-1));
          }
        });
    countAside(1);
  }

  /** Stops reading while this many bytes wait for an end that asks and does not read. */
  public void limitBacklog(long bytes) {
    maxBacklog = bytes;
  }

  /** Has the kernel probe a connection that has been silent for the interval. */
  public void keepAlive(Duration interval, Duration timeout) {
    // A channel ignores the options that its kind or its system lacks.
    ChannelConfig options = channel.config();
    options.setOption(ChannelOption.SO_KEEPALIVE, true);
    options.setOption(NioChannelOption.of(ExtendedSocketOptions.TCP_KEEPIDLE), seconds(interval));
    options.setOption(
        NioChannelOption.of(ExtendedSocketOptions.TCP_KEEPINTERVAL),
        seconds(timeout.dividedBy(KEEP_ALIVE_PROBES)));
    options.setOption(NioChannelOption.of(ExtendedSocketOptions.TCP_KEEPCOUNT), KEEP_ALIVE_PROBES);
  }

  /** How long a close waits for the other end to take what was written, and again to hang up. */
  public void setLinger(Duration wait) {
    linger = wait;
  }

  /** Closes in order, as any handler's close does, and gives the reason. */
  public void fail(Throwable why) {
    if (reason == null) reason = why;
    channel.close();
  }

  /** Resets the connection, as an orderly close would wait for ever on one that is not read. */
  public void abort(Throwable why) {
    if (reason == null) reason = why;
    if (!channel.isOpen()) return;
    try {
      if (channel instanceof SocketChannel tcp) tcp.config().setSoLinger(0);
    } catch (ChannelException closedAlready) {
      log.debug("Cannot reset a connection", closedAlready);
    }
    closeNow();
  }

  /** Netty's decoders ask for more by themselves, whatever the channel's setting. */
  @Override
  public void read(ChannelHandlerContext context) {
    if (channel.config().isAutoRead()) context.read();
  }

  @Override
  public void channelRead(ChannelHandlerContext context, Object bytes) {
    if (closing) ReferenceCountUtil.release(bytes);
    else context.fireChannelRead(bytes);
  }

  @Override
  public void channelReadComplete(ChannelHandlerContext context) {
    context.fireChannelReadComplete();
    updateReading();
  }

  @Override
  public void channelWritabilityChanged(ChannelHandlerContext context) {
    updateReading();
    context.fireChannelWritabilityChanged();
  }

  @Override
  public void userEventTriggered(ChannelHandlerContext context, Object event) {
    if (event instanceof ChannelInputShutdownEvent && ((DuplexChannel) channel).isOutputShutdown())
      closeNow();
    else context.fireUserEventTriggered(event);
  }

  /** With input unread, closing at once would make the kernel send a reset. */
  @Override
  public void close(ChannelHandlerContext context, ChannelPromise promise) {
    if (!channel.isActive()) {
      context.close(promise);
      return;
    }
    channel.closeFuture().addListener(closed -> promise.trySuccess());
    if (closing) return;
    closing = true;
    updateReading();
    Loop.Timer unread = afterLinger(() -> abort(new EOFException("it did not take our goodbye")));
    context
        .writeAndFlush(Unpooled.EMPTY_BUFFER)
        .addListener(
            written -> {
              unread.cancel();
              endOutput();
            });
  }

  private void endOutput() {
    var duplex = (DuplexChannel) channel;
    if (!channel.isActive() || duplex.isInputShutdown()) {
      closeNow();
    } else {
      duplex.shutdownOutput();
      afterLinger(this::closeNow);
    }
  }

  private Loop.Timer afterLinger(Runnable task) {
    Loop.Timer timer = loop.schedule(linger, task);
    channel.closeFuture().addListener(closed -> timer.cancel());
    return timer;
  }

  private void closeNow() {
    ChannelHandlerContext first = channel.pipeline().context(this);
    if (first != null) first.close();
  }

  private void countAside(int change) {
    asideTasks += change;
    if (channel.isOpen()) updateReading();
  }

  private void updateReading() {
    boolean reading =
        closing || (wanted && asideTasks == 0 && channel.bytesBeforeWritable() <= maxBacklog);
    if (reading != channel.config().isAutoRead()) channel.config().setAutoRead(reading);
  }

  private Throwable reason() {
    return reason != null ? reason : new EOFException("the connection was closed");
  }

  private static int seconds(Duration duration) {
    return (int) Longs.constrainToRange(duration.toSeconds(), 1, Short.MAX_VALUE);
  }

  private final class Faults extends ChannelInboundHandlerAdapter {
    @Override
    public void exceptionCaught(ChannelHandlerContext context, Throwable thrown) {
      Throwable cause = thrown.getCause();
      // Decoders wrap whatever bad input makes them throw.
      if (!(thrown instanceof IOException || thrown instanceof DecoderException))
        log.error("A connection failed on an internal fault", thrown);
      abort(thrown instanceof DecoderException && cause != null ? cause : thrown);
    }
  }
}
