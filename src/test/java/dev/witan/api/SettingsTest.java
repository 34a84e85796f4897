package dev.witan.api;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.typesafe.config.ConfigFactory;
import dev.witan.support.Mangler;
import java.net.URI;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SettingsTest {
  private final Settings defaults = Settings.defaults();

  @Test
  void theDefaultsAreEtcds() {
    assertThat(defaults.name()).isEqualTo("default");
    assertThat(defaults.dataDir()).isEqualTo(Path.of("default.witan"));
    assertThat(defaults.advertiseClientUrls()).isEqualTo(urls("http://localhost:2379"));
    assertThat(defaults.initialCluster())
        .isEqualTo(Map.of("default", urls("http://localhost:2380")));
    assertThat(defaults.joinsExistingCluster()).isFalse();
    assertThat(defaults.initialClusterToken()).isEqualTo("etcd-cluster");
    assertThat(defaults.heartbeatInterval()).hasMillis(100);
    assertThat(defaults.electionTimeout()).hasMillis(1000);
    assertThat(defaults.snapshotCount()).isEmpty();
    assertThat(defaults.snapshotCatchupEntries()).isEqualTo(5000);
    assertThat(defaults.maxRequestBytes()).isEqualTo(1536 * 1024);
    assertThat(defaults.maxTxnOps()).isEqualTo(128);
    assertThat(defaults.autoCompaction()).isEmpty();
  }

  @Test
  void urlsHaveOneSpelling() {
    assertThat(
            defaults
                .with("listen-client-urls", " HTTP://LocalHost:1/ , http://[::1]:2,\r")
                .listenClientUrls())
        .isEqualTo(urls("http://localhost:1", "http://[::1]:2"));
  }

  @Test
  void aMemberAdvertisesWhereItListensButNeverAWildcard() {
    var settings =
        defaults
            .with("listen-client-urls", "http://127.0.0.1:1")
            .with("listen-peer-urls", "http://0.0.0.0:2");
    assertThat(settings.advertiseClientUrls()).isEqualTo(urls("http://127.0.0.1:1"));
    assertThat(settings.initialAdvertisePeerUrls().get(0)).hasPort(2);
    assertThat(settings.initialAdvertisePeerUrls().get(0).getHost()).isNotEqualTo("0.0.0.0");
  }

  @Test
  void theInitialClusterMayRepeatANameAndSuppliesTheAdvertisedPeerUrls() {
    var settings =
        defaults
            .with("name", "b")
            .with("initial-cluster", "b=http://b:1, a = http://a:1,b=http://b:2");
    assertThat(settings.initialCluster().keySet()).containsExactly("b", "a");
    assertThat(settings.initialAdvertisePeerUrls()).isEqualTo(urls("http://b:1", "http://b:2"));
  }

  @ParameterizedTest
  @CsvSource({
    "2,PT2H",
    "0.5,PT30M",
    "1h30m,PT90M",
    "1.5H,PT90M",
    "10 minutes,PT10M",
    "1m500ms,PT60.5S"
  })
  void aPeriodicRetentionIsHoursOrADuration(String text, Duration expected) {
    assertThat(defaults.with("auto-compaction-retention", text).autoCompaction())
        .contains(new Retention.Period(expected));
  }

  @Test
  void aRetentionMayBeRevisionsOrOff() {
    var byRevision = defaults.with("auto-compaction-mode", "Revision");
    assertThat(byRevision.with("auto-compaction-retention", 7).autoCompaction())
        .contains(new Retention.Revisions(7));
    assertThat(defaults.with("auto-compaction-retention", 0).autoCompaction())
        .contains(new Retention.Off());
    assertThatThrownBy(() -> byRevision.with("auto-compaction-retention", "1h"))
        .hasMessageContaining("whole number");
  }

  @Test
  void withTakesTypedValues() {
    var settings =
        defaults
            .with("data-dir", Path.of("/a/b"))
            .with("listen-peer-urls", urls("http://a:1", "http://b:1"))
            .with("auto-compaction-retention", Duration.ofSeconds(3));
    assertThat(settings.dataDir()).isEqualTo(Path.of("/a/b"));
    assertThat(settings.listenPeerUrls()).isEqualTo(urls("http://a:1", "http://b:1"));
    assertThat(settings.autoCompaction()).contains(new Retention.Period(Duration.ofSeconds(3)));
  }

  @Test
  void hoconIsReadOverTheDefaultsAndSurvivesARoundTrip() {
    var config =
        ConfigFactory.parseString(
            "other = 1, witan { name = 007, election-timeout = 2000, max-request-bytes = 32MiB }");
    var settings = Settings.of(Settings.of(config).toConfig());
    assertThat(settings.name()).isEqualTo("007");
    assertThat(settings.electionTimeout()).hasSeconds(2);
    assertThat(settings.maxRequestBytes()).isEqualTo(32 << 20);
    assertThat(settings.maxTxnOps()).isEqualTo(128);
  }

  @Test
  void anUnknownKeySuggestsTheNearest() {
    assertThatThrownBy(() -> Settings.of(ConfigFactory.parseString("witan.datadir = x")))
        .hasMessage("Unknown setting witan.datadir. Did you mean data-dir?");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          name | a=b | cannot be empty or hold
          listen-client-urls | ftp://a:1 | must begin with http:// or https://
          listen-client-urls | unix:// | names no file
          listen-client-urls | localhost:2379 | must begin with http://
          listen-client-urls | http://a | needs a port
          listen-client-urls | http://a:65536 | needs a port
          listen-client-urls | http://a:1/v3 | Write it as http://a:1.
          listen-client-urls | http://a:1 http://b:1 | commas between URLs
          listen-peer-urls | , | holds no URL
          initial-cluster | http://a:1 | has no name
          initial-cluster | a=http://a:1,b=HTTP://A:1/ | listed twice
          initial-cluster-state | old | new, existing
          heartbeat-interval | 0 | from 1ms
          heartbeat-interval | -5 | not a length of time
          election-timeout | 499 | at least 500ms
          election-timeout | 50001 | at most 50000ms
          election-timeout | 1s oops | not a length of time
          max-txn-ops | 1.5 | whole number
          auto-compaction-retention | 99999999999999 | not a length of time
          log-level | loud | debug, info
          auth-token | opaque | no such kind
          auth-token | simple,ttl=5m | no such kind
          auth-token | jwt,priv-key=k | sign-method must be
          auth-token | jwt,sign-method=none,priv-key=k | sign-method must be
          auth-token | jwt,sign-method=RS256 | priv-key is missing
          auth-token | jwt,sign-method=HS256,pub-key=k | priv-key is missing
          auth-token | jwt,sign-method=RS256,key=k | unknown, repeated
          auth-token | jwt,ttl=1m,ttl=2m | unknown, repeated
          bcrypt-cost | 3 | from 4 to 31
          bcrypt-cost | 32 | from 4 to 31
          cors | app.example | not an origin
          cors | https://*.example | not an origin
          cors | https://app.example/page | not an origin
          host-whitelist | db.example:2379 | without a scheme or port
          host-whitelist | http://db.example | without a scheme or port
          """)
  void aBadValueIsNamedWithItsCause(String name, String value, String cause) {
    assertThatThrownBy(() -> defaults.with(name, value))
        .isInstanceOfSatisfying(
            InvalidSettingException.class, e -> assertThat(e.setting()).isEqualTo(name))
        .hasMessageContainingAll(name, value, cause);
  }

  private static List<URI> urls(String... urls) {
    return Stream.of(urls).map(URI::create).toList();
  }

  @Test
  void aMangledValueIsTakenOrRefusedByName() {
    List<byte[]> samples =
        Stream.of(
                "https://[::1]:2379,http://a.b:1",
                "a=http://a:2380,b=http://b:2380",
                "1h30m1.5s",
                "9223372036854775807",
                "-12",
                "1.5MiB",
                "true",
                "jwt,sign-method=RS256,priv-key=/a,ttl=5m")
            .map(text -> text.getBytes(UTF_8))
            .toList();
    Settings defaults = Settings.defaults();
    for (String name : defaults.toConfig().getConfig("witan").root().keySet()) {
      Mangler.feed(
          60,
          samples,
          bytes -> {
            try {
              var unused = defaults.with(name, new String(bytes, UTF_8));
            } catch (InvalidSettingException refused) {
              assertThat(refused).hasMessageContaining(name);
            }
          });
    }
  }
}
