package dev.witan.edge.rpc;

import com.google.protobuf.CodedOutputStream;
import com.google.protobuf.Descriptors.FieldDescriptor;
import com.google.protobuf.Message;
import com.google.protobuf.WireFormat;
import dev.witan.edge.http.ChunkedOutput;
import java.io.IOException;
import org.apache.pekko.util.ByteString;
import org.jspecify.annotations.Nullable;

/**
 * Encodes one gRPC message bit by bit. Its children follow its other fields, as protobuf allows.
 */
final class GrpcWriter implements AnswerFormat.Writer {
  private static final int BUFFER_BYTES = 4 << 10;

  private final ChunkedOutput pieces = new ChunkedOutput();
  private final CodedOutputStream out = CodedOutputStream.newInstance(pieces, BUFFER_BYTES);

  @Override
  public void begin(@Nullable FieldDescriptor in, long size, Message head, FieldDescriptor children)
      throws IOException {
    announce(in, (int) size);
    head.writeTo(out);
  }

  @Override
  public void message(@Nullable FieldDescriptor in, Message whole) throws IOException {
    announce(in, whole.getSerializedSize());
    whole.writeTo(out);
  }

  @Override
  public void end(FieldDescriptor children) {}

  @Override
  public ByteString take(boolean last) throws IOException {
    out.flush();
    return pieces.take();
  }

  private void announce(@Nullable FieldDescriptor in, int size) throws IOException {
    if (in == null) {
      out.writeRawBytes(GrpcEncoding.prefix(size));
    } else {
      out.writeTag(in.getNumber(), WireFormat.WIRETYPE_LENGTH_DELIMITED);
      out.writeUInt32NoTag(size);
    }
  }
}
