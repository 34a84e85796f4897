package dev.witan.client;

import dev.witan.wire.RpcError;

/** A call failed that a command cannot do without. The message says which, where and why. */
public final class StepException extends RuntimeException {
  private static final long serialVersionUID = 1;

  private final transient RpcError error;

  /** The step is worded to follow "Cannot". */
  public StepException(String step, RpcError error) {
    super("Cannot %s: %s.".formatted(step, error.message().replaceFirst("\\.$", "")));
    this.error = error;
  }

  public RpcError error() {
    return error;
  }
}
