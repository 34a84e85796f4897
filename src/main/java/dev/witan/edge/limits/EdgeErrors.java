package dev.witan.edge.limits;

import com.google.common.base.Ascii;
import com.google.common.base.Throwables;
import dev.witan.wire.RpcError;
import dev.witan.wire.RpcError.Reason;
import dev.witan.wire.RpcException;
import io.grpc.Status.Code;
import org.slf4j.LoggerFactory;

/** The errors that the edge raises by itself. Where etcd has one, the words are etcd's. */
public final class EdgeErrors {
  public static final RpcError NO_LEADER =
      RpcError.etcd(Code.UNAVAILABLE, "no leader").because(Reason.NO_LEADER).withDoubt(false);
  public static final RpcError ACCESS_UNKNOWN =
      new RpcError(
          Code.UNAVAILABLE,
          "witan: this member has yet to catch up on who may see what: wait, or ask another member");
  public static final RpcError ACCESS_UNKNOWN_WITHOUT_LEADER =
      new RpcError(
          Code.UNAVAILABLE,
          "witan: this member has no leader, and needs one to learn who may see what: read its log, or ask another member");

  public static final RpcError WRITE_TOO_LARGE =
      RpcError.etcd(Code.INVALID_ARGUMENT, "request is too large")
          .because(Reason.REQUEST_TOO_LARGE);

  public static final RpcError NOT_FOR_LEARNERS =
      RpcError.etcd(Code.FAILED_PRECONDITION, "rpc not supported for learner")
          .because(Reason.NOT_FOR_LEARNERS);
  public static final RpcError DEADLINE_EXCEEDED =
      new RpcError(Code.DEADLINE_EXCEEDED, "context deadline exceeded");
  public static final RpcError CANCELLED = new RpcError(Code.CANCELLED, "context canceled");

  public static final RpcError MALFORMED_TIMEOUT =
      internal("malformed grpc-timeout: send up to 8 digits and one of the units H, M, S, m, u, n");
  public static final RpcError NO_MESSAGE =
      internal("grpc: a unary call takes one request message, and this one has none");
  public static final RpcError SEVERAL_MESSAGES =
      internal("grpc: a unary call takes one request message, and this one has more");
  public static final RpcError TRUNCATED =
      internal("grpc: the request ends in the middle of a message");
  public static final RpcError UNKNOWN_FLAG =
      internal("grpc: the message's compressed flag is neither 0 nor 1");
  public static final RpcError ENCODING_MISSING =
      internal("grpc: compressed flag set with identity or empty encoding");
  public static final RpcError BAD_GZIP =
      internal("grpc: failed to decompress the received message: it is not valid gzip");
  public static final RpcError BUG =
      internal("witan: the call failed unexpectedly: see the member's log");

  private static final int MAX_QUOTED_CHARS = 200;

  private EdgeErrors() {}

  /** What a failed call's client is told. Anything unforeseen is logged. */
  public static RpcError of(String method, Throwable failure) {
    if (Throwables.getRootCause(failure) instanceof RpcException expected) return expected.error();
    LoggerFactory.getLogger(EdgeErrors.class)
        .error("A call to {} failed unexpectedly", method, failure);
    return BUG;
  }

  public static RpcError unknownMethod(String path) {
    return new RpcError(Code.UNIMPLEMENTED, "unknown method " + shorten(path));
  }

  public static RpcError unsupportedEncoding(String encoding) {
    return new RpcError(
        Code.UNIMPLEMENTED,
        "grpc: Decompressor is not installed for grpc-encoding \"%s\": use gzip or identity"
            .formatted(shorten(encoding)));
  }

  public static RpcError messageTooLarge(long size, int limit) {
    return new RpcError(
        Code.RESOURCE_EXHAUSTED,
        "grpc: received message larger than max (" + size + " vs. " + limit + ")");
  }

  public static RpcError inflatesTooLarge(int limit) {
    return new RpcError(
        Code.RESOURCE_EXHAUSTED,
        "grpc: received message after decompression larger than max " + limit);
  }

  public static RpcError malformed(String typeName) {
    return internal("grpc: error unmarshalling request: it is not a valid " + typeName);
  }

  public static RpcError jsonTooLarge(int limit) {
    return new RpcError(
        Code.RESOURCE_EXHAUSTED,
        "witan: the JSON request is larger than %d bytes: send less, or raise --max-request-bytes"
            .formatted(limit));
  }

  public static RpcError malformedJson(String cause) {
    return invalidJson(shorten(cause.lines().findFirst().orElse("")));
  }

  public static RpcError malformedJsonField(String path, String problem) {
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
