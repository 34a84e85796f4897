package dev.witan.api;

/** A {@link Failed}, where there is no reply to carry it: at a start, or in a stream. */
public final class WitanException extends RuntimeException {
  private static final long serialVersionUID = 1;

  private final Failed.Reason reason;

  public WitanException(Failed.Reason reason, String message) {
    super(message);
    this.reason = reason;
  }

  public Failed.Reason reason() {
    return reason;
  }
}
