package dev.witan.persistence;

/** A write was refused because another actor has written under the same persistence id since. */
public final class SecondWriterException extends RuntimeException {
  private static final long serialVersionUID = 1;

  SecondWriterException(String message) {
    super(message);
  }
}
