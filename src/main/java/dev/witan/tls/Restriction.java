package dev.witan.tls;

import java.security.cert.X509Certificate;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** A further condition on a certificate that comes from a trusted authority. */
public interface Restriction {
  /**
   * Why the certificate is refused, in words that follow its name.
   *
   * @param chain as the other end showed it, with its own certificate first
   */
  Optional<String> objection(List<X509Certificate> chain);

  /** Its common name must be exactly one of these. */
  static Restriction commonNames(String flag, Set<String> allowed) {
    return chain ->
        allowed.contains(Trust.commonName(chain.get(0)))
            ? Optional.empty()
            : Optional.of("has a common name that %s does not list".formatted(flag));
  }

  /** It must be valid for one of these host names or addresses. */
  static Restriction hostNames(String flag, Set<String> allowed) {
    return chain ->
        allowed.stream().anyMatch(host -> HostNames.isValidFor(chain.get(0), host))
            ? Optional.empty()
            : Optional.of("is valid for no host that %s lists".formatted(flag));
  }
}
