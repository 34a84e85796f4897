package dev.witan.wire;

/**
 * Carries an error out of a stage or a stream. It is an expected ending, so it has no stack trace.
 */
public final class RpcException extends RuntimeException {
  private static final long serialVersionUID = 1;

  private final transient RpcError error;

  public RpcException(RpcError error) {
    super(error.message(), null, false, false);
    this.error = error;
  }

  public RpcError error() {
    return error;
  }
}
