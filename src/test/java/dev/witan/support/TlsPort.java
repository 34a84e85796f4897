package dev.witan.support;

import dev.witan.net.Loops;
import dev.witan.net.Port;
import dev.witan.net.Socket;
import dev.witan.tls.Tls;
import io.netty.buffer.Unpooled;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;

/** A port on loopback for one connection with TLS. */
public final class TlsPort implements AutoCloseable {
  private static final Executor HANDSHAKES = work -> new Thread(work).start();

  public final Talker server = new Talker();

  private final Loops loops = new Loops("test", 1);
  private final CompletableFuture<Void> heard = new CompletableFuture<>();
  private final InetSocketAddress address;

  public TlsPort(Tls tls) throws IOException {
    server.onBytes = () -> heard.complete(null);
    Port port =
        Port.open(
            loops,
            new InetSocketAddress(InetAddress.getLoopbackAddress(), 0),
            socket -> {
              tls.accept(socket, HANDSHAKES, List.of("h2"), name -> {});
              server.on(socket);
            });
    address = (InetSocketAddress) port.address();
  }

  public InetSocketAddress address() {
    return address;
  }

  /** Waits for the first bytes to pass TLS, or for the connection to end without any. */
  public boolean hearsItsCaller() {
    Waits.get(CompletableFuture.anyOf(heard, server.closed));
    return heard.isDone();
  }

  /** Dials it as a member dials a peer on that host. Empty if that works, and otherwise why not. */
  public String dialledBy(Tls tls, String host) {
    var caller = new Talker();
    var secure = tls.dial(host, host, HANDSHAKES);
    Socket.dial(
        loops.next(),
        address,
        socket -> {
          secure.accept(socket);
          socket.add(new Greeter());
          caller.on(socket);
        },
        caller.closed::complete);
    return hearsItsCaller() ? "" : Waits.get(caller.closed).toString();
  }

  @Override
  public void close() {
    loops.close();
  }

  /** What is written before the socket is connected is lost. */
  private static final class Greeter extends ChannelInboundHandlerAdapter {
    @Override
    public void channelActive(ChannelHandlerContext context) {
      var unused = context.writeAndFlush(Unpooled.copiedBuffer("hello", StandardCharsets.UTF_8));
      context.fireChannelActive();
    }
  }
}
