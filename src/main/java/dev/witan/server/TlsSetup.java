package dev.witan.server;

import com.google.common.base.Joiner;
import dev.witan.api.SecuritySettings;
import dev.witan.api.Settings;
import dev.witan.api.TlsSettings;
import dev.witan.member.observe.MemberLog;
import dev.witan.net.Address;
import dev.witan.tls.Credentials;
import dev.witan.tls.PemFile;
import dev.witan.tls.Protocols;
import dev.witan.tls.Reloading;
import dev.witan.tls.Restriction;
import dev.witan.tls.RevocationList;
import dev.witan.tls.Tls;
import dev.witan.tls.TlsException;
import dev.witan.tls.TlsLog;
import dev.witan.tls.Trust;
import io.prometheus.metrics.core.metrics.GaugeWithCallback;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import java.net.InetAddress;
import java.net.MalformedURLException;
import java.net.URI;
import java.net.UnknownHostException;
import java.nio.file.Path;
import java.security.cert.X509Certificate;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Turns the TLS settings into what the ports need, and refuses those that contradict each other.
 */
final class TlsSetup {
  private final Settings settings;
  private final MemberLog memberLog;
  private final TlsLog log;
  private final List<URI> clientUrls;

  /** The certificates in use, by the flag that names them. */
  private final Map<String, Supplier<List<X509Certificate>>> inUse = new LinkedHashMap<>();

  final Tls clients;
  final Tls peers;

  TlsSetup(Settings settings, MemberLog memberLog) throws TlsException {
    this.settings = settings;
    this.memberLog = memberLog;
    log = new TlsLog(memberLog::info, memberLog::warn);
    SecuritySettings security = settings.security();
    clientUrls =
        Stream.concat(
                settings.listenClientUrls().stream(), settings.listenClientHttpUrls().stream())
            .toList();
    List<URI> clientPorts =
        Stream.concat(clientUrls.stream(), settings.listenMetricsUrls().stream()).toList();
    clients =
        side("client", "--", security.clientTls(), clientPorts, settings.advertiseClientUrls());
    peers =
        side(
            "peer",
            "--peer-",
            security.peerTls(),
            settings.listenPeerUrls(),
            settings.initialAdvertisePeerUrls());
  }

  /** Warns of settings that guard nothing, and once of all the ports that strangers could enter. */
  void warnOfOpenPorts() {
    warnIfUnused("client", settings.security().clientTls(), clientUrls);
    warnIfUnused("peer", settings.security().peerTls(), settings.listenPeerUrls());
    boolean peersUnchecked = settings.security().peerTls().trustedCaFile().isEmpty();
    List<URI> plain =
        Stream.concat(clientUrls.stream(), settings.listenPeerUrls().stream())
            .filter(url -> !Address.isTls(url) && !isLoopback(url))
            .toList();
    if (!plain.isEmpty()) {
      memberLog.warn(
          "Listening beyond loopback without TLS on %s: whoever reaches that can read and change all data. Use https:// with --cert-file and --peer-cert-file."
              .formatted(Joiner.on(", ").join(plain)));
    } else if (peersUnchecked
        && !settings.listenPeerUrls().stream().allMatch(TlsSetup::isLoopback)) {
      memberLog.warn(
          "Peers' certificates are not checked: whoever reaches the peer port can read and change all data. Set --peer-trusted-ca-file.");
    }
  }

  private void warnIfUnused(String party, TlsSettings given, List<URI> listening) {
    if ((given.hasCertificate() || given.trustedCaFile().isPresent())
        && listening.stream().noneMatch(Address::isTls))
      memberLog.warn(
          "No URL on which this member listens for %ss begins with https:// or unixs://, so none of them is asked for TLS."
              .formatted(party));
  }

  @SuppressWarnings("JavaUtilDate") // Certificates give nothing else.
  void measure(PrometheusRegistry registry) {
    GaugeWithCallback.builder()
        .name("witan_tls_certificate_expiry_timestamp_seconds")
        .help("When a certificate in use expires.")
        .labelNames("flag", "subject", "serial")
        .callback(
            sample ->
                inUse.forEach(
                    (flag, certificates) ->
                        certificates.get().stream()
                            .collect(
                                Collectors.toMap(
                                    TlsSetup::labels,
                                    each ->
                                        (double) each.getNotAfter().toInstant().getEpochSecond(),
                                    Math::min))
                            .forEach(
                                (labels, expiry) ->
                                    sample.call(expiry, flag, labels.get(0), labels.get(1)))))
        .register(registry);
  }

  private static List<String> labels(X509Certificate certificate) {
    return List.of(
        certificate.getSubjectX500Principal().getName(),
        certificate.getSerialNumber().toString(16));
  }

