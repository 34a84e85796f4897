package dev.witan.server;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.base.Splitter;
import dev.witan.api.Settings;
import dev.witan.member.observe.MemberLog;
import dev.witan.support.Authority;
import dev.witan.support.Authority.Issued;
import dev.witan.support.LogLines;
import dev.witan.tls.TlsException;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import io.prometheus.metrics.model.snapshots.GaugeSnapshot;
import java.nio.file.Path;
import java.security.cert.X509Certificate;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Opens no port. */
class TlsSetupTest {
  private static final Authority CA = Authority.root("ca");

  @RegisterExtension final LogLines log = new LogLines();
  @TempDir Path directory;

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
      listen-client-urls=https://127.0.0.1:1 | Set --cert-file and --key-file, or --auto-tls
      listen-metrics-urls=https://127.0.0.1:1 | Set --cert-file and --key-file
      listen-peer-urls=https://127.0.0.1:1 auto-tls=true | or --peer-auto-tls
      cert-file=$own.crt | --cert-file and --key-file go together
      peer-client-key-file=$own.key | --peer-client-cert-file and --peer-client-key-file go together
      client-cert-auth=true | Set --trusted-ca-file
      peer-client-cert-auth=true trusted-ca-file=$ca.crt | Set --peer-trusted-ca-file
      peer-cert-allowed-cn=a | Set --peer-trusted-ca-file
      peer-cert-allowed-hostname=a | Set --peer-trusted-ca-file
      peer-crl-file=$ca.crt | Set --peer-trusted-ca-file
      client-cert-allowed-cn=a | Set --trusted-ca-file
      client-cert-allowed-hostname=a | Set --trusted-ca-file
      client-crl-file=$ca.crt | Set --trusted-ca-file
      client-crl-file=$ca.crt trusted-ca-file=$ca.crt | holds no whole revocation list
      client-cert-allowed-cn=a client-cert-allowed-hostname=a | --client-cert-allowed-hostname exclude each other
      peer-cert-allowed-cn=a peer-cert-allowed-hostname=a | --peer-cert-allowed-hostname exclude each other
      tls-min-version=TLS1.3 tls-max-version=TLS1.2 | above the TLS1.2 of --tls-max-version
      tls-max-version=TLS1.2 cipher-suites=TLS_AES_128_GCM_SHA256 | names no suite of TLS 1.2
      listen-client-urls=unixs://store:1 | Set --cert-file and --key-file, or --auto-tls
      peer-auto-tls=true peer-trusted-ca-file=$ca.crt | leave the CA out
      trusted-ca-file=$own.key | holds no certificate
      cipher-suites=TLS_RSA_WITH_RC4_128_SHA | unknown or too weak
      """)
  void settingsThatCannotWorkAreRefused(String flags, String remedy) {
    assertThatThrownBy(() -> setup(flags))
        .isInstanceOf(TlsException.class)
        .hasMessageContaining(remedy);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
      listen-client-urls=http://127.0.0.1:1,http://[::1]:1 |
      listen-client-urls=https://192.0.2.1:1 auto-tls=true |
      listen-client-urls=unix://192.0.2.1:1 listen-peer-urls=unix:///run/peer.sock |
      listen-client-urls=unixs://store:1 auto-tls=true |
      listen-peer-urls=https://192.0.2.1:1 peer-cert-file=$own.crt peer-key-file=$own.key peer-trusted-ca-file=$ca.crt |
      listen-client-urls=http://192.0.2.1:1 listen-peer-urls=http://192.0.2.1:2 | without TLS on http://192.0.2.1:1, http://192.0.2.1:2
      listen-peer-urls=https://192.0.2.1:1 peer-auto-tls=true | certificates are not checked
      peer-trusted-ca-file=$ca.crt | listens for peers begins with https://
      listen-metrics-urls=https://127.0.0.1:1 auto-tls=true | listens for clients begins with https://
      """)
  void portsThatAreOpenToStrangersGetOneWarning(String flags, String warning) throws TlsException {
    setup(flags).warnOfOpenPorts();

    if (warning == null) assertThat(log.warnings()).isEmpty();
    else assertThat(log.warnings()).singleElement().asString().contains(warning);
  }

  @Test
  void aMadeUpCertificateNamesEveryKindOfHost() throws Exception {
    TlsSetup setup =
        setup(
            "auto-tls=true listen-client-urls=https://[::1]:1,unixs://till:1 advertise-client-urls=https://shop_store:1");

    assertThat(
            setup.clients.serving().orElseThrow().get().chain().get(0).getSubjectAlternativeNames())
        .map(name -> String.valueOf(name.get(1)))
        .containsExactly("0:0:0:0:0:0:0:1", "till", "shop_store");
  }

  @Test
  void theExpiryOfEachCertificateInUseIsAMetricThatFollowsTheFiles() throws TlsException {
    var registry = new PrometheusRegistry();
    setup("cert-file=$own.crt key-file=$own.key peer-trusted-ca-file=$ca.crt").measure(registry);
    Issued expired = CA.expired("late");
    expired.writeTo(directory, "own");

    var gauge = (GaugeSnapshot) registry.scrape().get(0);

    assertThat(gauge.getMetadata().getName())
        .isEqualTo("witan_tls_certificate_expiry_timestamp_seconds");
    assertThat(gauge.getDataPoints())
        .map(
            point ->
                List.<Object>of(
                    point.getLabels().get("flag"),
                    point.getLabels().get("subject"),
                    (long) point.getValue()))
        .containsExactlyInAnyOrder(
            List.of("--cert-file", "CN=late,O=tests", expiry(expired.chain().get(0))),
            List.of("--peer-trusted-ca-file", "CN=ca,O=tests", expiry(CA.certificate())));
    log.await("--cert-file", "expired at", "Replace it");
  }

  @Test
  void strangersOnTheClientPortCannotSilenceThePeersWarnings() throws TlsException {
    TlsSetup setup = setup("name=m");
    for (int i = 0; i < 100; i++) setup.clients.log().warn("stranger " + i / 2);
    setup.peers.log().warn("peer");

    assertThat(log.warnings()).doesNotHaveDuplicates().hasSize(33).endsWith("peer");
  }

  @SuppressWarnings("JavaUtilDate") // Certificates give nothing else.
  private static long expiry(X509Certificate certificate) {
    return certificate.getNotAfter().toInstant().getEpochSecond();
  }

  /** A dollar sign stands for the directory with the files. */
  private TlsSetup setup(String flags) throws TlsException {
    CA.settings(directory, "", CA.issue("member"));
    Settings settings = Settings.defaults();
    for (var flag : Splitter.on(' ').withKeyValueSeparator('=').split(flags).entrySet())
      settings = settings.with(flag.getKey(), flag.getValue().replace("$", directory + "/"));
    return new TlsSetup(settings, new MemberLog("m"));
  }
}
