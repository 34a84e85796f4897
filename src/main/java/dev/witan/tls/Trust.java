package dev.witan.tls;

import com.google.common.base.Throwables;
import java.io.IOException;
import java.net.Socket;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.CertPathBuilderException;
import java.security.cert.CertificateException;
import java.security.cert.X509Certificate;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Stream;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.TrustManagerFactory;
import javax.net.ssl.X509ExtendedTrustManager;
import org.bouncycastle.asn1.ASN1String;
import org.bouncycastle.asn1.x500.X500Name;
import org.bouncycastle.asn1.x500.style.BCStyle;

/** Judges the other end's certificate as the JDK does, and says which one it refused and why. */
public final class Trust extends X509ExtendedTrustManager {
  /** Whose certificates are believed. */
  public sealed interface Issuers {}

  /** Both ends must show a certificate from one of these. */
  public record Listed(String flag, Supplier<List<X509Certificate>> authorities)
      implements Issuers {}

  /** Those that the JDK comes with. Whoever connects to us is asked for nothing. */
  public record Public() implements Issuers {}

  /** Nothing is checked. */
  public record Anyone() implements Issuers {}

  private interface Check {
    void run(X509ExtendedTrustManager jdk) throws CertificateException;
  }

  private final Issuers issuers;
  private final Set<String> allowedNames;

  /** The names are those that a client's certificate may have, or empty for any. */
  public Trust(Issuers issuers, Set<String> allowedNames) {
    this.issuers = issuers;
    this.allowedNames = allowedNames;
  }

  /** The last one, as in etcd, or empty. */
  public static String commonName(X509Certificate certificate) {
    return Stream.of(
            X500Name.getInstance(certificate.getSubjectX500Principal().getEncoded()).getRDNs())
        .flatMap(part -> Stream.of(part.getTypesAndValues()))
        .filter(attribute -> attribute.getType().equals(BCStyle.CN))
        .map(attribute -> attribute.getValue() instanceof ASN1String text ? text.getString() : "")
        .reduce("", (earlier, later) -> later);
  }

  boolean needsClientCertificates() {
    return issuers instanceof Listed;
  }

  @Override
  public void checkClientTrusted(X509Certificate[] chain, String authType)
      throws CertificateException {
    check(chain[0], jdk -> jdk.checkClientTrusted(chain, authType));
    if (!allowedNames.isEmpty() && !allowedNames.contains(commonName(chain[0])))
      throw refusal(chain[0], "has a common name that --peer-cert-allowed-cn does not list");
  }

  @Override
  public void checkClientTrusted(X509Certificate[] chain, String authType, SSLEngine engine)
      throws CertificateException {
    checkClientTrusted(chain, authType);
  }

  @Override
  public void checkServerTrusted(X509Certificate[] chain, String authType, SSLEngine engine)
      throws CertificateException {
    check(chain[0], jdk -> jdk.checkServerTrusted(chain, authType, engine));
  }

  @Override
  public void checkServerTrusted(X509Certificate[] chain, String authType)
      throws CertificateException {
    throw new CertificateException("A server's name can be checked only through an engine");
  }

  @Override
  public void checkServerTrusted(X509Certificate[] chain, String authType, Socket socket)
      throws CertificateException {
    checkServerTrusted(chain, authType);
  }

  @Override
  public void checkClientTrusted(X509Certificate[] chain, String authType, Socket socket)
      throws CertificateException {
    checkClientTrusted(chain, authType);
  }

  /**
   * Given a list, clients hold back a certificate from another issuer, and the log cannot name it.
   */
  @Override
  public X509Certificate[] getAcceptedIssuers() {
    return new X509Certificate[0];
  }

  /** What is wrong with the certificate's dates, if anything. */
  @SuppressWarnings("JavaUtilDate") // Certificates give nothing else.
  public static Optional<String> lapse(X509Certificate certificate) {
    Instant from = certificate.getNotBefore().toInstant();
    Instant until = certificate.getNotAfter().toInstant();
    if (Instant.now().isAfter(until)) return Optional.of("expired at " + until);
    return Instant.now().isBefore(from)
        ? Optional.of("is not valid until " + from)
        : Optional.empty();
  }

  private void check(X509Certificate leaf, Check check) throws CertificateException {
    if (issuers instanceof Anyone) return;
    // The JDK does not look at the dates of a certificate that is itself listed as trusted.
    Optional<String> lapse = lapse(leaf);
    if (lapse.isPresent()) throw refusal(leaf, lapse.get());
    X509ExtendedTrustManager jdk = jdk(leaf);
    try {
      check.run(jdk);
    } catch (CertificateException e) {
      Throwable cause = Throwables.getRootCause(e);
      throw cause instanceof CertPathBuilderException
          ? untrusted(leaf)
          : refusal(leaf, "does not fit: " + cause.getMessage());
    }
  }

  private X509ExtendedTrustManager jdk(X509Certificate leaf) throws CertificateException {
    List<X509Certificate> valid =
        issuers instanceof Listed listed
            ? listed.authorities().get().stream()
                .filter(authority -> lapse(authority).isEmpty())
                .toList()
            : null;
    if (valid != null && valid.isEmpty()) throw untrusted(leaf);
    try {
      var factory = TrustManagerFactory.getInstance("PKIX");
      factory.init(valid == null ? null : storeOf(valid));
      return (X509ExtendedTrustManager) factory.getTrustManagers()[0];
    } catch (GeneralSecurityException | IOException e) {
      throw new IllegalStateException(e);
    }
  }

  private static KeyStore storeOf(List<X509Certificate> authorities)
      throws GeneralSecurityException, IOException {
    var store = KeyStore.getInstance("JKS");
    store.load(null, null);
    for (X509Certificate authority : authorities)
      store.setCertificateEntry("ca" + store.size(), authority);
    return store;
  }

  private CertificateException untrusted(X509Certificate leaf) {
    return refusal(
        leaf,
        "is not trusted: its issuer, %s, leads to no unexpired authority in %s"
            .formatted(
                leaf.getIssuerX500Principal(),
                issuers instanceof Listed listed ? listed.flag() : "the JDK"));
  }

  private static CertificateException refusal(X509Certificate leaf, String why) {
    return new CertificateException(
        "the certificate \"%s\" (serial %x) %s"
            .formatted(leaf.getSubjectX500Principal(), leaf.getSerialNumber(), why));
  }
}
