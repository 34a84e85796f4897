package dev.witan.wire;

import com.google.common.base.Throwables;
import io.grpc.Status.Code;
import java.util.EnumSet;
import java.util.Set;

/**
 * Why a call failed. etcd's clients match the message letter for letter, and Witan's own code reads
 * only the fields.
 *
 * @param inDoubt whether the call, if it writes, may have taken effect or may yet
 */
public record RpcError(Code code, String message, Reason reason, boolean inDoubt) {
  /** What a client may act on. The names are sent in error details, so they are kept. */
  public enum Reason {
    UNAVAILABLE,
    TIMED_OUT,
    NO_LEADER,
    NOT_FOR_LEARNERS,
    /** Found by the client, like the next: the connection failed. */
    UNREACHABLE,
    NOT_LISTENING,
    OVERLOADED,
    REQUEST_TOO_LARGE,
    NO_SPACE,
    CORRUPT,
    LOGIN_NEEDED,
    STALE_TOKEN,
    WRONG_PASSWORD,
    PERMISSION_DENIED,
    AUTH_OFF,
    COMPACTED,
    FUTURE_REVISION,
    LEASE_GONE,
    MACHINE,
    /** Not every member has been seen to have it. Soon after a start, that passes. */
    MACHINE_ABSENT,
    MACHINE_FULL,
    REQUEST_FORGOTTEN,
    INVALID,
    STOPPED
  }

  private static final Set<Code> REFUSALS =
      EnumSet.of(
          Code.INVALID_ARGUMENT,
          Code.FAILED_PRECONDITION,
          Code.NOT_FOUND,
          Code.OUT_OF_RANGE,
          Code.PERMISSION_DENIED,
          Code.UNAUTHENTICATED,
          Code.UNIMPLEMENTED,
          Code.DATA_LOSS,
          Code.RESOURCE_EXHAUSTED);

  /** With the reason and the doubt that the code usually stands for. */
  public RpcError(Code code, String message) {
    this(code, message, usualReason(code), !REFUSALS.contains(code));
  }

  /** An error under the prefix that etcd puts on its own. */
  public static RpcError etcd(Code code, String message) {
    return new RpcError(code, "etcdserver: " + message);
  }

  /** The error that a failed stage or stream carries. Anything else is an internal one. */
  public static RpcError of(Throwable failure) {
    Throwable root = Throwables.getRootCause(failure);
    return root instanceof RpcException expected
        ? expected.error()
        : new RpcError(Code.INTERNAL, root.toString());
  }

  public RpcError because(Reason why) {
    return new RpcError(code, message, why, inDoubt);
  }

  public RpcError withDoubt(boolean doubt) {
    return new RpcError(code, message, reason, doubt);
  }

  public RpcError withCode(Code other) {
    return new RpcError(other, message, reason, inDoubt);
  }

  public RpcError withMessage(String other) {
    return new RpcError(code, other, reason, inDoubt);
  }

  /** Whether the same call might succeed at another member, or a little later. */
  public boolean isPassing() {
    return switch (reason) {
      case UNAVAILABLE, TIMED_OUT, NO_LEADER, NOT_FOR_LEARNERS, UNREACHABLE, NOT_LISTENING -> true;
      default -> false;
    };
  }

  /** gRPC's refusal of a large message has the code of overload, though no wait helps. */
  public boolean isPastGrpcLimit() {
    return code == Code.RESOURCE_EXHAUSTED && message.startsWith("grpc: received message");
  }

  public boolean asksForLogin() {
    return reason == Reason.LOGIN_NEEDED || reason == Reason.STALE_TOKEN;
  }

  private static Reason usualReason(Code code) {
    return switch (code) {
      case UNAVAILABLE, DEADLINE_EXCEEDED, CANCELLED, INTERNAL, UNKNOWN -> Reason.UNAVAILABLE;
      case RESOURCE_EXHAUSTED, ABORTED -> Reason.OVERLOADED;
      case PERMISSION_DENIED -> Reason.PERMISSION_DENIED;
      case UNAUTHENTICATED -> Reason.STALE_TOKEN;
      default -> Reason.INVALID;
    };
  }
}
