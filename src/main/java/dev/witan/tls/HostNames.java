package dev.witan.tls;

import com.google.common.base.Ascii;
import com.google.common.net.InetAddresses;
import java.net.InetAddress;
import java.security.cert.CertificateParsingException;
import java.security.cert.X509Certificate;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.bouncycastle.asn1.x509.GeneralName;

/**
 * Matches a host with a certificate as Go does. The JDK offers its own matching only inside a
 * handshake, and not for a name with an underscore.
 */
final class HostNames {
  private HostNames() {}

  /** Only the subject alternative names count, and never the common name. */
  static boolean isValidFor(X509Certificate certificate, String host) {
    Optional<InetAddress> address = address(host);
    return address.isPresent()
        ? names(certificate, GeneralName.iPAddress)
            .map(HostNames::address)
            .anyMatch(address::equals)
        : names(certificate, GeneralName.dNSName).anyMatch(pattern -> matches(pattern, host));
  }

  /** Empty for a name. IPv6 may have brackets, and a zone, which no certificate can hold. */
  static Optional<InetAddress> address(String host) {
    String bare = host.replaceFirst("^\\[(.*)]$", "$1").replaceFirst("^(.*:.*)%.*", "$1");
    return Optional.of(bare).filter(InetAddresses::isInetAddress).map(InetAddresses::forString);
  }

  /** A wildcard stands for the whole first label, and for nothing more. */
  private static boolean matches(String pattern, String host) {
    String name = host.replaceFirst("\\.$", "");
    int dot = name.indexOf('.');
    return Ascii.equalsIgnoreCase(pattern, name)
        || (dot > 0 && Ascii.equalsIgnoreCase(pattern, "*" + name.substring(dot)));
  }

  private static Stream<String> names(X509Certificate certificate, int kind) {
    try {
      Collection<List<?>> names = certificate.getSubjectAlternativeNames();
      return Stream.ofNullable(names)
          .flatMap(Collection::stream)
          .filter(name -> name.get(0).equals(kind))
          .map(name -> String.valueOf(name.get(1)));
    } catch (CertificateParsingException unreadable) {
      return Stream.empty();
    }
  }
}
