package dev.witan.edge.http2;

import com.google.common.primitives.Longs;
import dev.witan.edge.http.Buffers;
import dev.witan.edge.http.ClientConnection;
import dev.witan.edge.http.Content;
import dev.witan.edge.http.GrpcHeaders;
import dev.witan.edge.http.Response;
import dev.witan.edge.http.ResponseBudget;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelPromise;
import io.netty.handler.codec.http.HttpResponseStatus;
import io.netty.handler.codec.http2.DefaultHttp2Headers;
import io.netty.handler.codec.http2.Http2ConnectionEncoder;
import io.netty.handler.codec.http2.Http2Headers;
import io.netty.handler.codec.http2.Http2Stream;
import io.netty.handler.codec.http2.ReadOnlyHttp2Headers;
import io.netty.util.AsciiString;
import java.util.ArrayDeque;
import java.util.Map;
import java.util.Queue;
import java.util.stream.Stream;
import org.apache.pekko.util.ByteString;

/**
 * Pulls the answers of one HTTP/2 connection, in turns, and only as far as the windows and the
 * socket take them. All that one round of the loop sends shares a flush.
 */
@SuppressWarnings("FutureReturnValueIgnored") // A channel's failures end in its close.
final class Http2Writer {
  private static final int PIECE_BYTES = 32 << 10;

  // Made once, so that Netty finds them in its table of headers without hashing them anew.
  private static final Http2Headers GRPC_HEADERS =
      ReadOnlyHttp2Headers.serverHeaders(
          false, HttpResponseStatus.OK.codeAsText(), pairs(GrpcHeaders.HEADERS));
  private static final Http2Headers GRPC_SUCCESS =
      ReadOnlyHttp2Headers.trailers(false, pairs(GrpcHeaders.SUCCESS));

  interface Listener {
    /** A frame of an answer was written. */
    void sent();

    /** The call's last frame has reached the socket, while its request goes on. */
    void answeredEarly(Http2Call call);

    void failed(Http2Call call);

    void flush();
  }

  private final ChannelHandlerContext context;
  private final Http2ConnectionEncoder encoder;
  private final ClientConnection client;
  private final Listener listener;
  private final Runnable round = this::round;

  /** Calls whose answer has gone on since it was last looked at. */
  private final Queue<Http2Call> woken = new ArrayDeque<>();

  /** Calls that have bytes ready, and wait for the connection to take them. */
  private final Queue<Http2Call> ready = new ArrayDeque<>();

  private boolean roundDue;
  private long rounds;

  /** What the connection's window and the socket still take in this round. */
  private long room;

  Http2Writer(
      ChannelHandlerContext context,
      Http2ConnectionEncoder encoder,
      ClientConnection client,
      Listener listener) {
    this.context = context;
    this.encoder = encoder;
    this.client = client;
    this.listener = listener;
  }

  void begin(Http2Call call, Response response, boolean headersOnly) {
    Content content = response.content();
    Content.Cursor answer = content.open(() -> client.loop().enter(() -> wake(call)));
    if (call.closed) {
      answer.close();
      return;
    }
    call.answerBegun = true;
    call.streamed |= content.length() == Content.UNKNOWN_LENGTH;
    call.countsUnsent =
        content.length() == Content.UNKNOWN_LENGTH || content.length() > ResponseBudget.FREE_BYTES;
    boolean last = headersOnly || content.length() == 0;
    ChannelFuture written =
        encoder.writeHeaders(
            context, call.id(), headersOf(response, call.isGrpc), 0, last, context.newPromise());
    listener.sent();
    if (last) {
      answer.close();
      ended(call, written);
    } else {
      call.answer = answer;
      wake(call);
    }
    flushLater();
  }

  void wake(Http2Call call) {
    if (call.answer == null || call.queued) return;
    call.queued = true;
    call.blocked = false;
    woken.add(call);
    flushLater();
  }

  /** The connection may take more than it did. */
  void resume() {
    if (!ready.isEmpty()) flushLater();
  }

