package dev.witan.edge.http1;

import dev.witan.edge.http.Buffers;
import dev.witan.edge.http.ChunkedOutput;
import dev.witan.edge.http.ClientConnection;
import dev.witan.edge.http.Content;
import dev.witan.edge.http.HttpProtocol;
import dev.witan.edge.http.Request;
import dev.witan.edge.http.RequestBody;
import dev.witan.edge.http.Response;
import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.channel.socket.ChannelInputShutdownEvent;
import io.netty.handler.codec.http.DefaultFullHttpRequest;
import io.netty.handler.codec.http.DefaultFullHttpResponse;
import io.netty.handler.codec.http.DefaultHttpHeaders;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.codec.http.HttpResponseStatus;
import io.netty.handler.codec.http.HttpUtil;
import io.netty.handler.codec.http.HttpVersion;
import io.netty.handler.codec.http.websocketx.CloseWebSocketFrame;
import io.netty.handler.codec.http.websocketx.ContinuationWebSocketFrame;
import io.netty.handler.codec.http.websocketx.PingWebSocketFrame;
import io.netty.handler.codec.http.websocketx.PongWebSocketFrame;
import io.netty.handler.codec.http.websocketx.TextWebSocketFrame;
import io.netty.handler.codec.http.websocketx.WebSocketCloseStatus;
import io.netty.handler.codec.http.websocketx.WebSocketFrame;
import io.netty.handler.codec.http.websocketx.WebSocketHandshakeException;
import io.netty.handler.codec.http.websocketx.WebSocketServerHandshaker13;
import io.netty.handler.ssl.SslCloseCompletionEvent;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.apache.pekko.util.ByteString;

/**
 * One call over a WebSocket. Each message from the client is a piece of the request's body, and
 * each line of the answer is a message.
 */
@SuppressWarnings("FutureReturnValueIgnored") // A channel's failures end in its close.
final class WebSocketConnection extends SimpleChannelInboundHandler<WebSocketFrame>
    implements HttpProtocol {
  private static final int MAX_FRAME_BYTES = 1 << 20;

  private static final Duration LINGER = Duration.ofSeconds(1);

  private final ClientConnection client;
  private final Channel channel;
  private final RequestBody body;
  private final Http1Window window;
  private final Http1Answer answer;
  private boolean inLine;
  private boolean over;

  private WebSocketConnection(
      ClientConnection client, RequestBody body, Http1Window window, Content content) {
    this.client = client;
    this.body = body;
    this.window = window;
    channel = client.socket.channel();

    answer = new Http1Answer(client, content, ChunkedOutput.BYTES, this::framesOf, this::sendClose);
  }

  static void begin(
      ClientConnection client,
      HttpRequest head,
      RequestBody body,
      Http1Window window,
      Response response) {
    var connection = new WebSocketConnection(client, body, window, response.content());
    client.setProtocol(connection);
    client.socket.add(connection);
    connection.handshake(head, response);
  }

  private void handshake(HttpRequest head, Response response) {
    var request = new DefaultFullHttpRequest(head.protocolVersion(), head.method(), head.uri());
    request.headers().set(head.headers());
    var headers = new DefaultHttpHeaders();
    response.headers().forEach(headers::set);
    try {
      new WebSocketServerHandshaker13(head.uri(), Request.BEARER, false, MAX_FRAME_BYTES)
          .handshake(channel, request, headers, channel.newPromise());
      answer.pullLater();
    } catch (WebSocketHandshakeException malformed) {
      var refusal =
          new DefaultFullHttpResponse(HttpVersion.HTTP_1_1, HttpResponseStatus.BAD_REQUEST);
      HttpUtil.setContentLength(refusal, 0);
      closed();
      channel.write(refusal);
      channel.close();
    }
  }

  @Override
  protected void channelRead0(ChannelHandlerContext context, WebSocketFrame frame) {
    client.parsedAll();
    if (frame instanceof CloseWebSocketFrame) {
      sendClose();
    } else if (frame instanceof PingWebSocketFrame) {
      if (!over) channel.writeAndFlush(new PongWebSocketFrame(frame.content().retain()));
    } else if (!(frame instanceof PongWebSocketFrame)) {
      window.arrived(frame.content().readableBytes());
      body.add(Buffers.copyOf(frame.content()));
    }
  }

  @Override
  public void channelWritabilityChanged(ChannelHandlerContext context) {
    answer.pullLater();
  }

  @Override
  public void userEventTriggered(ChannelHandlerContext context, Object event) {
    if (event instanceof ChannelInputShutdownEvent || event instanceof SslCloseCompletionEvent)
      sendClose();
  }

  /** It goes on until its stream has ended, and then says goodbye by itself. */
  @Override
  public void drain() {
    client.socket.setLinger(LINGER);
  }

  @Override
  public void closed() {
    over = true;
    body.breakOff();
    answer.cancel();
  }

  private void sendClose() {
    if (over) return;
    closed();
    channel
        .writeAndFlush(new CloseWebSocketFrame(WebSocketCloseStatus.NORMAL_CLOSURE))
        .addListener(written -> channel.close());
  }

  /** A line that goes on past the piece becomes a message of several frames. */
  private List<?> framesOf(ByteString piece) {
    var frames = new ArrayList<WebSocketFrame>();
    while (piece.nonEmpty()) {
      int end = piece.indexOf((byte) '\n');
      ByteBuf text = Buffers.of(end < 0 ? piece : piece.take(end));
      frames.add(
          inLine
              ? new ContinuationWebSocketFrame(end >= 0, 0, text)
              : new TextWebSocketFrame(end >= 0, 0, text));
      inLine = end < 0;
      piece = end < 0 ? ByteString.emptyByteString() : piece.drop(end + 1);
    }
    return frames;
  }
}
