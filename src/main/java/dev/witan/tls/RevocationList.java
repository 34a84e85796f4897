package dev.witan.tls;

import java.math.BigInteger;
import java.nio.file.Path;
import java.security.cert.X509Certificate;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/**
 * Refuses a chain in which any certificate has a serial number that a file lists. As in etcd, the
 * file is believed because the operator named it: its issuer, signature and dates are not checked.
 */
public final class RevocationList implements Restriction {
  /** Lists only grow, and one that outgrew this would leave later revocations unread. */
  private static final int MAX_MEBIBYTES = 32;

  private final String flag;
  private final Reloading<Set<BigInteger>> revoked;

  public RevocationList(String flag, Path file, TlsLog log) throws TlsException {
    this.flag = flag;
    revoked =
        new Reloading<>(
            List.of(PemFile.read(flag, file, MAX_MEBIBYTES)),
            MAX_MEBIBYTES,
            files -> files.get(0).revokedSerials(),
            log);
  }

  @Override
  public Optional<String> objection(List<X509Certificate> chain) {
    Set<BigInteger> serials = revoked.get();
    if (serials.contains(chain.get(0).getSerialNumber()))
      return Optional.of("is revoked in " + flag);
    return chain.stream()
        .filter(issuer -> serials.contains(issuer.getSerialNumber()))
        .findFirst()
        .map(
            issuer ->
                "comes with an issuer, %s, that is revoked in %s"
                    .formatted(issuer.getSubjectX500Principal(), flag));
  }
}
