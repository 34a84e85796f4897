package dev.witan.peer;

import com.google.protobuf.BytesValue;
import com.google.protobuf.CodedOutputStream;
import com.google.protobuf.Empty;
import com.google.protobuf.MessageLite;
import com.google.protobuf.StringValue;
import com.google.protobuf.UInt32Value;
import dev.witan.wire.peer.Envelope;
import java.io.IOException;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.util.List;

/** On the wire: the type's code in one byte, the body's length in four (big-endian), the body. */
record Frame(Type type, MessageLite body) {
  static final int HEADER_BYTES = 5;
  static final int CHUNK_BYTES = 64 << 10;

  enum Type {
    KEEP_ALIVE(0),
    ENVELOPE(1),
    /** Some of a snapshot's bytes. */
    CHUNK(2),
    /** The snapshot has no more bytes. */
    END(3),
    /** The receiver has room for this many more chunks. */
    CREDIT(4),
    ACKNOWLEDGED(5),
    /** Carries the receiver's reason. */
    REFUSED(6);

    private static final List<Type> ALL = List.of(values());

    private final byte code;

    Type(int code) {
      this.code = (byte) code;
    }

    static Type of(byte code) throws ProtocolException {
      for (Type type : ALL) {
        if (type.code == code) return type;
      }
      throw new ProtocolException("unknown frame type " + code);
    }
  }

  static Frame of(Envelope envelope) {
    return new Frame(Type.ENVELOPE, envelope);
  }

  static Frame empty(Type type) {
    return new Frame(type, Empty.getDefaultInstance());
  }

  /** The result shares nothing with {@code bytes}, so keeping an entry keeps no read buffer. */
  static Frame parse(Type type, ByteBuffer bytes) throws IOException {
    MessageLite prototype =
        switch (type) {
          case ENVELOPE -> Envelope.getDefaultInstance();
          case CHUNK -> BytesValue.getDefaultInstance();
          case CREDIT -> UInt32Value.getDefaultInstance();
          case REFUSED -> StringValue.getDefaultInstance();
          case KEEP_ALIVE, END, ACKNOWLEDGED -> Empty.getDefaultInstance();
        };
    return new Frame(type, prototype.getParserForType().parseFrom(bytes));
  }

  int size() {
    return HEADER_BYTES + body.getSerializedSize();
  }

  /** Returns the offset that follows the frame. */
  int writeTo(byte[] bytes, int offset) throws IOException {
    int length = body.getSerializedSize();
    ByteBuffer.wrap(bytes, offset, HEADER_BYTES).put(type.code).putInt(length);
    body.writeTo(CodedOutputStream.newInstance(bytes, offset + HEADER_BYTES, length));
    return offset + HEADER_BYTES + length;
  }

  Envelope envelope() throws ProtocolException {
    if (body instanceof Envelope envelope) return envelope;
    throw unexpected();
  }

  ProtocolException unexpected() {
    return new ProtocolException("unexpected " + type + " frame");
  }
}
