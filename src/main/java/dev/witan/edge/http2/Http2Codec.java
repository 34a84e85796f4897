package dev.witan.edge.http2;

import dev.witan.edge.http.Request;
import io.netty.handler.codec.http2.DefaultHttp2Connection;
import io.netty.handler.codec.http2.DefaultHttp2ConnectionDecoder;
import io.netty.handler.codec.http2.DefaultHttp2ConnectionEncoder;
import io.netty.handler.codec.http2.DefaultHttp2FrameReader;
import io.netty.handler.codec.http2.DefaultHttp2FrameWriter;
import io.netty.handler.codec.http2.DefaultHttp2HeadersDecoder;
import io.netty.handler.codec.http2.DefaultHttp2LocalFlowController;
import io.netty.handler.codec.http2.DefaultHttp2RemoteFlowController;
import io.netty.handler.codec.http2.Http2ConnectionDecoder;
import io.netty.handler.codec.http2.Http2ConnectionEncoder;
import io.netty.handler.codec.http2.Http2Exception;
import io.netty.handler.codec.http2.UniformStreamByteDistributor;
import io.netty.util.AsciiString;

/**
 * Netty's HTTP/2 for one connection. Netty's builder would add limits on resets that close a client
 * which cancels a few hundred calls. {@link Http2Guard} bounds their cost instead.
 */
public record Http2Codec(Http2ConnectionDecoder decoder, Http2ConnectionEncoder encoder) {
  /** Headers must be unpacked even to be refused, since they change the connection's table. */
  public static final int MAX_PACKED_HEADER_BYTES = 1 << 20;

  private static final float REFILL_RATIO = 0.5f;

  static Http2Codec create() {
    var connection = new DefaultHttp2Connection(true);
    connection
        .local()
        .flowController(new DefaultHttp2LocalFlowController(connection, REFILL_RATIO, true));
    connection
        .remote()
        .flowController(
            new DefaultHttp2RemoteFlowController(
                connection, new UniformStreamByteDistributor(connection)));
    var encoder =
        new DefaultHttp2ConnectionEncoder(
            connection, new DefaultHttp2FrameWriter(Http2Codec::varies, true));
    var decoder =
        new DefaultHttp2ConnectionDecoder(
            connection, encoder, new DefaultHttp2FrameReader(headersDecoder())) {
          @Override
          protected long calculateMaxHeaderListSizeGoAway(long maxHeaderListSize) {
            return MAX_PACKED_HEADER_BYTES;
          }
        };
    return new Http2Codec(decoder, encoder);
  }

  /** These stay out of the table of headers, whose size the client chooses. */
  private static boolean varies(CharSequence name, CharSequence value) {
    return !(value instanceof AsciiString);
  }

  private static DefaultHttp2HeadersDecoder headersDecoder() {
    var headers = new DefaultHttp2HeadersDecoder(true, Request.MAX_HEADER_BYTES);
    try {
      headers.maxHeaderListSize(Request.MAX_HEADER_BYTES, MAX_PACKED_HEADER_BYTES);
    } catch (Http2Exception e) {
      throw new AssertionError(e);
    }
    return headers;
  }
}
