package dev.witan.peer;

import java.net.ProtocolException;
import java.util.Arrays;

/** The first bytes that each end sends: a magic word, the framing version and one of these. */
enum Preamble {
  /** The dialler wants to exchange envelopes. */
  ENVELOPES('E'),
  /** The dialler wants to send one snapshot. */
  SNAPSHOT('S'),
  /** The acceptor's answer. It differs, so that an echo is not taken for a member. */
  WELCOME('W');

  static final int LENGTH = 8;
  private static final byte VERSION = 1;
  private static final byte TLS_HANDSHAKE = 22;
  private static final byte TLS_MAJOR_VERSION = 3;

  /** The other end takes this port's URL to begin with https. */
  static final class UnexpectedTls extends ProtocolException {
    private static final long serialVersionUID = 1;

    UnexpectedTls() {
      super("the other end speaks TLS");
    }
  }

  private final byte code;

  Preamble(char code) {
    this.code = (byte) code;
  }

  byte[] bytes() {
    return new byte[] {'W', 'I', 'T', 'A', 'N', 0, VERSION, code};
  }

  static Preamble parse(byte[] bytes) throws ProtocolException {
    if (bytes[0] == TLS_HANDSHAKE && bytes[1] == TLS_MAJOR_VERSION) throw new UnexpectedTls();
    for (Preamble preamble : values()) {
      if (Arrays.equals(preamble.bytes(), bytes)) return preamble;
    }
    throw new ProtocolException("the other end does not speak this version of the peer protocol");
  }
}
