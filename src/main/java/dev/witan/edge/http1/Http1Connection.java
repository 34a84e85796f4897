package dev.witan.edge.http1;

import static io.netty.handler.codec.http.HttpHeaderNames.CONNECTION;
import static io.netty.handler.codec.http.HttpHeaderNames.HOST;
import static io.netty.handler.codec.http.HttpHeaderNames.UPGRADE;
import static io.netty.handler.codec.http.HttpHeaderValues.WEBSOCKET;

import com.google.common.base.Ascii;
import dev.witan.edge.http.Buffers;
import dev.witan.edge.http.ClientConnection;
import dev.witan.edge.http.Content;
import dev.witan.edge.http.HttpProtocol;
import dev.witan.edge.http.Request;
import dev.witan.edge.http.RequestBody;
import dev.witan.edge.http.Response;
import dev.witan.edge.limits.LimitErrors;
import dev.witan.edge.limits.UnsentBytes;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.ChannelOption;
import io.netty.channel.socket.ChannelInputShutdownEvent;
import io.netty.handler.codec.http.DefaultFullHttpResponse;
import io.netty.handler.codec.http.DefaultHttpContent;
import io.netty.handler.codec.http.DefaultHttpResponse;
import io.netty.handler.codec.http.HttpContent;
import io.netty.handler.codec.http.HttpMethod;
import io.netty.handler.codec.http.HttpObject;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.codec.http.HttpResponseStatus;
import io.netty.handler.codec.http.HttpServerCodec;
import io.netty.handler.codec.http.HttpUtil;
import io.netty.handler.codec.http.HttpVersion;
import io.netty.handler.codec.http.LastHttpContent;
import io.netty.handler.codec.http.TooLongHttpHeaderException;
import io.netty.handler.codec.http.TooLongHttpLineException;
import io.netty.handler.ssl.SslCloseCompletionEvent;
import io.netty.util.ReferenceCountUtil;
import java.io.EOFException;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Serves the requests on one connection of HTTP/1.0 or 1.1, one after another. */
@SuppressWarnings("FutureReturnValueIgnored") // A channel's failures end in its close.
public final class Http1Connection extends ChannelInboundHandlerAdapter implements HttpProtocol {
  /** A client that is refused in the middle of its request needs a while to notice. */
  private static final Duration LINGER = Duration.ofSeconds(5);

  /** An idle connection in a client's pool never notices, and must not hold up a stop. */
  private static final Duration DRAINED_LINGER = Duration.ofMillis(100);

  private static final int PIECE_BYTES = 32 << 10;
  private static final int MAX_LINE_CHARS = 2 * Request.MAX_TARGET_CHARS;

  /** Netty keeps a buffer as long as the longest header, for the connection's life. */
  private static final int MAX_KEPT_HEADER_CHARS = 16 << 10;

  /** What a client sends to a proxy, and a server must take too. */
  private static final Pattern WHOLE_URL = Pattern.compile("(?i)https?://([^/?]*)(.*)");

  private static final Pattern INITIAL = Pattern.compile("\\b[a-z]");

  /** One request and its answer. */
  private static final class Exchange {
    final HttpRequest head;
    final RequestBody body;
    boolean keepsAlive;
    boolean requestEnded;
    boolean answerEnded;
    @Nullable Http1Answer answer;

    Exchange(HttpRequest head, RequestBody body) {
      this.head = head;
      this.body = body;
    }
  }

  private final ClientConnection client;
  private final Channel channel;
  private final Http1Window window;
  private final Http1Feeder feeder;

  /** What a client has sent ahead of its turn. */
  private final Queue<HttpObject> pipelined = new ArrayDeque<>();

  private @Nullable Exchange current;

  private boolean draining;
  private boolean inputEnded;
  private boolean over;

  private Http1Connection(ClientConnection client) {
    this.client = client;
    channel = client.socket.channel();
    window = new Http1Window(client.socket);
    feeder = new Http1Feeder(client, pipelined::isEmpty);
  }

