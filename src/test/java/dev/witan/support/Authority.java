package dev.witan.support;

import com.google.common.collect.Lists;
import com.google.protobuf.ByteString;
import dev.witan.testkit.Inside;
import dev.witan.tls.Credentials;
import dev.witan.tls.PemFile;
import dev.witan.tls.TlsException;
import java.nio.file.Path;
import java.security.KeyPair;
import java.security.cert.X509Certificate;
import java.time.Duration;
import java.util.Date;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.bouncycastle.asn1.x509.CRLReason;
import org.bouncycastle.cert.X509CRLHolder;
import org.bouncycastle.cert.jcajce.JcaX509v2CRLBuilder;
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
      return Inside.keyPem(keys);
    }

    /** Writes or replaces name.crt and name.key. */
    public Written writeTo(Path directory, String name) {
      return new Written(
          Inside.write(directory.resolve(name + ".crt"), certificatePem()),
          Inside.write(directory.resolve(name + ".key"), keyPem()));
    }
  }

  public record Written(Path certificate, Path key) {}

  private final String name;
  private final Issued own;
  private final List<X509Certificate> chainBelowRoot;

  private Authority(String name, Issued own, List<X509Certificate> chainBelowRoot) {
    this.name = name;
    this.own = own;
    this.chainBelowRoot = chainBelowRoot;
  }

  public static Authority root(String name) {
    KeyPair keys = Inside.newKeys();
    return new Authority(
        name,
        new Issued(
            List.of(
                Inside.sign(
                    name, keys, name, keys, Use.AUTHORITY.name(), Duration.ofDays(1), List.of())),
            keys),
        List.of());
  }

  public Authority intermediate(String name) {
    return intermediate(name, Duration.ofDays(1));
  }

  public Authority intermediate(String name, Duration life) {
    Issued issued = issue(name, Use.AUTHORITY, life, List.of());
    return new Authority(name, issued, issued.chain());
  }

  /** For both ends, on 127.0.0.1 and with no other name. */
  public Issued issue(String commonName) {
    return issue(commonName, Use.BOTH, Duration.ofDays(1), List.of("127.0.0.1"));
  }

  /** A negative life gives an expired certificate. */
  public Issued issue(String commonName, Use use, Duration life, List<String> hosts) {
    return issue(commonName, use, life, hosts, Inside.newKeys());
  }

  public Issued issue(String commonName, Use use) {
    return issue(commonName, use, Duration.ofDays(1), List.of("127.0.0.1"));
  }

  public Issued expired(String commonName) {
    return issue(commonName, Use.BOTH, Duration.ofDays(-1), List.of("127.0.0.1"));
  }

  /** A revocation list. */
  @SuppressWarnings("JavaUtilDate") // The library takes nothing else.
  public X509CRLHolder revoke(Issued... revoked) throws OperatorCreationException {
    var now = new Date();
    var list = new JcaX509v2CRLBuilder(certificate(), now);
    for (Issued each : revoked)
      list.addCRLEntry(each.chain().get(0).getSerialNumber(), now, CRLReason.keyCompromise);
    return list.build(
        new JcaContentSignerBuilder("SHA256withECDSA").build(own.keys().getPrivate()));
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

    return new Issued(
        Lists.asList(
            Inside.sign(commonName, keys, name, own.keys(), use.name(), life, hosts),
            chainBelowRoot.toArray(X509Certificate[]::new)),
        keys);
  }

  /** Writes or replaces a file that trusts these authorities. */
  public static Path bundle(Path file, Authority... authorities) {
    return Inside.write(
        file, pem(Stream.of(authorities).map(authority -> authority.own.chain().get(0)).toList()));
  }

  public static String pem(List<?> objects) {
    return Inside.pem(objects);
  }

  public static PemFile pemFile(String text) {
    return new PemFile("--file", Path.of("given.pem"), ByteString.copyFromUtf8(text));
  }
}
