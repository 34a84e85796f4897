package dev.witan.edge;

import com.google.protobuf.CodedOutputStream;
import com.google.protobuf.Message;
import dev.witan.wire.RpcError;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import org.apache.pekko.grpc.scaladsl.headers.Status$minusMessage;
import org.apache.pekko.http.javadsl.model.AttributeKeys;
import org.apache.pekko.http.javadsl.model.ContentType;
import org.apache.pekko.http.javadsl.model.ContentTypes;
import org.apache.pekko.http.javadsl.model.HttpEntities;
import org.apache.pekko.http.javadsl.model.HttpResponse;
import org.apache.pekko.http.javadsl.model.Trailer;
import org.apache.pekko.http.javadsl.model.headers.RawHeader;
import org.apache.pekko.util.ByteString;

/** Frames a unary call's answer. Entities are strict, so Pekko runs no stream to send them. */
final class GrpcResponses {
  private static final ContentType GRPC = ContentTypes.parse("application/grpc");

  private static final HttpResponse OK =
      HttpResponse.create()
          .addAttribute(
              AttributeKeys.trailer,
              Trailer.create().addHeader(RawHeader.create("grpc-status", "0")));

  private static final HttpResponse TRAILERS_ONLY =
      HttpResponse.create()
          .addHeader(RawHeader.create("grpc-accept-encoding", "gzip"))
          .withEntity(HttpEntities.create(GRPC, ByteString.emptyByteString()));

  private GrpcResponses() {}

  static HttpResponse of(Message message) {
    int size = message.getSerializedSize();
    byte[] frame = new byte[RequestDecoder.PREFIX_BYTES + size];
    ByteBuffer.wrap(frame).putInt(1, size);
    try {
      message.writeTo(CodedOutputStream.newInstance(frame, RequestDecoder.PREFIX_BYTES, size));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return OK.withEntity(HttpEntities.create(GRPC, ByteString.fromArrayUnsafe(frame)));
  }

  static HttpResponse of(RpcError error) {
    return TRAILERS_ONLY
        .addHeader(RawHeader.create("grpc-status", Integer.toString(error.code().value())))
        // The constructor percent-encodes. Pekko's factories decode first, which garbles text.
        .addHeader(new Status$minusMessage(error.message()));
  }
}
