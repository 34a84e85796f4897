package dev.witan.edge;

import static java.nio.charset.StandardCharsets.US_ASCII;

import com.google.common.primitives.Ints;
import dev.witan.edge.http.ClientConnection;
import dev.witan.edge.http.HttpProtocol;
import dev.witan.edge.http1.Http1Connection;
import dev.witan.edge.http2.Http2Connection;
import dev.witan.net.Loop;
import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelHandlerContext;
import io.netty.handler.codec.ByteToMessageDecoder;
import java.io.EOFException;
import java.time.Duration;
import java.util.List;

/** Tells by a client's first bytes which HTTP it speaks, and hands the connection to that. */
final class ProtocolDetector extends ByteToMessageDecoder implements HttpProtocol {
  /** From connecting, through the TLS handshake, to the first request's first bytes. */
  private static final Duration FIRST_BYTES_TIMEOUT = Duration.ofSeconds(30);

  private static final int HTTP2 = Ints.fromByteArray("PRI ".getBytes(US_ASCII));

  private final ClientConnection client;
  private final Loop.Timer deadline;

  ProtocolDetector(ClientConnection client) {
    this.client = client;
    deadline =
        client
            .loop()
            .schedule(
                FIRST_BYTES_TIMEOUT,
                () -> client.socket.abort(new EOFException("it sent no request")));
    client.setProtocol(this);
  }

  @Override
  protected void decode(ChannelHandlerContext context, ByteBuf bytes, List<Object> unused) {
    if (bytes.readableBytes() < Integer.BYTES) return;
    deadline.cancel();
    if (bytes.getInt(bytes.readerIndex()) != HTTP2) {
      Http1Connection.begin(client);
    } else if (client.isForProbesOnly()) {
      bytes.skipBytes(bytes.readableBytes());
      client.socket.abort(new EOFException("there is no place for it"));
    } else {
      Http2Connection.begin(client);
    }
    context.pipeline().remove(this);
  }

  @Override
  public void drain() {
    client.socket.abort(new EOFException("the port was closed"));
  }

  @Override
  public void closed() {
    deadline.cancel();
  }
}
