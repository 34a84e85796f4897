package dev.witan.tls;

import com.google.common.base.Throwables;
import dev.witan.net.Socket;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.handler.ssl.SslClosedEngineException;
import io.netty.handler.ssl.SslHandler;
import io.netty.handler.ssl.SslHandshakeCompletionEvent;
import io.netty.util.ReferenceCountUtil;
import java.util.concurrent.Executor;
import java.util.concurrent.RejectedExecutionException;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.SSLException;

/**
 * Follows Netty's TLS on one connection. It lets no byte reach the protocol before the other end is
 * verified, and reports a failure once, in words.
 */
final class TlsHandshake extends ChannelInboundHandlerAdapter {
  /** The last check of the other end, once Netty's handshake is done. */
  interface Verifier {
    void verify(SSLEngine engine) throws SSLException;
  }

  private final Socket socket;
  private final String who;
  private final TlsLog log;
  private final Verifier verifier;
  private boolean verified;
  private boolean failed;

  /**
   * @param who such as "a client from 10.0.0.1"
   */
  TlsHandshake(Socket socket, String who, TlsLog log, Verifier verifier) {
    this.socket = socket;
    this.who = who;
    this.log = log;
    this.verifier = verifier;
  }

  /** {@code handshakes} takes the signatures and the checks, which are too slow for the loop. */
  SslHandler handlerFor(SSLEngine engine, Executor handshakes) {
    var handler = new SslHandler(engine, task -> runAside(task, handshakes));
    // Each protocol has a time limit of its own for the start of a connection.
    handler.setHandshakeTimeoutMillis(0);
    return handler;
  }

  @Override
  public void userEventTriggered(ChannelHandlerContext context, Object event) {
    if (event instanceof SslHandshakeCompletionEvent done) {
      if (done.isSuccess()) verify(context.pipeline().get(SslHandler.class).engine());
      else if (isOfTls(done.cause())) fail(done.cause());
    }
    context.fireUserEventTriggered(event);
  }

  @Override
  public void channelRead(ChannelHandlerContext context, Object bytes) {
    // Netty may hand on the first bytes ahead of its news of the handshake.
    SslHandler tls = verified || failed ? null : context.pipeline().get(SslHandler.class);
    if (tls != null) verify(tls.engine());
    if (verified && !failed) context.fireChannelRead(bytes);
    else ReferenceCountUtil.release(bytes);
  }

  @Override
  public void exceptionCaught(ChannelHandlerContext context, Throwable thrown) {
    if (isOfTls(thrown)) fail(thrown);
    else if (!failed) context.fireExceptionCaught(thrown);
  }

  private void verify(SSLEngine engine) {
    if (verified || failed) return;
    try {
      verifier.verify(engine);
      verified = true;
    } catch (SSLException e) {
      fail(e);
    }
  }

  private void runAside(Runnable task, Executor handshakes) {
    if (verified) {
      // The certificates could change under a connection that has been let in.
      socket.abort(report(new SSLException("it asked to renegotiate, which is not offered")));
      return;
    }
    try {
      socket.runAside(task, handshakes);
    } catch (RejectedExecutionException busy) {
      socket.abort(busy);
    }
  }

  void fail(Throwable failure) {
    if (!failed) socket.fail(report(failure));
  }

  private SSLException report(Throwable failure) {
    failed = true;
    String message = "TLS with %s failed: %s".formatted(who, Tls.explain(failure));
    log.warn(message);
    return new SSLException(message);
  }

  /** Not so for a write after the other end's goodbye. */
  private static boolean isOfTls(Throwable failure) {
    return Throwables.getCausalChain(failure).stream()
        .anyMatch(
            cause -> cause instanceof SSLException && !(cause instanceof SslClosedEngineException));
  }
}
