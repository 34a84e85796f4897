package dev.witan.bootstrap.join;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.witan.net.Address;
import dev.witan.net.Loops;
import dev.witan.net.Resolver;
import dev.witan.net.Socket;
import dev.witan.tls.Tls;
import io.netty.buffer.Unpooled;
import io.netty.channel.ChannelHandler;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.handler.codec.http.DefaultFullHttpRequest;
import io.netty.handler.codec.http.FullHttpRequest;
import io.netty.handler.codec.http.FullHttpResponse;
import io.netty.handler.codec.http.HttpClientCodec;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpHeaderValues;
import io.netty.handler.codec.http.HttpMethod;
import io.netty.handler.codec.http.HttpObjectAggregator;
import io.netty.handler.codec.http.HttpVersion;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.net.ConnectException;
import java.net.SocketAddress;
import java.net.URI;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Consumer;

/**
 * One HTTP request to a member's client URL. The JDK's client dials neither a Unix socket nor a
 * name with an underscore.
 */
record HttpRequester(URI url, HttpMethod method, String path, String json) {
  record Answer(int status, String body) {}

  private static final int MAX_ANSWER_BYTES = 4 << 20;

  /** Blocks. Each address of the host has the whole timeout. */
  Answer send(Tls tls, Duration timeout) throws IOException {
    List<SocketAddress> addresses = Resolver.SYSTEM.addressesOf(url);
    for (int i = 0; ; i++) {
      try {
        return sendTo(addresses.get(i), tls, timeout);
      } catch (ConnectException e) {
        if (i == addresses.size() - 1) throw e;
      }
    }
  }

  private Answer sendTo(SocketAddress address, Tls tls, Duration timeout) throws IOException {
    var answer = new CompletableFuture<Answer>();
    Address target = Address.of(url);
    String host = target instanceof Address.Unix ? "localhost" : url.getRawAuthority();
    try (var loops = new Loops("witan-join", 1)) {
      Consumer<Socket> secure =
          Address.isTls(url) ? tls.dial(target.host(), url.toString(), loops) : socket -> {};
      Socket.dial(
          loops.next(),
          address,
          socket -> {
            socket.onClosed(answer::completeExceptionally);
            secure.accept(socket);
            socket.add(
                new HttpClientCodec(),
                new HttpObjectAggregator(MAX_ANSWER_BYTES),
                exchange(request(host), answer));
          },
          answer::completeExceptionally);
      return answer.get(timeout.toNanos(), TimeUnit.NANOSECONDS);
    } catch (ExecutionException e) {
      throw e.getCause() instanceof IOException failure ? failure : new IOException(e.getCause());
    } catch (TimeoutException e) {
      throw new IOException("no answer within " + timeout.toMillis() + " ms", e);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new InterruptedIOException();
    }
  }

  private FullHttpRequest request(String host) {
    var body = Unpooled.wrappedBuffer(json.getBytes(UTF_8));
    var request = new DefaultFullHttpRequest(HttpVersion.HTTP_1_1, method, path, body);
    request
        .headers()
        .set(HttpHeaderNames.HOST, host)
        .set(HttpHeaderNames.CONTENT_TYPE, HttpHeaderValues.APPLICATION_JSON)
        .setInt(HttpHeaderNames.CONTENT_LENGTH, body.readableBytes());
    return request;
  }

  private static ChannelHandler exchange(
      FullHttpRequest request, CompletableFuture<Answer> answer) {
    return new SimpleChannelInboundHandler<FullHttpResponse>() {

      @Override
      public void channelActive(ChannelHandlerContext context) {
        var unused = context.writeAndFlush(request);
        context.fireChannelActive();
      }

      @Override
      protected void channelRead0(ChannelHandlerContext context, FullHttpResponse response) {
        if (response.decoderResult().isFailure())
          answer.completeExceptionally(response.decoderResult().cause());
        else
          answer.complete(new Answer(response.status().code(), response.content().toString(UTF_8)));
      }
    };
  }
}
