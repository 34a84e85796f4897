package dev.witan.api;

/** A {@link Failed}, where there is no reply to carry it: at a start, or in a stream. */
public final class WitanException extends RuntimeException {
  private static final long serialVersionUID = 1;

  private final Failed.Reason reason;

  private final boolean mayHaveHappened;

  public WitanException(Failed.Reason reason, String message) {
    this(new Failed(reason, false, message));
  }

  public WitanException(Failed failed) {
    super(failed.message());
    reason = failed.reason();
    mayHaveHappened = failed.mayHaveHappened();
  }

  /** As {@link Failed#mayHaveHappened}. */
  public boolean mayHaveHappened() {
    return mayHaveHappened;
  }

  public Failed.Reason reason() {
    return reason;
  }
}
