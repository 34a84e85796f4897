package dev.witan.tls;

import com.google.common.base.Ascii;
import com.google.common.base.Suppliers;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.function.Supplier;

/**
 * The versions of TLS and the cipher suites to offer.
 *
 * @param chosen empty for the JDK's
 */
public record Protocols(List<String> versions, List<String> chosen) {
  /** Asking for them loads all of TLS, which a member without it is spared. */
  private static final Supplier<List<String>> JDK_SUITES =
      Suppliers.memoize(
          () ->
              List.of(
                  Tls.context(List.of(), List.of()).getDefaultSSLParameters().getCipherSuites()));

  /** As in etcd, the suites named restrict only TLS 1.2. None means the JDK's choice. */
  public static Protocols of(boolean onlyTls13, List<String> named) throws TlsException {
    List<String> versions = onlyTls13 ? List.of("TLSv1.3") : List.of("TLSv1.3", "TLSv1.2");
    if (named.isEmpty()) return new Protocols(versions, List.of());
    List<String> known = JDK_SUITES.get();
    var suites = new LinkedHashSet<>(known);
    suites.removeIf(suite -> suite.contains("_WITH_"));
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
    return new Protocols(versions, List.copyOf(suites));
  }

  public List<String> suites() {
    return chosen.isEmpty() ? JDK_SUITES.get() : chosen;
  }

  public Protocols withoutTls13() throws TlsException {
    if (suites().stream().noneMatch(suite -> suite.contains("_WITH_")))
      throw new TlsException(
          "--cipher-suites names no suite of TLS 1.2, and --tls-max-version allows no other version. Name one, or leave either out.");
    return new Protocols(List.of("TLSv1.2"), chosen);
  }
}
