package dev.witan.member.replica;

import dev.witan.wire.RpcError;
import dev.witan.wire.RpcError.Reason;
import io.grpc.Status.Code;
import java.util.Set;

/** How a call fails for reasons other than its content. */
public final class MemberErrors {
  /** A write that ends so may still take effect. */
  public static final RpcError TIMED_OUT =
      RpcError.etcd(Code.UNAVAILABLE, "request timed out").because(Reason.TIMED_OUT);

  /** A snapshot replaced the entries among which the write would have been seen. */
  public static final RpcError OUTCOME_HIDDEN =
      RpcError.etcd(Code.UNAVAILABLE, "request timed out, possibly due to connection lost")
          .because(Reason.TIMED_OUT);

  /** No leader appeared in time, so the write went nowhere. */
  public static final RpcError NEVER_PROPOSED =
      new RpcError(Code.DEADLINE_EXCEEDED, "context deadline exceeded").withDoubt(false);

  /** Refused before it was proposed. */
  public static final RpcError OVERLOADED =
      RpcError.etcd(Code.RESOURCE_EXHAUSTED, "too many requests");

  /** A write that ends so may still take effect. */
  public static final RpcError STOPPED = RpcError.etcd(Code.UNAVAILABLE, "server stopped");

  public static final Set<RpcError> ALL =
      Set.of(TIMED_OUT, OUTCOME_HIDDEN, NEVER_PROPOSED, OVERLOADED, STOPPED);

  public static final RpcError TOO_LARGE_FOR_A_MEMBER =
      new RpcError(
              Code.INVALID_ARGUMENT,
              "witan: the request is too large for another member: give each the same release, --max-request-bytes and heap")
          .because(RpcError.Reason.REQUEST_TOO_LARGE);

  private MemberErrors() {}
}
