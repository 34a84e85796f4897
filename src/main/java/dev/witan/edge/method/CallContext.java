package dev.witan.edge.method;

import static java.util.Objects.requireNonNull;

import dev.witan.edge.limits.EdgeErrors;
import dev.witan.member.local.Permit;
import dev.witan.wire.RpcError;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What a handler is given besides its request: a deadline and, once admitted, a permit. */
public class CallContext {
  private final long callersNanos;
  private final long limitNanos;
  private final long timeoutNanos;
  private final long startNanos = System.nanoTime();
  private volatile @Nullable Permit permit;

  /** It starts now, and ends by the earlier of the caller's timeout and ours. */
  public CallContext(long callersNanos, long limitNanos) {
    this.callersNanos = callersNanos;
    this.limitNanos = limitNanos;
    timeoutNanos = Math.min(callersNanos, limitNanos);
  }

  /** Whose turn its slow work takes. The callers in this JVM share one. */
  public Object client() {
    return CallContext.class;
  }

  public void grant(Permit granted) {
    permit = granted;
  }

  /** On a stream, that of the latest request. */
  public Permit permit() {
    return requireNonNull(permit, "The call's rule grants no permit");
  }

  public Duration timeLeft() {
    return Duration.ofNanos(Math.max(0, timeoutNanos - elapsedNanos()));
  }

  /** How long each step of a stream may take. */
  public Duration stepTimeout() {
    return Duration.ofNanos(limitNanos);
  }

  /** Shortens a timeout, so that the answer given at its end still finds the caller waiting. */
  public Duration beforeCallerGivesUp(Duration timeout) {
    long left = Math.max(0, callersNanos - elapsedNanos());
    return Collections.min(List.of(timeout, Duration.ofNanos(left - left / 10)));
  }

  public boolean isExpired() {
    return elapsedNanos() >= timeoutNanos;
  }

  public long elapsedNanos() {
    return System.nanoTime() - startNanos;
  }

  /** Clients retry Unavailable, which is pointless once their own deadline has passed. */
  public RpcError asCallerSees(RpcError error) {
    return error.reason() == RpcError.Reason.TIMED_OUT && callersNanos == timeoutNanos
        ? EdgeErrors.DEADLINE_EXCEEDED
        : error;
  }
}