  public static void begin(ClientConnection client) {
    var connection = new Http1Connection(client);
    client.setProtocol(connection);
    client.unsent.opened(UnsentBytes.ONLY_STREAM);
    client.socket.setLinger(LINGER);
    // A client may end its output and still wait for the answer.
    connection.channel.config().setOption(ChannelOption.ALLOW_HALF_CLOSURE, true);
    client.socket.add(
        connection.feeder,
        new HttpServerCodec(MAX_LINE_CHARS, Request.MAX_HEADER_BYTES, PIECE_BYTES),
        connection);
  }

  @Override
  public void channelRead(ChannelHandlerContext context, Object message) {
    client.parsedAll();
    if (over || !(message instanceof HttpObject part)) {
      ReferenceCountUtil.release(message);
      return;
    }
    pipelined.add(part);
    proceed();
  }

  @Override
  public void channelWritabilityChanged(ChannelHandlerContext context) {
    if (current != null && current.answer != null) current.answer.pullLater();
  }

  @Override
  public void userEventTriggered(ChannelHandlerContext context, Object event) {
    if (event instanceof ChannelInputShutdownEvent || event instanceof SslCloseCompletionEvent) {
      inputEnded = true;
      client.hungUp();
      proceed();
    }
  }

  @Override
  public void drain() {
    draining = true;
    client.socket.setLinger(DRAINED_LINGER);
    // A call under way may still need its body.
    if (current == null || current.answerEnded) close();
  }

  @Override
  public void closed() {
    over = true;
    pipelined.forEach(ReferenceCountUtil::release);
    pipelined.clear();
    if (current == null) return;
    current.body.breakOff();
    if (current.answer != null) current.answer.cancel();
  }

  private void proceed() {
    while (!over && !pipelined.isEmpty() && (current == null || !current.requestEnded)) {
      HttpObject part = pipelined.remove();
      try {
        take(part);
      } finally {
        ReferenceCountUtil.release(part);
      }
    }
    feeder.feed();
    window.hold(!pipelined.isEmpty());
    if (!inputEnded || over || !feeder.isEmpty()) return;
    if (current == null || current.answerEnded) close();
    else if (!current.requestEnded) current.body.breakOff();
  }

  private void take(HttpObject part) {
    if (part instanceof HttpRequest head) begin(head);
    Exchange exchange = current;
    if (exchange == null || !(part instanceof HttpContent content)) return;
    if (part.decoderResult().isFailure()) {
      // Netty reads nothing more.
      exchange.keepsAlive = false;
      exchange.body.breakOff();
    } else {
      window.arrived(content.content().readableBytes());
      exchange.body.add(Buffers.copyOf(content.content()));
    }
    if (!(part instanceof LastHttpContent)) return;
    exchange.requestEnded = true;
    if (!isUpgrade(exchange.head)) exchange.body.end();
    if (exchange.answerEnded) finish(exchange);
  }

  private void begin(HttpRequest head) {
    Throwable malformed = head.decoderResult().cause();
    long length =
        malformed != null || isUpgrade(head) || HttpUtil.isTransferEncodingChunked(head)
            ? Content.UNKNOWN_LENGTH
            : HttpUtil.getContentLength(head, 0L);
    var exchange = new Exchange(head, new RequestBody(client, window, length));
    current = exchange;
    if (malformed != null || head.uri().length() > Request.MAX_TARGET_CHARS) {
      exchange.body.discardUnlessRead();
      answer(exchange, refusal(malformed));
      return;
    }
    exchange.keepsAlive =
        HttpUtil.isKeepAlive(head)
            && !client.isForProbesOnly()
            && head.headers().entries().stream()
                .allMatch(header -> header.getValue().length() <= MAX_KEPT_HEADER_CHARS);
    if (HttpUtil.is100ContinueExpected(head))
      channel.writeAndFlush(
          new DefaultFullHttpResponse(HttpVersion.HTTP_1_1, HttpResponseStatus.CONTINUE));
    client
        .port
        .serve(requestOf(exchange))
        .thenAccept(response -> client.loop().execute(() -> answer(exchange, response)));
  }

