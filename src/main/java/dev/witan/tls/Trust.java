package dev.witan.tls;

import static java.util.Objects.requireNonNullElse;

import com.google.common.base.Throwables;
import com.google.common.collect.MapMaker;
import java.io.IOException;
import java.net.Socket;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.CertPathBuilderException;
import java.security.cert.CertPathValidatorException;
import java.security.cert.CertificateException;
import java.security.cert.PKIXReason;
import java.security.cert.X509Certificate;
import java.time.Instant;
import java.util.Collection;
import java.util.Collections;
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
import org.jspecify.annotations.Nullable;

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
  private final Collection<Restriction> onClients;
  private final Collection<Restriction> onServers;
  private final Set<SSLEngine> admitted =
      Collections.newSetFromMap(new MapMaker().weakKeys().makeMap());

  /** The restrictions hold whichever end has dialled. */
  public Trust(Issuers issuers, Collection<Restriction> restrictions) {
    this(issuers, restrictions, restrictions);
  }

  public Trust(
      Issuers issuers, Collection<Restriction> onClients, Collection<Restriction> onServers) {
    this.issuers = issuers;
    this.onClients = onClients;
    this.onServers = onServers;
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
    check(chain, onClients, jdk -> jdk.checkClientTrusted(chain, authType));
  }

  @Override
  public void checkClientTrusted(X509Certificate[] chain, String authType, SSLEngine engine)
      throws CertificateException {
    checkClientTrusted(chain, authType);
    admitted.add(engine);
  }

  /** Whether the engine's handshake showed a client's certificate that passed. It says so once. */
  boolean hasAdmitted(SSLEngine engine) {
    return admitted.remove(engine);
  }

  @Override
  public void checkServerTrusted(X509Certificate[] chain, String authType, SSLEngine engine)
      throws CertificateException {
    check(chain, onServers, jdk -> checkServer(jdk, chain, authType, engine));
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

  /** Stands in for the JDK only where it will not compare a name because of an underscore. */
  private static void checkServer(
      X509ExtendedTrustManager jdk, X509Certificate[] chain, String authType, SSLEngine engine)
      throws CertificateException {
    try {
      jdk.checkServerTrusted(chain, authType, engine);
    } catch (CertificateException e) {
      // gRPC leaves the port on a name that java.net.URI does not take for a host.
      String host = requireNonNullElse(engine.getPeerHost(), "").replaceFirst(":\\d+$", "");
      if (!host.contains("_") || !(e.getCause() instanceof IllegalArgumentException)) throw e;
      // The JDK comes to the name last, but does not promise to.
      jdk.checkServerTrusted(chain, authType);
      if (!HostNames.isValidFor(chain[0], host))
        throw new CertificateException(
            "No subject alternative DNS name matching %s found.".formatted(host));
    }
  }

  private void check(X509Certificate[] chain, Collection<Restriction> restrictions, Check check)
      throws CertificateException {
    X509Certificate leaf = chain[0];
    if (issuers instanceof Anyone) return;
    // The JDK does not look at the dates of a certificate that is itself listed as trusted.
    Optional<String> lapse = lapse(leaf);
    if (lapse.isPresent()) throw refusal(leaf, lapse.get());
    X509ExtendedTrustManager jdk = jdk(leaf);
    try {
      check.run(jdk);
    } catch (CertificateException e) {
      throw explain(chain, e);
    }
    for (Restriction restriction : restrictions) {
      Optional<String> objection = restriction.objection(List.of(chain));
      if (objection.isPresent()) throw refusal(leaf, objection.get());
    }
  }

  private CertificateException explain(X509Certificate[] chain, CertificateException failure) {
    for (X509Certificate issuer : chain) {
      Optional<String> lapse = lapse(issuer);
      if (lapse.isPresent())
        return refusal(
            chain[0],
            "comes with an issuer, %s, that %s"
                .formatted(issuer.getSubjectX500Principal(), lapse.get()));
    }
    return Throwables.getCausalChain(failure).stream().anyMatch(Trust::lacksAuthority)
        ? untrusted(chain[0])
        : refusal(chain[0], "does not fit: " + Throwables.getRootCause(failure).getMessage());
  }

  /** The JDK words it otherwise if a listed authority merely has the issuer's name. */
  private static boolean lacksAuthority(Throwable cause) {
    return cause instanceof CertPathBuilderException
        || (cause instanceof CertPathValidatorException invalid
            && (invalid.getReason() == PKIXReason.NO_TRUST_ANCHOR
                || invalid.getReason()
                    == CertPathValidatorException.BasicReason.INVALID_SIGNATURE));
  }

  private X509ExtendedTrustManager jdk(X509Certificate leaf) throws CertificateException {
    List<X509Certificate> valid =
        issuers instanceof Listed listed
            ? listed.authorities().get().stream()
                .filter(authority -> lapse(authority).isEmpty())
                .toList()
            : null;
    if (valid != null && valid.isEmpty()) throw untrusted(leaf);
    return jdkOver(valid);
  }

  /** The JDK's own judge. Null stands for the authorities that it comes with. */
  static X509ExtendedTrustManager jdkOver(@Nullable List<X509Certificate> authorities) {
    try {
      var factory = TrustManagerFactory.getInstance("PKIX");
      factory.init(authorities == null ? null : storeOf(authorities));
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
