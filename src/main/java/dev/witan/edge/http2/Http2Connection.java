package dev.witan.edge.http2;

import static io.netty.handler.codec.http2.Http2Error.INTERNAL_ERROR;
import static io.netty.handler.codec.http2.Http2Error.NO_ERROR;
import static io.netty.handler.codec.http2.Http2Error.PROTOCOL_ERROR;
import static io.netty.handler.codec.http2.Http2Error.REFUSED_STREAM;
import static java.util.Objects.requireNonNull;

import dev.witan.edge.http.Buffers;
import dev.witan.edge.http.ClientConnection;
import dev.witan.edge.http.GrpcHeaders;
import dev.witan.edge.http.HttpProtocol;
import dev.witan.edge.http.Request;
import dev.witan.edge.http.RequestBody;
import dev.witan.edge.http.Response;
import dev.witan.edge.limits.LimitErrors;
import dev.witan.edge.limits.Limits;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelPromise;
import io.netty.handler.codec.http.HttpResponseStatus;
import io.netty.handler.codec.http2.DefaultHttp2Headers;
import io.netty.handler.codec.http2.Http2ConnectionHandler;
import io.netty.handler.codec.http2.Http2Error;
import io.netty.handler.codec.http2.Http2EventAdapter;
import io.netty.handler.codec.http2.Http2Exception;
import io.netty.handler.codec.http2.Http2Flags;
import io.netty.handler.codec.http2.Http2Headers;
import io.netty.handler.codec.http2.Http2Settings;
import io.netty.handler.codec.http2.Http2Stream;
import io.netty.util.collection.IntObjectHashMap;
import io.netty.util.collection.IntObjectMap;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Serves the calls on one HTTP/2 connection. A request that arrives in one read reaches its handler
 * whole. Any other does so at its first bytes, or at its headers if it needs a leader.
 */
@SuppressWarnings("FutureReturnValueIgnored") // A channel's failures end in its close.
public final class Http2Connection extends Http2ConnectionHandler implements HttpProtocol {
  /** Memory is bounded for each stream and by {@link Http2Guard}, not by this window. */
  private static final int CONNECTION_WINDOW = 1 << 30;

  private static final int BYTES_PER_RESET = 1 << 10;
  private static final Duration GOAWAY_TIMEOUT = Duration.ofSeconds(1);

  private final ClientConnection client;
  private final int maxCalls;
  private final IntObjectMap<Http2Call> open = new IntObjectHashMap<>();
  private final List<Http2Call> arrived = new ArrayList<>();

  // Set when the handler is added.
  private @Nullable ChannelHandlerContext context;
  private @Nullable Http2Writer writer;
  private @Nullable Http2Guard guard;

  private boolean draining;
  private boolean broken;

  private Http2Connection(ClientConnection client, Http2Codec codec, int maxCalls) {
    super(
        codec.decoder(),
        codec.encoder(),
        new Http2Settings()
            .maxConcurrentStreams(maxCalls)
            .maxHeaderListSize(Request.MAX_HEADER_BYTES));
    this.client = client;
    this.maxCalls = maxCalls;
    var frames = new Frames();
    codec.decoder().frameListener(frames);
    connection().addListener(frames);
  }

  public static void begin(ClientConnection client) {
    var connection =
        new Http2Connection(
            client, Http2Codec.create(), client.port.settings().maxConcurrentStreams());
    client.setProtocol(connection);
    client.socket.add(new WriteBatcher(), connection);
  }

  @Override
  public void handlerAdded(ChannelHandlerContext added) throws Exception {
    context = added;
    writer = new Http2Writer(added, encoder(), client, new Answered());
    guard = new Http2Guard(added, encoder(), client, open.values());
    super.handlerAdded(added);
    decoder()
        .flowController()
        .incrementWindowSize(connection().connectionStream(), CONNECTION_WINDOW);
    writer.flushLater();
  }

  @Override
  public void channelRead(ChannelHandlerContext read, Object bytes) throws Exception {
    if (broken) {
      ((ByteBuf) bytes).release();
      return;
    }
    client.received(((ByteBuf) bytes).readableBytes());
    super.channelRead(read, bytes);
    for (Http2Call call : arrived) {
      if (!call.closed && call.headers != null) dispatch(call, call.headers);
    }
    arrived.clear();
    client.chargeForPartial();
    if (!broken && client.calls.isOverShare()) onError(read, false, Http2Guard.overShare());
    guard().heard();
  }

  @Override
  public void channelWritabilityChanged(ChannelHandlerContext changed) throws Exception {
    super.channelWritabilityChanged(changed);
    writer().resume();
  }

