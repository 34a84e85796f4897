package dev.witan.edge.rpc;

import com.google.protobuf.CodedInputStream;
import com.google.protobuf.DiscardUnknownFieldsParser;
import com.google.protobuf.InvalidProtocolBufferException;
import com.google.protobuf.Message;
import dev.witan.edge.limits.EdgeErrors;
import dev.witan.edge.limits.Limits;
import dev.witan.edge.method.Method;
import dev.witan.store.kv.KvRequests;
import dev.witan.store.kv.StoreErrors;
import dev.witan.wire.Result;
import dev.witan.wire.RpcError;
import dev.witan.wire.RpcException;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.zip.GZIPInputStream;
import org.apache.pekko.NotUsed;
import org.apache.pekko.japi.Pair;
import org.apache.pekko.stream.javadsl.Flow;
import org.apache.pekko.util.ByteString;

/** Reads gRPC's requests: a compressed flag, a 4-byte length, and one message. */
record GrpcDecoder(int maxMessageBytes) {
  static final int PREFIX_BYTES = 5;

  Flow<ByteString, ByteString, NotUsed> framing() {
    return Flow.of(ByteString.class)
        .statefulMap(
            ByteString::emptyByteString,
            (held, chunk) -> split(held.concat(chunk.compact())),
            held -> held.isEmpty() ? Optional.empty() : Optional.of(List.of(held)))
        .mapConcat(messages -> messages);
  }

  /** What is left over, and the whole messages before it. */
  private Pair<ByteString, List<ByteString>> split(ByteString bytes) {
    var messages = new ArrayList<ByteString>();
    while (bytes.length() >= PREFIX_BYTES) {
      long declared = declaredLength(bytes);
      if (declared > Limits.STREAM_MESSAGE_BYTES)
        throw new RpcException(EdgeErrors.messageTooLarge(declared, Limits.STREAM_MESSAGE_BYTES));
      int size = PREFIX_BYTES + (int) declared;
      if (bytes.length() < size) break;
      messages.add(bytes.take(size));
      bytes = bytes.drop(size);
    }
    return Pair.create(bytes, messages);
  }

  /** Why a body that starts like this must be refused, whatever follows. */
  Optional<RpcError> checkStart(ByteString start) {
    if (start.length() < PREFIX_BYTES) {
      return Optional.empty();
    }
    long declared = declaredLength(start);
    if (declared > maxMessageBytes) {
      return Optional.of(EdgeErrors.messageTooLarge(declared, maxMessageBytes));
    }
    return start.length() - PREFIX_BYTES > declared
        ? Optional.of(EdgeErrors.SEVERAL_MESSAGES)
        : Optional.empty();
  }

  <Q extends Message> Result<Q> decode(ByteString body, Method<Q> method, HttpCall call) {
    Optional<RpcError> refusal = checkStart(body);
    if (refusal.isPresent()) {
      return Result.failed(refusal.get());
    }
    if (body.isEmpty()) {
      return Result.failed(EdgeErrors.NO_MESSAGE);
    }
    if (body.length() < PREFIX_BYTES || body.length() - PREFIX_BYTES < declaredLength(body)) {
      return Result.failed(EdgeErrors.TRUNCATED);
    }
    byte[] message = body.drop(PREFIX_BYTES).toArrayUnsafe();
    return switch (body.apply(0)) {
      case 0 -> parse(message, method);
      case 1 -> inflate(message, call).flatMap(plain -> parse(plain, method));
      default -> Result.failed(EdgeErrors.UNKNOWN_FLAG);
    };
  }

  static long declaredLength(ByteString body) {
    long length = 0;
    for (int i = 1; i < PREFIX_BYTES; i++) {
      length = (length << 8) | Byte.toUnsignedLong(body.apply(i));
    }
    return length;
  }

  private Result<byte[]> inflate(byte[] message, HttpCall call) {
    String encoding = call.metadata("grpc-encoding").orElse("identity");
    if (encoding.equalsIgnoreCase("identity")) {
      return Result.failed(EdgeErrors.ENCODING_MISSING);
    }
    if (!encoding.equalsIgnoreCase("gzip")) {
      return Result.failed(EdgeErrors.unsupportedEncoding(encoding));
    }
    try (var gzip = new GZIPInputStream(new ByteArrayInputStream(message))) {
      byte[] plain = gzip.readNBytes(maxMessageBytes + 1);
      return plain.length > maxMessageBytes
          ? Result.failed(EdgeErrors.inflatesTooLarge(maxMessageBytes))
          : Result.ok(plain);
    } catch (IOException e) {
      return Result.failed(EdgeErrors.BAD_GZIP);
    }
  }

  private static <Q extends Message> Result<Q> parse(byte[] message, Method<Q> method) {
    var input = CodedInputStream.newInstance(message);
    input.setRecursionLimit(2 * KvRequests.MAX_TXN_LEVELS);
    try {
      // Unknown fields must not reach the log: a later release would act on them during replay.
      Q request = DiscardUnknownFieldsParser.wrap(method.parser()).parseFrom(input);
      // A stray end-group tag ends parsing early, and without complaint.
      input.checkLastTagWas(0);
      return Result.ok(request);
    } catch (InvalidProtocolBufferException e) {
      return Result.failed(
          String.valueOf(e.getMessage()).contains("levels of nesting")
              ? StoreErrors.NESTED_TOO_DEEPLY
              : EdgeErrors.malformed(method.prototype().getDescriptorForType().getFullName()));
    }
  }
}
