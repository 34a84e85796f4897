package dev.witan.tls;

import dev.witan.net.Socket;
import io.netty.channel.ChannelHandlerContext;
import io.netty.handler.ssl.AbstractSniHandler;
import io.netty.handler.ssl.SslHandler;
import io.netty.util.ReferenceCountUtil;
import io.netty.util.concurrent.Future;
import io.netty.util.concurrent.Promise;
import java.io.IOException;
import java.util.Optional;
import java.util.concurrent.Executor;
import java.util.concurrent.RejectedExecutionException;
import java.util.function.Function;
import javax.net.ssl.SSLEngine;
import org.jspecify.annotations.Nullable;

/**
 * Waits for a client's hello, and then makes its engine off the loop, since that reads the
 * certificates' files.
 */
final class EngineChooser extends AbstractSniHandler<SSLEngine> {
  private static final int MAX_HELLO_BYTES = 32 << 10;

  private final Function<Optional<String>, SSLEngine> engines;
  private final Socket socket;
  private final TlsHandshake handshake;
  private final Executor handshakes;

  /**
   * @param engines is given the name by which the client knows the member
   */
  EngineChooser(
      Socket socket,
      Function<Optional<String>, SSLEngine> engines,
      TlsHandshake handshake,
      Executor handshakes) {
    super(MAX_HELLO_BYTES, 0);
    this.socket = socket;
    this.engines = engines;
    this.handshake = handshake;
    this.handshakes = handshakes;
  }

  @Override
  protected Future<SSLEngine> lookup(ChannelHandlerContext context, @Nullable String name) {
    Promise<SSLEngine> made = context.executor().newPromise();
    try {
      socket.runAside(
          () -> {
            try {
              if (!context.channel().isActive()) throw new IOException("the client has gone");
              made.trySuccess(engines.apply(Optional.ofNullable(name)));
            } catch (IOException | RuntimeException e) {
              made.tryFailure(e);
            }
          },
          handshakes);
    } catch (RejectedExecutionException busy) {
      made.tryFailure(new IOException("too many handshakes are waiting", busy));
    }
    return made;
  }

  @Override
  protected void onLookupComplete(
      ChannelHandlerContext context, @Nullable String name, Future<SSLEngine> made) {
    if (!context.channel().isActive() || context.isRemoved()) {
      ReferenceCountUtil.release(made.getNow());
    } else if (made.isSuccess()) {
      SslHandler tls = handshake.handlerFor(made.getNow(), handshakes);
      context.pipeline().replace(this, null, tls);
    } else {
      handshake.fail(made.cause());
    }
  }
}