  @Override
  public void drain() {
    if (draining || broken) return;
    draining = true;
    // Past Netty's own state, in which the data of a call that crossed this frame would be an error
    // of the whole connection.
    encoder()
        .frameWriter()
        .writeGoAway(
            context(),
            connection().remote().lastStreamCreated(),
            NO_ERROR.code(),
            Unpooled.EMPTY_BUFFER,
            context().newPromise());
    // Such a call may never begin, and its client will make it again elsewhere.
    for (Http2Call call : List.copyOf(open.values())) {
      if (call.headers != null) reset(call, REFUSED_STREAM);
      else if (call.answeredEarly) reset(call, NO_ERROR);
    }
    flush(context());
    closeIfDrained();
  }

  @Override
  public void closed() {
    guard().stop();
    closeAll();
  }

  @Override
  public void refusedForRoom() {
    guard().throttle();
  }

  /**
   * Netty keeps a stream until its reset is written, which a client that does not read puts off.
   */
  @Override
  public ChannelFuture resetStream(
      ChannelHandlerContext to, int id, long error, ChannelPromise promise) {
    client.calls.take(BYTES_PER_RESET);
    return super.resetStream(to, id, error, promise.unvoid())
        .addListener(written -> client.calls.giveBack(BYTES_PER_RESET));
  }

  @Override
  protected void onConnectionError(
      ChannelHandlerContext failed,
      boolean outbound,
      Throwable cause,
      @Nullable Http2Exception known) {
    if (broken) return;
    broken = true;
    if (!outbound && failed.channel().isActive())
      client.warnOfClosing(reasonOf(known == null ? cause : known));
    closeAll();
    // A second GOAWAY may not name a later stream than the first did.
    if (draining) failed.close();
    else super.onConnectionError(failed, outbound, cause, known);
    guard().giveUpAfter(GOAWAY_TIMEOUT);
  }

  @Override
  protected void handleServerHeaderDecodeSizeError(
      ChannelHandlerContext failed, Http2Stream stream) {
    Http2Headers refusal =
        new DefaultHttp2Headers()
            .status(HttpResponseStatus.REQUEST_HEADER_FIELDS_TOO_LARGE.codeAsText());
    GrpcHeaders.refusal(LimitErrors.headers(), false).forEach(refusal::add);
    encoder().writeHeaders(failed, stream.id(), refusal, 0, true, failed.newPromise());
  }

  @Override
  protected void onStreamError(
      ChannelHandlerContext failed,
      boolean outbound,
      Throwable cause,
      Http2Exception.StreamException known) {
    client.parsedAll();
    super.onStreamError(failed, outbound, cause, known);
    Http2Call call = open.get(known.streamId());
    if (call != null) close(call);
  }

  private static String reasonOf(Throwable error) {
    return ClientConnection.OVER_SHARE.equals(error.getMessage())
        ? ClientConnection.OVER_SHARE
        : "it broke the rules of HTTP/2 (%s)".formatted(error.getMessage());
  }

  private void begin(int id, Http2Headers headers, boolean last) throws Http2Exception {
    Http2Stream stream = connection().stream(id);
    if (draining || open.size() >= maxCalls) {
      resetStream(context(), id, REFUSED_STREAM.code(), context().newPromise());
      return;
    }
    var body = new RequestBody(client, new StreamWindow(stream), Http2Requests.lengthOf(headers));
    var call = new Http2Call(stream, headers, body);
    open.put(id, call);
    client.unsent.opened(id);
    guard().charge(call, Limits.BYTES_PER_CALL + Http2Requests.weightOf(headers));
    if (last) body.end();
    // Its client may send nothing for hours, and must still learn that there is no leader.
    if (last || Http2Requests.mentionsLeader(headers)) arrived.add(call);
  }

  private void dispatch(Http2Call call, Http2Headers headers) {
    call.headers = null;
    Optional<Request> parsed = Http2Requests.of(call, headers, client);
    if (parsed.isEmpty()) {
      reset(call, PROTOCOL_ERROR);
      return;
    }
    Request request = parsed.get();
    call.isGrpc = GrpcHeaders.isGrpc(request);
    if (!call.body.hasEnded()) guard().chargeForStreaming(call);
    client
        .port
        .serve(request)
        .thenAccept(
            response -> client.loop().enter(() -> answer(call, request.method(), response)));
  }

  private void answer(Http2Call call, String method, Response response) {
    writer().begin(call, response, method.equals("HEAD"));
    if (call.closed || method.equals("POST")) return;
    try {
      // Pages are outside the limit on answers, so that the metrics can tell when it is reached.
      guard().charge(call, Math.max(0, response.content().length()));
    } catch (Http2Exception overShare) {
      onError(context(), false, overShare);
    }
  }

  private void reset(Http2Call call, Http2Error error) {
    if (call.closed) return;
    close(call);
    resetStream(context(), call.id(), error.code(), context().newPromise());
    writer().flushLater();
  }

  private void close(Http2Call call) {
    call.closed = true;
    open.remove(call.id());
    writer().forget(call);
    client.unsent.ended(call.id());
    call.body.breakOff();
    if (!call.answerBegun) call.abandoned.complete(null);
    if (!call.streamed && (call.answerEnded || call.headers != null)) guard().release(call);
    else guard().releaseAfterItsTasks(call);
  }

