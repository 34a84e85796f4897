package dev.witan.edge;

import com.google.common.base.Ascii;
import com.google.common.base.Throwables;
import dev.witan.wire.RpcError;
import dev.witan.wire.RpcError.Reason;
import dev.witan.wire.RpcException;
import io.grpc.Status.Code;
import org.slf4j.LoggerFactory;

/** The errors that the edge raises by itself. Where etcd has one, the words are etcd's. */
final class EdgeErrors {
  static final RpcError NO_LEADER =
      RpcError.etcd(Code.UNAVAILABLE, "no leader").because(Reason.NO_LEADER).withDoubt(false);
  static final RpcError ACCESS_UNKNOWN =
      new RpcError(
          Code.UNAVAILABLE,
          "witan: this member has yet to catch up on who may see what: wait, or ask another member");
  static final RpcError ACCESS_UNKNOWN_WITHOUT_LEADER =
      new RpcError(
          Code.UNAVAILABLE,
          "witan: this member has no leader, and needs one to learn who may see what: read its log, or ask another member");

  static final RpcError WRITE_TOO_LARGE =
      RpcError.etcd(Code.INVALID_ARGUMENT, "request is too large")
          .because(Reason.REQUEST_TOO_LARGE);

  static final RpcError NOT_FOR_LEARNERS =
      RpcError.etcd(Code.FAILED_PRECONDITION, "rpc not supported for learner")
          .because(Reason.NOT_FOR_LEARNERS);
  static final RpcError DEADLINE_EXCEEDED =
      new RpcError(Code.DEADLINE_EXCEEDED, "context deadline exceeded");
  static final RpcError CANCELLED = new RpcError(Code.CANCELLED, "context canceled");

  static final RpcError MALFORMED_TIMEOUT =
      internal("malformed grpc-timeout: send up to 8 digits and one of the units H, M, S, m, u, n");
  static final RpcError NO_MESSAGE =
      internal("grpc: a unary call takes one request message, and this one has none");
  static final RpcError SEVERAL_MESSAGES =
      internal("grpc: a unary call takes one request message, and this one has more");
  static final RpcError TRUNCATED = internal("grpc: the request ends in the middle of a message");
  static final RpcError UNKNOWN_FLAG =
      internal("grpc: the message's compressed flag is neither 0 nor 1");
  static final RpcError ENCODING_MISSING =
      internal("grpc: compressed flag set with identity or empty encoding");
  static final RpcError BAD_GZIP =
      internal("grpc: failed to decompress the received message: it is not valid gzip");
  static final RpcError BUG = internal("witan: the call failed unexpectedly: see the member's log");

  private static final int MAX_QUOTED_CHARS = 200;

  private EdgeErrors() {}

  /** What a failed call's client is told. Anything unforeseen is logged. */
  static RpcError of(String method, Throwable failure) {
    if (Throwables.getRootCause(failure) instanceof RpcException expected) return expected.error();
    LoggerFactory.getLogger(EdgeErrors.class)
        .error("A call to {} failed unexpectedly", method, failure);
    return BUG;
  }

  static RpcError unknownMethod(String path) {
    return new RpcError(Code.UNIMPLEMENTED, "unknown method " + shorten(path));
  }

  static RpcError unsupportedEncoding(String encoding) {
    return new RpcError(
        Code.UNIMPLEMENTED,
        "grpc: Decompressor is not installed for grpc-encoding \"%s\": use gzip or identity"
            .formatted(shorten(encoding)));
  }

  static RpcError messageTooLarge(long size, int limit) {
    return new RpcError(
        Code.RESOURCE_EXHAUSTED,
        "grpc: received message larger than max (" + size + " vs. " + limit + ")");
  }

  static RpcError inflatesTooLarge(int limit) {
    return new RpcError(
        Code.RESOURCE_EXHAUSTED,
        "grpc: received message after decompression larger than max " + limit);
  }

  static RpcError malformed(String typeName) {
    return internal("grpc: error unmarshalling request: it is not a valid " + typeName);
  }

  static RpcError jsonTooLarge(int limit) {
    return new RpcError(
        Code.RESOURCE_EXHAUSTED,
        "witan: the JSON request is larger than %d bytes: send less, or raise --max-request-bytes"
            .formatted(limit));
  }

  static RpcError malformedJson(String cause) {
    return invalidJson(shorten(cause.lines().findFirst().orElse("")));
  }

  static RpcError malformedJsonField(String path, String problem) {
    return invalidJson(shorten(path) + " " + problem);
  }

  private static RpcError invalidJson(String cause) {
    return new RpcError(
        Code.INVALID_ARGUMENT, "witan: the request is not valid JSON for this call: " + cause);
  }

  private static RpcError internal(String message) {
    return new RpcError(Code.INTERNAL, message);
  }

  private static String shorten(String clientsText) {
    return Ascii.truncate(clientsText, MAX_QUOTED_CHARS, "...");
  }
}