  void forget(Http2Call call) {
    if (call.answer != null) call.answer.close();
    call.answer = null;
    if (call.queued && !woken.remove(call)) ready.remove(call);
  }

  void flushLater() {
    if (roundDue) return;
    roundDue = true;
    client.loop().flushLater(round);
  }

  private void round() {
    roundDue = false;
    if (!context.channel().isActive()) return;
    rounds++;
    room = room();
    // Even with no room, since an answer's end needs none.
    for (int left = woken.size(); left > 0 && !woken.isEmpty(); left--)
      pull(woken.remove(), ready.isEmpty() ? room : 0);
    while (room > 0 && !ready.isEmpty()) pull(ready.remove(), room);
    listener.flush();
    if (!ready.isEmpty() && room() > 0) flushLater();
  }

  private long room() {
    return Math.min(
        windowOf(encoder.connection().connectionStream()),
        context.channel().bytesBeforeUnwritable());
  }

  private void pull(Http2Call call, long allowed) {
    call.queued = false;
    Content.Cursor answer = call.answer;
    if (answer == null) return;
    // Netty counts against a window only what it has flushed.
    if (call.round != rounds) call.bytesInRound = 0;
    call.round = rounds;
    int window = windowOf(call.stream) - call.bytesInRound;
    ByteString bytes =
        answer.take((int) Longs.constrainToRange(Math.min(window, allowed), 0, PIECE_BYTES));
    call.bytesInRound += bytes.length();
    room -= bytes.length();

    Content.Next next = answer.next();
    if (next == Content.Next.END) {
      end(call, bytes, answer.trailers());
      return;
    }
    if (bytes.nonEmpty()) write(call, bytes, false);
    if (next == Content.Next.FAILURE) {
      listener.failed(call);
    } else if (next == Content.Next.MORE) {
      call.blocked = window <= bytes.length();
      call.queued = !call.blocked;
      if (call.queued) ready.add(call);
    }
  }

  private void end(Http2Call call, ByteString bytes, Map<String, String> trailers) {
    forget(call);
    if (trailers.isEmpty()) {
      ended(call, write(call, bytes, true));
      return;
    }
    if (bytes.nonEmpty()) write(call, bytes, false);
    Http2Headers block =
        trailers.equals(GrpcHeaders.SUCCESS) ? GRPC_SUCCESS : with(trailers, newHeaders());
    ended(call, encoder.writeHeaders(context, call.id(), block, 0, true, context.newPromise()));
  }

  private ChannelFuture write(Http2Call call, ByteString bytes, boolean last) {
    ChannelPromise written = context.newPromise();
    int length = bytes.length();
    if (call.countsUnsent) written.addListener(done -> client.unsent.sent(call.id(), length));
    listener.sent();
    return encoder.writeData(context, call.id(), Buffers.of(bytes), 0, last, written);
  }

  private void ended(Http2Call call, ChannelFuture written) {
    call.answerEnded = true;
    if (!call.body.hasEnded()) written.addListener(done -> listener.answeredEarly(call));
  }

  private int windowOf(Http2Stream stream) {
    return encoder.flowController().windowSize(stream);
  }

  private static Http2Headers headersOf(Response response, boolean isGrpc) {
    if (response.headers().equals(GrpcHeaders.HEADERS)) return GRPC_HEADERS;
    Http2Headers headers =
        with(response.headers(), newHeaders().status(response.status().codeAsText()));
    long length = response.content().length();
    return isGrpc || length == Content.UNKNOWN_LENGTH
        ? headers
        : headers.setLong("content-length", length);
  }

  private static Http2Headers newHeaders() {
    return new DefaultHttp2Headers(false);
  }

  private static Http2Headers with(Map<String, String> values, Http2Headers headers) {
    values.forEach(headers::add);
    return headers;
  }

  private static AsciiString[] pairs(Map<String, String> headers) {
    return headers.entrySet().stream()
        .flatMap(header -> Stream.of(header.getKey(), header.getValue()))
        .map(AsciiString::cached)
        .toArray(AsciiString[]::new);
  }
}