  private void closeAll() {
    List.copyOf(open.values()).forEach(this::close);
  }

  private void closeIfDrained() {
    if (draining && connection().numActiveStreams() == 0)
      client.loop().execute(() -> context().close());
  }

  private ChannelHandlerContext context() {
    return requireNonNull(context);
  }

  private Http2Writer writer() {
    return requireNonNull(writer);
  }

  private Http2Guard guard() {
    return requireNonNull(guard);
  }

  /** What Netty has read and checked. */
  private final class Frames extends Http2EventAdapter {
    @Override
    public void onHeadersRead(
        ChannelHandlerContext read,
        int id,
        Http2Headers headers,
        int parent,
        short weight,
        boolean exclusive,
        int padding,
        boolean last)
        throws Http2Exception {
      client.parsedAll();
      Http2Call known = open.get(id);
      if (known != null) endRequest(known);
      else if (id == connection().remote().lastStreamCreated() && !broken) begin(id, headers, last);
    }

    @Override
    public int onDataRead(
        ChannelHandlerContext read, int id, ByteBuf bytes, int padding, boolean last) {
      client.parsedAll();
      Http2Call call = open.get(id);
      if (call == null) return bytes.readableBytes() + padding;
      if (!bytes.isReadable() && !last) guard().countOverhead();
      if (call.headers != null && call.body.buffered().isEmpty() && bytes.isReadable() && !last)
        arrived.add(call);
      call.body.add(Buffers.copyOf(bytes));
      if (last) endRequest(call);
      return padding;
    }

    private void endRequest(Http2Call call) {
      call.body.end();
      if (call.headers != null) arrived.add(call);
    }

    @Override
    public void onStreamClosed(Http2Stream stream) {
      Http2Call call = open.get(stream.id());
      if (call != null) close(call);
      closeIfDrained();
    }

    @Override
    public void onRstStreamRead(ChannelHandlerContext read, int id, long error) {
      client.parsedAll();
    }

    @Override
    public void onWindowUpdateRead(ChannelHandlerContext read, int id, int bytes) {
      client.parsedAll();
      Http2Call call = open.get(id);
      if (call != null && call.blocked) writer().wake(call);
      else writer().resume();
    }

    @Override
    public void onSettingsRead(ChannelHandlerContext read, Http2Settings settings) {
      countOverhead();
      if (settings.initialWindowSize() == null) return;
      for (Http2Call call : open.values()) {
        if (call.blocked) writer().wake(call);
      }
    }

    @Override
    public void onSettingsAckRead(ChannelHandlerContext read) {
      countOverhead();
    }

    @Override
    public void onPingRead(ChannelHandlerContext read, long payload) {
      countOverhead();
    }

    @Override
    public void onPingAckRead(ChannelHandlerContext read, long payload) {
      countOverhead();
    }

    @Override
    public void onPriorityRead(
        ChannelHandlerContext read, int id, int parent, short weight, boolean exclusive) {
      countOverhead();
    }

    @Override
    public void onUnknownFrame(
        ChannelHandlerContext read, byte type, int id, Http2Flags flags, ByteBuf payload) {
      countOverhead();
    }

    private void countOverhead() {
      client.parsedAll();
      guard().countOverhead();
    }
  }

  private final class Answered implements Http2Writer.Listener {
    @Override
    public void sent() {
      guard().content();
    }

    /**
     * Unless it is gRPC, the rest is read and dropped: a reset costs the JDK's client its answer.
     */
    @Override
    public void answeredEarly(Http2Call call) {
      call.answeredEarly = true;
      if (!call.body.hasEnded() && (call.isGrpc || draining)) reset(call, NO_ERROR);
    }

    @Override
    public void failed(Http2Call call) {
      reset(call, INTERNAL_ERROR);
    }

    @Override
    public void flush() {
      Http2Connection.this.flush(context());
    }
  }

  /** A stream's window opens as its reader takes the bytes, or finds room for all of them. */
  private final class StreamWindow implements RequestBody.Window {
    private final Http2Stream stream;
    private long size = RequestBody.FIRST_WINDOW;

    StreamWindow(Http2Stream stream) {
      this.stream = stream;
    }

    @Override
    public void consumed(int bytes) {
      try {
        if (decoder().flowController().consumeBytes(stream, bytes)) writer().flushLater();
      } catch (Http2Exception e) {
        onError(context(), false, e);
      }
      guard().read();
    }

    @Override
    public void widen(long bytes) {
      if (bytes <= size || !stream.state().remoteSideOpen()) return;
      try {
        // Netty announces a window only once half of it is unannounced.
        decoder().flowController().incrementWindowSize(stream, (int) Math.max(bytes - size, size));
        size = Math.max(bytes, 2 * size);
        writer().flushLater();
      } catch (Http2Exception e) {
        onError(context(), false, e);
      }
    }
  }
}
