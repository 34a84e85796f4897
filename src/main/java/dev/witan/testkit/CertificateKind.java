package dev.witan.testkit;

/** What a generated certificate is good for. */
public enum CertificateKind {
  /** For servers and clients, on {@code localhost} and 127.0.0.1. */
  NORMAL,
  /** Names 127.0.0.1, and no host name. */
  IP_ONLY,
  /** Cannot be shown by the side that dials. */
  SERVER_ONLY,
  /** Cannot be shown by the side that listens. */
  CLIENT_ONLY,
  /** Ended yesterday. */
  EXPIRED
}