  private Tls side(
      String party, String prefix, TlsSettings given, List<URI> listening, List<URI> advertised)
      throws TlsException {
    Optional<Supplier<Credentials>> serving = pair(prefix, given.certFile(), given.keyFile());
    boolean madeUp = serving.isEmpty() && given.autoTls();
    if (madeUp) {
      var credentials =
          Credentials.selfSigned(
              Stream.concat(listening.stream(), advertised.stream())
                  .map(url -> address(url).host())
                  .toList());
      serving = Optional.of(() -> credentials);
    }
    boolean listensWithTls = listening.stream().anyMatch(Address::isTls);
    if (listensWithTls && serving.isEmpty())
      throw new TlsException(
          "Cannot listen for %ss with TLS without a certificate. Set %scert-file and %2$skey-file, or %2$sauto-tls."
              .formatted(party, prefix));
    List<Restriction> names = allowedNames("--" + party, given);
    boolean checks = given.clientCertAuth() || !names.isEmpty() || given.crlFile().isPresent();
    if (checks && given.trustedCaFile().isEmpty())
      throw new TlsException(
          "Cannot check %ss' certificates without a CA. Set %strusted-ca-file."
              .formatted(party, prefix));
    if (party.equals("peer") && madeUp && given.trustedCaFile().isPresent())
      throw new TlsException(
          "No CA in --peer-trusted-ca-file can vouch for what --peer-auto-tls makes up. Set --peer-cert-file and --peer-key-file, or leave the CA out.");
    Optional<Supplier<Credentials>> dialling =
        pair(prefix + "client-", given.clientCertFile(), given.clientKeyFile());
    var revocations = new ArrayList<Restriction>();
    if (given.crlFile().isPresent())
      revocations.add(new RevocationList("--" + party + "-crl-file", given.crlFile().get(), log));
    List<Restriction> all = Stream.concat(revocations.stream(), names.stream()).toList();
    return new Tls(
        party,
        serving,
        dialling.isPresent() ? dialling : serving,
        new Trust(
            issuers(prefix + "trusted-ca-file", given.trustedCaFile(), madeUp),
            all,
            // Whoever answers at a peer's URL is a peer too, but the client port that a joiner
            // dials is no client.
            party.equals("peer") ? all : revocations),
        protocols(settings.security()),
        // Of its own, so that strangers on one port cannot crowd out the other warnings.
        new TlsLog(memberLog::info, memberLog::warn));
  }

  private static List<Restriction> allowedNames(String prefix, TlsSettings given)
      throws TlsException {
    String byName = prefix + "-cert-allowed-cn";
    String byHost = prefix + "-cert-allowed-hostname";
    Set<String> names = given.allowedCommonNames();
    Set<String> hosts = given.allowedHostnames();
    if (!names.isEmpty() && !hosts.isEmpty())
      throw new TlsException(
          "%s and %s exclude each other. Set only one.".formatted(byName, byHost));
    if (!names.isEmpty()) return List.of(Restriction.commonNames(byName, names));
    return hosts.isEmpty() ? List.of() : List.of(Restriction.hostNames(byHost, hosts));
  }

  private static Protocols protocols(SecuritySettings security) throws TlsException {
    if (security.onlyTls12() && security.onlyTls13())
      throw new TlsException(
          "--tls-min-version is TLS1.3, which is above the TLS1.2 of --tls-max-version. Leave either out.");
    var protocols = Protocols.of(security.onlyTls13(), security.cipherSuites());
    return security.onlyTls12() ? protocols.withoutTls13() : protocols;
  }

  private Trust.Issuers issuers(String flag, Optional<Path> file, boolean madeUp)
      throws TlsException {
    if (file.isEmpty()) return madeUp ? new Trust.Anyone() : new Trust.Public();
    var authorities =
        new Reloading<>(
            List.of(PemFile.read(flag, file.get())), files -> files.get(0).certificates(), log);
    inUse.put(flag, authorities);
    return new Trust.Listed(flag, authorities);
  }

  private Optional<Supplier<Credentials>> pair(
      String prefix, Optional<Path> certificate, Optional<Path> key) throws TlsException {
    if (certificate.isPresent() != key.isPresent())
      throw new TlsException(
          "%scert-file and %1$skey-file go together. Set both, or neither.".formatted(prefix));
    if (certificate.isEmpty()) return Optional.empty();
    var credentials =
        new Reloading<>(
            List.of(
                PemFile.read(prefix + "cert-file", certificate.get()),
                PemFile.read(prefix + "key-file", key.orElseThrow())),
            files -> credentials(files.get(0), files.get(1)),
            log);
    inUse.put(prefix + "cert-file", () -> credentials.get().chain());
    return Optional.of(credentials);
  }

  private Credentials credentials(PemFile certificate, PemFile key) throws TlsException {
    var credentials = Credentials.of(certificate, key);
    Trust.lapse(credentials.chain().get(0))
        .ifPresent(
            lapse ->
                log.warn(
                    "The certificate in %s %s, so others will refuse it. Replace it; no restart is needed."
                        .formatted(certificate, lapse)));
    return credentials;
  }

  private static Address address(URI url) {
    try {
      return Address.of(url);
    } catch (MalformedURLException e) {
      throw new IllegalStateException("The settings let a bad URL through: " + url, e);
    }
  }

  private static boolean isLoopback(URI url) {
    try {
      return !(address(url) instanceof Address.Tcp tcp)
          || InetAddress.getByName(tcp.host()).isLoopbackAddress();
    } catch (UnknownHostException e) {
      return false;
    }
  }
}
