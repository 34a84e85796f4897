package dev.witan.tls;

/** A file or setting that cannot be used. The message names cause and remedy. */
public final class TlsException extends Exception {
  private static final long serialVersionUID = 1;

  public TlsException(String message) {
    super(message);
  }
}
