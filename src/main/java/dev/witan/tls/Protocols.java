package dev.witan.tls;

import com.google.common.base.Ascii;
import java.util.LinkedHashSet;
import java.util.List;

/** The versions of TLS and the cipher suites to offer. */
public record Protocols(List<String> versions, List<String> suites) {
  /** As in etcd, the suites named restrict only TLS 1.2. None means the JDK's choice. */
  public static Protocols of(boolean onlyTls13, List<String> named) throws TlsException {
    List<String> known =
        List.of(Tls.context(List.of(), List.of()).getDefaultSSLParameters().getCipherSuites());
    var suites = new LinkedHashSet<>(known);
    if (!named.isEmpty()) suites.removeIf(suite -> suite.contains("_WITH_"));
    for (String name : named) {
      // Go also knows these suites without their hash.
      String suite = Ascii.toUpperCase(name).replaceFirst("POLY1305$", "POLY1305_SHA256");
      // Guides for etcd list suites that newer JDKs have withdrawn. Fewer suites are no less safe.
      boolean withdrawn =
          suite.matches("TLS_RSA_WITH_(AES|3DES|RC4)_.*|TLS_ECDHE_.*_WITH_(3DES|RC4)_.*");
      if (!known.contains(suite) && withdrawn && named.stream().anyMatch(known::contains)) continue;
      if (!known.contains(suite))
        throw new TlsException(
            "Cannot use --cipher-suites: %s is unknown or too weak. Choose among %s."
                .formatted(name, String.join(", ", known)));
      suites.add(suite);
    }
    return new Protocols(
        onlyTls13 ? List.of("TLSv1.3") : List.of("TLSv1.3", "TLSv1.2"), List.copyOf(suites));
  }

  public Protocols withoutTls13() throws TlsException {
    if (suites.stream().noneMatch(suite -> suite.contains("_WITH_")))
      throw new TlsException(
          "--cipher-suites names no suite of TLS 1.2, and --tls-max-version allows no other version. Name one, or leave either out.");
    return new Protocols(List.of("TLSv1.2"), suites);
  }
}
