package dev.witan.client;

import static java.util.stream.Collectors.joining;

import dev.witan.api.Failed;
import dev.witan.wire.RpcError;
import java.util.Map;

/** A call failed that a command cannot do without. The message says which, where and why. */
public final class StepException extends RuntimeException {
  private static final long serialVersionUID = 1;

  private final transient RpcError error;
  private final boolean inDoubt;

  /** The step is worded to follow "Cannot". */
  public StepException(String step, RpcError error) {
    this(step, error, false);
  }

  StepException(String step, RpcError error, boolean inDoubt) {
    super("Cannot %s: %s.".formatted(step, error.message().replaceFirst("\\.$", "")));
    this.error = error;
    this.inDoubt = inDoubt;
  }

  /** For a step that failed at every endpoint, of which there is at least one. */
  public static StepException atEach(String step, Map<Connection, RpcError> errors) {
    var first = errors.entrySet().iterator().next();
    String others =
        errors.entrySet().stream()
            .skip(1)
            .map(other -> "; nor at %s: %s".formatted(other.getKey(), other.getValue().message()))
            .collect(joining());
    RpcError error = first.getValue();
    return new StepException(
        step + " at " + first.getKey(), new RpcError(error.code(), error.message() + others));
  }

  public RpcError error() {
    return error;
  }

  /** Whether it was a write that may have taken effect, or may yet. */
  public boolean isInDoubt() {
    return inDoubt;
  }

  /** Whether the same step might succeed at another member, or a little later. */
  public boolean isPassing() {
    return Failures.reason(error) == Failed.Reason.UNAVAILABLE;
  }
}
