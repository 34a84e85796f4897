package dev.witan.client.grpc;

import static java.util.Objects.requireNonNullElse;

import com.google.common.base.Throwables;
import com.google.common.collect.ImmutableMap;
import dev.witan.wire.ErrorDetails;
import dev.witan.wire.RpcError;
import dev.witan.wire.RpcError.Reason;
import dev.witan.wire.RpcException;
import io.grpc.Metadata;
import io.grpc.Status;
import io.grpc.Status.Code;
import io.grpc.netty.shaded.io.netty.channel.ConnectTimeoutException;
import io.grpc.netty.shaded.io.netty.handler.ssl.NotSslRecordException;
import java.net.ConnectException;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.TimeoutException;

/** Reads what gRPC reports as an {@link RpcError}. */
public final class StatusErrors {
  private static final Metadata.Key<byte[]> DETAILS =
      Metadata.Key.of(ErrorDetails.TRAILER, Metadata.BINARY_BYTE_MARSHALLER);

  /** etcd sends no details, and for locks and watches no code either. */
  private static final Map<String, Reason> ETCD_WORDS =
      ImmutableMap.<String, Reason>builder()
          .put("etcdserver: no leader", Reason.NO_LEADER)
          .put("request timed out", Reason.TIMED_OUT)
          .put("deadline exceeded", Reason.UNAVAILABLE)
          .put("session is expired", Reason.UNAVAILABLE)
          .put("not supported for learner", Reason.NOT_FOR_LEARNERS)
          .put("too many requests", Reason.OVERLOADED)
          .put("grpc: received message", Reason.OVERLOADED)
          .put("request is too large", Reason.REQUEST_TOO_LARGE)
          .put("database space exceeded", Reason.NO_SPACE)
          .put("corrupt cluster", Reason.CORRUPT)
          .put("user name is empty", Reason.LOGIN_NEEDED)
          .put("invalid auth token", Reason.STALE_TOKEN)
          .put("revision of auth store is old", Reason.STALE_TOKEN)
          .put("authentication failed", Reason.WRONG_PASSWORD)
          .put("permission denied", Reason.PERMISSION_DENIED)
          .put("authentication is not enabled", Reason.AUTH_OFF)
          .put("has been compacted", Reason.COMPACTED)
          .put("future revision", Reason.FUTURE_REVISION)
          .put("lease not found", Reason.LEASE_GONE)
          .buildOrThrow();

  private StatusErrors() {}

  static RpcError of(Throwable failure, Duration timeout) {
    Throwable root = Throwables.getRootCause(failure);
    if (root instanceof RpcException known) return known.error();
    if (root instanceof TimeoutException) return noAnswer(timeout);
    Status status = Status.fromThrowable(failure);
    var error =
        new RpcError(
            status.getCode(), requireNonNullElse(status.getDescription(), status.getCode().name()));
    Optional<RpcError> detailed =
        Optional.ofNullable(Status.trailersFromThrowable(failure))
            .map(trailers -> trailers.get(DETAILS))
            .flatMap(details -> ErrorDetails.decode(error, details));
    // gRPC's own wording is a dump of its state.
    if (error.code() == Code.DEADLINE_EXCEEDED)
      return noAnswer(timeout).withDoubt(detailed.orElse(error).inDoubt());
    return detailed.orElseGet(
        () -> status.getCause() == null ? fromEtcd(error) : ofConnection(error, root));
  }

  /** For an error without details. Unless it is known to be a refusal, it is in doubt. */
  public static RpcError fromEtcd(RpcError error) {
    // A member of the first release sends no details either. Its own words may quote anything.
    if (error.message().startsWith("witan:"))
      return error.withDoubt(error.inDoubt() || error.code() == Code.RESOURCE_EXHAUSTED);
    for (Map.Entry<String, Reason> words : ETCD_WORDS.entrySet()) {
      if (error.message().contains(words.getKey()))
        return error
            .because(words.getValue())
            .withDoubt(error.inDoubt() && words.getValue() != Reason.NO_LEADER);
    }
    if (error.message().startsWith("etcdserver:"))
      return error.code() == Code.UNKNOWN ? error.because(Reason.INVALID) : error;
    // The client's own limit on an answer has this code too.
    if (error.code() == Code.RESOURCE_EXHAUSTED) return error.withDoubt(true);
    return error.isPassing() ? error.because(Reason.UNREACHABLE) : error;
  }

  public static RpcError noAnswer(Duration within) {
    return new RpcError(Code.DEADLINE_EXCEEDED, "no answer within " + within.toMillis() + " ms");
  }

  /** Only a failure on this side has a cause, and to those Netty may add a dump of its pipeline. */
  private static RpcError ofConnection(RpcError error, Throwable root) {
    String first = error.message().lines().findFirst().orElse("");
    String cause = requireNonNullElse(root.getMessage(), root.getClass().getSimpleName());
    // Netty goes on with all that it received, in hex.
    String message =
        root instanceof NotSslRecordException
            ? "it does not speak TLS"
            : first.equals("io exception") ? cause : first + ": " + cause;
    boolean refused =
        root instanceof ConnectException && !(root instanceof ConnectTimeoutException);
    return new RpcError(
        error.code(), message, refused ? Reason.NOT_LISTENING : Reason.UNREACHABLE, true);
  }
}
