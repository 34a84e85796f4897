package dev.witan.testkit;

import dev.witan.testkit.Certificates.Use;
import java.nio.file.Path;
import java.security.KeyPair;
import java.security.cert.X509Certificate;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import org.bouncycastle.asn1.x500.X500Name;

/** The certificate authority of one cluster. Its files go when the cluster closes. */
public final class TestAuthority {
  /** The PEM files of a certificate and its key. */
  public record Issued(Path certificate, Path key) {}

  private static final Duration LIFE = Duration.ofDays(7);
  private static final X500Name NAME = Certificates.subject("Witan test kit");

  private final Path directory;
  private final KeyPair keys = Certificates.newKeys();
  private final Path certificate;
  private final AtomicInteger issued = new AtomicInteger();

  TestAuthority(Path directory) {
    this.directory = directory;
    X509Certificate own = Certificates.sign(NAME, keys, NAME, keys, Use.AUTHORITY, LIFE, List.of());
    certificate = Certificates.write(directory.resolve("ca.crt"), Certificates.pem(List.of(own)));
  }

  /** The PEM file to trust. */
  public Path certificate() {
    return certificate;
  }

  /** With {@code client-cert-auth}, the common name is the caller's user. */
  public Issued issue(String commonName, CertificateKind kind) {
    KeyPair own = Certificates.newKeys();
    X509Certificate signed =
        Certificates.sign(
            Certificates.subject(commonName),
            own,
            NAME,
            keys,
            switch (kind) {
              case SERVER_ONLY -> Use.SERVER;
              case CLIENT_ONLY -> Use.CLIENT;
              case NORMAL, IP_ONLY, EXPIRED -> Use.BOTH;
            },
            kind == CertificateKind.EXPIRED ? Duration.ofDays(-1) : LIFE,
            kind == CertificateKind.IP_ONLY
                ? List.of(Ports.HOST)
                : List.of("localhost", Ports.HOST));
    String name = "issued-" + issued.incrementAndGet();
    return new Issued(
        Certificates.write(directory.resolve(name + ".crt"), Certificates.pem(List.of(signed))),
        Certificates.write(directory.resolve(name + ".key"), Certificates.keyPem(own)));
  }
}
