package dev.witan.support;

import com.google.common.collect.Lists;
import com.google.common.net.InetAddresses;
import com.google.protobuf.ByteString;
import dev.witan.tls.Credentials;
import dev.witan.tls.PemFile;
import dev.witan.tls.TlsException;
import java.io.IOException;
import java.io.StringWriter;
import java.io.UncheckedIOException;
import java.math.BigInteger;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyPair;
import java.security.KeyPairGenerator;
import java.security.SecureRandom;
import java.security.cert.X509Certificate;
import java.time.Duration;
import java.time.Instant;
import java.util.Date;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.bouncycastle.asn1.x500.X500Name;
import org.bouncycastle.asn1.x509.BasicConstraints;
import org.bouncycastle.asn1.x509.ExtendedKeyUsage;
import org.bouncycastle.asn1.x509.Extension;
import org.bouncycastle.asn1.x509.GeneralName;
import org.bouncycastle.asn1.x509.GeneralNames;
import org.bouncycastle.asn1.x509.KeyPurposeId;
import org.bouncycastle.cert.jcajce.JcaX509CertificateConverter;
import org.bouncycastle.cert.jcajce.JcaX509v3CertificateBuilder;
import org.bouncycastle.openssl.jcajce.JcaPEMWriter;
import org.bouncycastle.openssl.jcajce.JcaPKCS8Generator;
import org.bouncycastle.operator.OperatorCreationException;
import org.bouncycastle.operator.jcajce.JcaContentSignerBuilder;

/**
 * A certificate authority for one test. By default its certificates have EC keys, and last a day.
 */
public final class Authority {
  /** What a certificate is good for. */
  public enum Use {
    BOTH,
    SERVER,
    CLIENT,
    AUTHORITY
  }

  /** A certificate, followed by its issuers but for the root. */
  public record Issued(List<X509Certificate> chain, KeyPair keys) {
    /** As the log names it. */
    public String label() {
      return "\"%s\" (serial %x)"
          .formatted(chain.get(0).getSubjectX500Principal(), chain.get(0).getSerialNumber());
    }

    public Credentials credentials() {
      try {
        return Credentials.of(pemFile(certificatePem()), pemFile(keyPem()));
      } catch (TlsException e) {
        throw new AssertionError(e);
      }
    }

    public String certificatePem() {
      return pem(chain);
    }

    public String keyPem() {
      try {
        return pem(List.of(new JcaPKCS8Generator(keys.getPrivate(), null)));
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }

    /** Writes or replaces name.crt and name.key. */
    public Written writeTo(Path directory, String name) {
      return new Written(
          write(directory.resolve(name + ".crt"), certificatePem()),
          write(directory.resolve(name + ".key"), keyPem()));
    }
  }

  public record Written(Path certificate, Path key) {}

  private final Issued own;
  private final List<X509Certificate> chainBelowRoot;

  private Authority(Issued own, List<X509Certificate> chainBelowRoot) {
    this.own = own;
    this.chainBelowRoot = chainBelowRoot;
  }

  public static Authority root(String name) {
    KeyPair keys = newKeys();
    return new Authority(
        new Issued(
            List.of(
                sign(
                    subject(name),
                    keys,
                    subject(name),
                    keys,
                    Use.AUTHORITY,
                    Duration.ofDays(1),
                    List.of())),
            keys),
        List.of());
  }

  public Authority intermediate(String name) {
    return intermediate(name, Duration.ofDays(1));
  }

  public Authority intermediate(String name, Duration life) {
    Issued issued = issue(name, Use.AUTHORITY, life, List.of());
    return new Authority(issued, issued.chain());
  }

  /** For both ends, on 127.0.0.1 and with no other name. */
  public Issued issue(String commonName) {
    return issue(commonName, Use.BOTH, Duration.ofDays(1), List.of("127.0.0.1"));
  }

  /** A negative life gives an expired certificate. */
  public Issued issue(String commonName, Use use, Duration life, List<String> hosts) {
    return issue(commonName, use, life, hosts, newKeys());
  }

