package dev.witan.support;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.witan.net.Socket;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.SimpleChannelInboundHandler;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;

/** A protocol for one connection, which notes what it hears and says what it is told to. */
public final class Talker extends SimpleChannelInboundHandler<ByteBuf> {
  public final CompletableFuture<Throwable> closed = new CompletableFuture<>();
  public volatile String heard = "";
  public volatile Runnable onBytes = () -> {};

  private final CompletableFuture<Socket> socket = new CompletableFuture<>();

  public void on(Socket given) {
    given.add(this);
    given.onClosed(closed::complete);
    socket.complete(given);
  }

  /** Waits until the action has run on the connection's loop. */
  public void act(Consumer<Socket> action) {
    Socket known = Waits.get(socket);
    Waits.get(CompletableFuture.runAsync(() -> action.accept(known), known.loop()));
  }

  public void say(byte[] bytes) {
    act(
        known -> {
          var unused = known.channel().writeAndFlush(Unpooled.wrappedBuffer(bytes));
        });
  }

  public void hangUp() {
    act(
        known -> {
          var unused = known.channel().close();
        });
  }

  public void awaitHearing(String words) {
    Waits.eventually(words).until(() -> heard, words::equals);
  }

  @Override
  protected void channelRead0(ChannelHandlerContext context, ByteBuf bytes) {
    String before = heard;
    heard = before + bytes.toString(ISO_8859_1);
    onBytes.run();
  }
}
