package dev.witan.client.grpc;

import static java.util.stream.Collectors.joining;

import dev.witan.wire.RpcError;
import java.util.Map;

/** A call failed that a command cannot do without. The message says which, where and why. */
public final class StepException extends RuntimeException {
  private static final long serialVersionUID = 1;
  private final transient RpcError error;

  /** The step is worded to follow "Cannot". */
  public StepException(String step, RpcError error) {
    super("Cannot %s: %s.".formatted(step, error.message().replaceFirst("\\.$", "")));
    this.error = error;
  }

  /** The first member's error, followed by what became of the others. */
  public static RpcError atEach(Map<Connection, RpcError> errors) {
    RpcError first = errors.values().iterator().next();
    String others =
        errors.entrySet().stream()
            .skip(1)
            .map(other -> "; nor at %s: %s".formatted(other.getKey(), other.getValue().message()))
            .collect(joining());
    return first.withMessage(first.message() + others).withDoubt(false);
  }

  /** It is in doubt only if the step was a write. */
  public RpcError error() {
    return error;
  }
}