  private Request requestOf(Exchange exchange) {
    HttpRequest head = exchange.head;
    Matcher url = WHOLE_URL.matcher(head.uri());
    boolean whole = url.matches();
    return new Request(
        isUpgrade(head) ? Request.Kind.WEB_SOCKET : Request.Kind.HTTP_1,
        head.method().name(),
        whole ? url.group(2) : head.uri(),
        whole ? url.group(1) : head.headers().get(HOST, ""),
        head.headers()::get,
        exchange.body,
        client,
        UnsentBytes.ONLY_STREAM,
        // Its one stream ends only with the connection, which tells its calls by itself.
        new CompletableFuture<>());
  }

  private void answer(Exchange exchange, Response response) {
    if (over) {
      response.content().open(() -> {}).close();
    } else if (response.status().equals(HttpResponseStatus.SWITCHING_PROTOCOLS)) {
      // Whatever came before our answer to the upgrade is no frame.
      current = null;
      closed();
      channel.pipeline().remove(this);
      WebSocketConnection.begin(client, exchange.head, exchange.body, window, response);
      window.hold(false);
      if (inputEnded) client.socket.abort(new EOFException("the client has gone"));
    } else {
      channel.write(headOf(exchange, response));
      // Netty drops the body of an answer to HEAD.
      exchange.answer =
          new Http1Answer(
              client,
              response.content(),
              PIECE_BYTES,
              bytes -> List.of(new DefaultHttpContent(Buffers.of(bytes))),
              () -> end(exchange));
      exchange.answer.pullLater();
    }
  }

  private DefaultHttpResponse headOf(Exchange exchange, Response response) {
    var head = new DefaultHttpResponse(HttpVersion.HTTP_1_1, response.status());
    // Scripts that search the headers expect them as etcd spells them.
    response.headers().forEach((name, value) -> head.headers().set(capitalized(name), value));
    boolean old = exchange.head.protocolVersion().equals(HttpVersion.HTTP_1_0);
    long length = response.content().length();
    if (length != Content.UNKNOWN_LENGTH) head.headers().set("Content-Length", length);
    else if (old) exchange.keepsAlive = false;
    else head.headers().set("Transfer-Encoding", "chunked");
    exchange.keepsAlive &= !draining;
    if (!exchange.keepsAlive) head.headers().set("Connection", "close");
    else if (old) head.headers().set("Connection", "keep-alive");
    return head;
  }

  private static String capitalized(String header) {
    return INITIAL.matcher(header).replaceAll(letter -> Ascii.toUpperCase(letter.group()));
  }

  private void end(Exchange exchange) {
    exchange.answer = null;
    channel
        .write(LastHttpContent.EMPTY_LAST_CONTENT)
        .addListener(written -> client.loop().execute(() -> answerWritten(exchange)));
  }

  private void answerWritten(Exchange exchange) {
    exchange.answerEnded = true;
    if (exchange.requestEnded || !exchange.keepsAlive || draining) finish(exchange);
    proceed();
  }

  private void finish(Exchange exchange) {
    exchange.body.breakOff();
    window.requestEnded();
    current = null;
    if (!exchange.keepsAlive || draining) close();
  }

  private void close() {
    closed();
    channel.close();
  }

  private static boolean isUpgrade(HttpRequest head) {
    return head.method().equals(HttpMethod.GET)
        && head.headers().containsValue(UPGRADE, WEBSOCKET, true)
        && head.headers().containsValue(CONNECTION, UPGRADE, true);
  }

  private static Response refusal(@Nullable Throwable malformed) {
    if (malformed == null || malformed instanceof TooLongHttpLineException)
      return Response.text(
          HttpResponseStatus.REQUEST_URI_TOO_LONG,
          "The URL is longer than the limit of %d characters.\n"
              .formatted(Request.MAX_TARGET_CHARS));
    if (malformed instanceof TooLongHttpHeaderException)
      return Response.text(
          HttpResponseStatus.REQUEST_HEADER_FIELDS_TOO_LARGE,
          LimitErrors.headers().message() + "\n");
    return Response.text(
        HttpResponseStatus.BAD_REQUEST,
        "The request is not valid HTTP/1.1. If you meant to use TLS, this port does not.\n");
  }
}