  public Issued issue(String commonName, Use use) {
    return issue(commonName, use, Duration.ofDays(1), List.of("127.0.0.1"));
  }

  public Issued expired(String commonName) {
    return issue(commonName, Use.BOTH, Duration.ofDays(-1), List.of("127.0.0.1"));
  }

  public X509Certificate certificate() {
    return own.chain().get(0);
  }

  /**
   * Writes a pair and this CA, and returns the settings that name them. The prefix may be "peer-".
   */
  public Map<String, Path> settings(Path directory, String prefix, Issued issued) {
    Written pair = issued.writeTo(directory, prefix + "own");
    return Map.of(
        prefix + "cert-file",
        pair.certificate(),
        prefix + "key-file",
        pair.key(),
        prefix + "trusted-ca-file",
        bundle(directory.resolve(prefix + "ca.crt"), this));
  }

  public Issued issue(String commonName, Use use, Duration life, List<String> hosts, KeyPair keys) {
    X500Name issuer =
        X500Name.getInstance(own.chain().get(0).getSubjectX500Principal().getEncoded());
    return new Issued(
        Lists.asList(
            sign(subject(commonName), keys, issuer, own.keys(), use, life, hosts),
            chainBelowRoot.toArray(X509Certificate[]::new)),
        keys);
  }

  /** Writes or replaces a file that trusts these authorities. */
  public static Path bundle(Path file, Authority... authorities) {
    return write(
        file, pem(Stream.of(authorities).map(authority -> authority.own.chain().get(0)).toList()));
  }

  public static String pem(List<?> objects) {
    var text = new StringWriter();
    try (var writer = new JcaPEMWriter(text)) {
      for (Object object : objects) writer.writeObject(object);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return text.toString();
  }

  public static PemFile pemFile(String text) {
    return new PemFile("--file", Path.of("given.pem"), ByteString.copyFromUtf8(text));
  }

  private static Path write(Path file, String text) {
    try {
      return Files.writeString(file, text);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static X500Name subject(String commonName) {
    return new X500Name(commonName.isEmpty() ? "O=tests" : "O=tests,CN=" + commonName);
  }

  private static KeyPair newKeys() {
    try {
      var generator = KeyPairGenerator.getInstance("EC");
      generator.initialize(256);
      return generator.generateKeyPair();
    } catch (GeneralSecurityException e) {
      throw new AssertionError(e);
    }
  }

  @SuppressWarnings("JavaUtilDate") // The library takes nothing else.
  private static X509Certificate sign(
      X500Name subject,
      KeyPair keys,
      X500Name issuer,
      KeyPair issuers,
      Use use,
      Duration life,
      List<String> hosts) {
    Instant now = Instant.now();
    var builder =
        new JcaX509v3CertificateBuilder(
            issuer,
            new BigInteger(63, new SecureRandom()),
            Date.from(now.minus(Duration.ofDays(30))),
            Date.from(now.plus(life)),
            subject,
            keys.getPublic());
    try {
      builder.addExtension(
          Extension.basicConstraints, true, new BasicConstraints(use == Use.AUTHORITY));
      if (use == Use.SERVER || use == Use.CLIENT)
        builder.addExtension(
            Extension.extendedKeyUsage,
            false,
            new ExtendedKeyUsage(
                use == Use.SERVER ? KeyPurposeId.id_kp_serverAuth : KeyPurposeId.id_kp_clientAuth));
      if (!hosts.isEmpty())
        builder.addExtension(
            Extension.subjectAlternativeName,
            false,
            new GeneralNames(
                hosts.stream()
                    .map(
                        host ->
                            new GeneralName(
                                InetAddresses.isInetAddress(host)
                                    ? GeneralName.iPAddress
                                    : GeneralName.dNSName,
                                host))
                    .toArray(GeneralName[]::new)));
      return new JcaX509CertificateConverter()
          .getCertificate(
              builder.build(
                  new JcaContentSignerBuilder("SHA256withECDSA").build(issuers.getPrivate())));
    } catch (GeneralSecurityException | IOException | OperatorCreationException e) {
      throw new AssertionError(e);
    }
  }
}
