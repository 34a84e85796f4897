package dev.witan.tls;

import java.io.IOException;
import java.math.BigInteger;
import java.security.GeneralSecurityException;
import java.security.KeyPair;
import java.security.KeyPairGenerator;
import java.security.KeyStore;
import java.security.PrivateKey;
import java.security.cert.X509Certificate;
import java.time.Duration;
import java.time.Instant;
import java.util.Date;
import java.util.List;
import javax.net.ssl.KeyManager;
import javax.net.ssl.KeyManagerFactory;
import org.bouncycastle.asn1.DEROctetString;
import org.bouncycastle.asn1.x500.X500Name;
import org.bouncycastle.asn1.x509.Extension;
import org.bouncycastle.asn1.x509.GeneralName;
import org.bouncycastle.asn1.x509.GeneralNames;
import org.bouncycastle.cert.jcajce.JcaX509CertificateConverter;
import org.bouncycastle.cert.jcajce.JcaX509v3CertificateBuilder;
import org.bouncycastle.operator.OperatorCreationException;
import org.bouncycastle.operator.jcajce.JcaContentSignerBuilder;

/** A certificate with its chain and key. */
public record Credentials(List<X509Certificate> chain, List<KeyManager> managers) {
  private static final Duration SELF_SIGNED_LIFE = Duration.ofDays(3650);

  public static Credentials of(PemFile certificates, PemFile key) throws TlsException {
    List<X509Certificate> chain = certificates.certificates();
    if (!KeyPairs.signsFor(key, chain.get(0).getPublicKey()))
      throw key.unusable(
          "it is not the key of the first certificate in %s. Name a matching pair, with the issuers after the certificate."
              .formatted(certificates));
    return of(chain, key.privateKey());
  }

  /** Encrypts, and proves nothing. */
  @SuppressWarnings("JavaUtilDate") // The library takes nothing else.
  public static Credentials selfSigned(List<String> hosts) {
    var name = new X500Name("O=witan");
    Instant now = Instant.now();
    GeneralName[] names =
        hosts.stream()
            .distinct()
            .map(
                host ->
                    HostNames.address(host)
                        .map(
                            address ->
                                new GeneralName(
                                    GeneralName.iPAddress,
                                    new DEROctetString(address.getAddress())))
                        .orElseGet(() -> new GeneralName(GeneralName.dNSName, host)))
            .toArray(GeneralName[]::new);
    try {
      var generator = KeyPairGenerator.getInstance("EC");
      generator.initialize(256);
      KeyPair pair = generator.generateKeyPair();
      var certificate =
          new JcaX509v3CertificateBuilder(
                  name,
                  BigInteger.valueOf(now.toEpochMilli()),
                  Date.from(now.minus(Duration.ofDays(1))),
                  Date.from(now.plus(SELF_SIGNED_LIFE)),
                  name,
                  pair.getPublic())
              .addExtension(Extension.subjectAlternativeName, false, new GeneralNames(names))
              .build(new JcaContentSignerBuilder("SHA256withECDSA").build(pair.getPrivate()));
      return of(
          List.of(new JcaX509CertificateConverter().getCertificate(certificate)),
          pair.getPrivate());
    } catch (GeneralSecurityException | IOException | OperatorCreationException e) {
      throw new IllegalStateException(e);
    }
  }

  private static Credentials of(List<X509Certificate> chain, PrivateKey key) {
    try {
      var store = KeyStore.getInstance("JKS");
      store.load(null, null);
      store.setKeyEntry("own", key, new char[0], chain.toArray(X509Certificate[]::new));
      var factory = KeyManagerFactory.getInstance("SunX509");
      factory.init(store, new char[0]);
      return new Credentials(chain, List.of(factory.getKeyManagers()));
    } catch (GeneralSecurityException | IOException e) {
      throw new IllegalStateException(e);
    }
  }
}
