package dev.witan.edge;

import dev.witan.wire.Result;
import dev.witan.wire.RpcError;
import io.grpc.Status.Code;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import org.apache.pekko.http.javadsl.model.HttpHeader;

/** What a call carries besides its request: a deadline and metadata. */
final class Call {
  private static final String TIMEOUT_UNIT_LETTERS = "numSMH";
  private static final TimeUnit[] TIMEOUT_UNITS = {
    TimeUnit.NANOSECONDS,
    TimeUnit.MICROSECONDS,
    TimeUnit.MILLISECONDS,
    TimeUnit.SECONDS,
    TimeUnit.MINUTES,
    TimeUnit.HOURS
  };

  private final Iterable<HttpHeader> headers;
  private final long deadlineNanos;
  private final boolean deadlineIsCallers;

  private Call(Iterable<HttpHeader> headers, long timeoutNanos, boolean deadlineIsCallers) {
    this.headers = headers;
    this.deadlineNanos = System.nanoTime() + timeoutNanos;
    this.deadlineIsCallers = deadlineIsCallers;
  }

  /** A call that starts now, and ends by the earlier of its own timeout and the server's. */
  static Result<Call> start(Iterable<HttpHeader> headers, Duration requestTimeout) {
    long limit = requestTimeout.toNanos();
    long asked = find(headers, "grpc-timeout").map(Call::timeoutNanos).orElse(Long.MAX_VALUE);
    return asked < 0
        ? Result.failed(EdgeErrors.MALFORMED_TIMEOUT)
        : Result.ok(new Call(headers, Math.min(asked, limit), asked <= limit));
  }

  Optional<String> metadata(String lowercaseName) {
    return find(headers, lowercaseName);
  }

  Duration timeLeft() {
    return Duration.ofNanos(Math.max(0, deadlineNanos - System.nanoTime()));
  }

  boolean isExpired() {
    return deadlineNanos - System.nanoTime() <= 0;
  }

  /** Clients retry Unavailable, which is pointless once their own deadline has passed. */
  RpcError asCallerSees(RpcError error) {
    boolean timedOut =
        error.code() == Code.UNAVAILABLE
            && error.message().startsWith(EdgeErrors.TIMED_OUT.message());
    return timedOut && deadlineIsCallers ? EdgeErrors.DEADLINE_EXCEEDED : error;
  }

  private static Optional<String> find(Iterable<HttpHeader> headers, String lowercaseName) {
    for (HttpHeader header : headers) {
      if (header.is(lowercaseName)) {
        return Optional.of(header.value());
      }
    }
    return Optional.empty();
  }

  /** Reads up to eight digits and a unit. Negative if the text is anything else. */
  private static long timeoutNanos(String text) {
    int digits = text.length() - 1;
    if (digits < 1 || digits > 8) {
      return -1;
    }
    int unit = TIMEOUT_UNIT_LETTERS.indexOf(text.charAt(digits));
    try {
      return unit < 0 ? -1 : TIMEOUT_UNITS[unit].toNanos(Long.parseLong(text, 0, digits, 10));
    } catch (NumberFormatException e) {
      return -1;
    }
  }
}
