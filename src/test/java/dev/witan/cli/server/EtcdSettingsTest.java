package dev.witan.cli.server;

import static dev.witan.cli.server.ServerCommand.bypassedData;
import static java.nio.charset.StandardCharsets.UTF_16;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.witan.api.LogSettings;
import dev.witan.api.Retention;
import dev.witan.api.Settings;
import dev.witan.api.TlsSettings;
import dev.witan.cli.shell.Syntax;
import dev.witan.cli.shell.UsageException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What was written for etcd: its flags, its variables and its YAML. */
class EtcdSettingsTest {
  private static final Path SAMPLE = Path.of("src/test/resources/etcd-settings.yaml");

  private final Map<String, String> environment = new HashMap<>();
  @TempDir Path temp;

  @Test
  void aFileGivesItsSettingsInEtcdsUnitsAndSections() {
    Settings settings = read("--config-file=" + SAMPLE).settings();
    TlsSettings clients = settings.security().clientTls();
    TlsSettings peers = settings.security().peerTls();

    assertThat(settings.dataDir()).isEqualTo(Path.of("north.witan"));
    assertThat(settings.initialCluster()).containsOnlyKeys("north", "south");
    assertThat(settings.heartbeatInterval()).hasMillis(50);
    assertThat(settings.security().keepaliveInterval()).hasSeconds(90);
    assertThat(settings.security().keepaliveTimeout()).hasSeconds(15);
    assertThat(settings.watchProgressNotifyInterval()).hasSeconds(5);
    assertThat(settings.snapshotCatchupEntries()).isEqualTo(77);
    assertThat(settings.security().cipherSuites()).hasSize(2);
    assertThat(clients.certFile()).contains(Path.of("/pki/server.crt"));
    assertThat(clients.clientCertAuth()).isTrue();
    assertThat(peers.certFile()).contains(Path.of("/pki/peer.crt"));
    assertThat(peers.clientCertFile()).contains(Path.of("/pki/dial.crt"));
    assertThat(peers.trustedCaFile()).contains(Path.of("/pki/ca.crt"));
    assertThat(peers.clientCertAuth()).isTrue();
    assertThat(peers.allowedCommonNames()).containsExactlyInAnyOrder("north", "south");
    assertThat(peers.allowedHostnames()).isEmpty();
    assertThat(clients.allowedCommonNames()).isEmpty();
    assertThat(clients.allowedHostnames()).containsExactlyInAnyOrder("shop_store", "10.0.0.1");
    assertThat(clients.crlFile()).contains(Path.of("/pki/clients.crl"));
    assertThat(peers.crlFile()).contains(Path.of("/pki/peers.crl"));
    assertThat(settings.security().onlyTls12()).isTrue();
  }

  @Test
  void theKeysOfEtcdsSampleGiveALoneMemberOnLocalhost() throws IOException {
    String unset =
        "data-dir wal-dir cors discovery discovery-proxy discovery-srv initial-cluster "
            .replace(" ", ":\n");
    String noTls =
        """
          cert-file:
          key-file:
          trusted-ca-file:
          client-cert-auth: false
          auto-tls: false
        """;
    String rest =
        """
        name: 'default'
        listen-client-urls: http://localhost:2379
        advertise-client-urls: http://localhost:2379
        listen-peer-urls: http://localhost:2380
        initial-advertise-peer-urls: http://localhost:2380
        initial-cluster-state: 'new'
        initial-cluster-token: 'etcd-cluster'
        force-new-cluster: false
        strict-reconfig-check: false
        election-timeout: 1000
        heartbeat-interval: 100
        snapshot-count: 10000
        quota-backend-bytes: 0
        auto-compaction-mode: periodic
        auto-compaction-retention: "1"
        tls-min-version: 'TLS1.2'
        cipher-suites: [
          TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384
        ]
        log-level: debug
        logger: zap
        log-outputs: [stderr]
        # From here on nothing has an effect.
        tls-max-version: 'TLS1.3'
        self-signed-cert-validity: 1
        max-snapshots: 5
        max-wals: 5
        debug: false
        enable-pprof: true
        enable-v2: true
        discovery-fallback: 'proxy'
        proxy: 'off'
        proxy-dial-timeout: 1000
        proxy-failure-wait: 5000
        proxy-read-timeout: 0
        proxy-refresh-interval: 30000
        proxy-write-timeout: 5000
        """;

    SettingSources.Reading reading =
        read(
            file(
                "%sclient-transport-security:\n%speer-transport-security:\n%2$s%s"
                    .formatted(unset, noTls, rest)));

    Settings settings = reading.settings();
    assertThat(settings.initialCluster()).isEqualTo(Settings.defaults().initialCluster());
    assertThat(settings.dataDir()).isEqualTo(Path.of("default.witan"));
    assertThat(settings.autoCompaction()).contains(new Retention.Period(Duration.ofHours(1)));
    assertThat(settings.snapshotCount()).hasValue(10_000);
    assertThat(settings.security().peerTls().hasCertificate()).isFalse();
    assertThat(reading.warnings()).isEmpty();
    assertThat(settings.logging().format()).isEqualTo(LogSettings.Format.JSON);
    assertThat(reading.notes()).hasSize(8);
  }

  @Test
  void aFileSavedOnWindowsReadsAsACleanOne() throws IOException {
    Settings clean = read("--config-file=" + SAMPLE).settings();
    String text = Files.readString(SAMPLE).replace("\n", "\r\n");
    Path wide = Files.writeString(temp.resolve("wide.yaml"), text, UTF_16);

    assertThat(read(file("\uFEFF" + text)).settings().toConfig()).isEqualTo(clean.toConfig());
    assertThat(read("--config-file=" + wide).settings().toConfig()).isEqualTo(clean.toConfig());
  }

  @Test
  void aFileSilencesEtcdsVariablesAndYieldsToFlagsAndSaysSo() throws IOException {
    file("name: filed\ndata-dir: /filed\nmax-txn-ops: 7\nwal-dir: /wal");
    environment.put("ETCD_CONFIG_FILE", temp.resolve("etcd.yaml").toString());
    environment.put("ETCD_NAME", "stale");
    environment.put("ETCD_FORCE_NEW_CLUSTER", "true");
    environment.put("WITAN_MAX_TXN_OPS", "9");

    SettingSources.Reading reading = read("--data-dir=/flagged", "--wal-dir=");

    assertThat(reading.settings().name()).isEqualTo("filed");
    assertThat(reading.settings().forceNewCluster()).isFalse();
    assertThat(reading.settings().dataDir()).isEqualTo(Path.of("/flagged"));
    assertThat(reading.settings().maxTxnOps()).isEqualTo(9);
    assertThat(reading.warnings())
        .satisfiesExactly(
            line -> assertThat(line).startsWith("Ignoring ETCD_NAME, ETCD_FORCE_NEW_CLUSTER,"),
            line -> assertThat(line).startsWith("Applying WITAN_MAX_TXN_OPS, --data-dir"));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          name: a;max-txn-ops: x                        | "x" for max-txn-ops (FILE, line 2): it is not
          name: a;data-dri: /d                          | FILE, line 2: data-dri is no setting. Did you mean data-dir?
          name: a;name: b                               | name (FILE, line 1) and name (FILE, line 2) give one
          name: a;  data-dir: /d                        | Cannot parse FILE, line 2: mapping values
          name: "a;data-dir: /d                         | Cannot parse FILE, lines 1 to 2: while scanning a quoted
          ETCD_NAME=a                                   | FILE, line 1: the file holds no keys
          name:;  first: a                              | FILE, line 2: name is not a single value
          name: &n [*n]                                 | an item of name is not a single value
          name: !vault a                                | FILE, line 1: name has the tag !vault
          name: !!java.io.File a                        | Cannot parse FILE, line 1: Global tag is not allowed
          grpc-keepalive-timeout: 20                    | counts nanoseconds, so 20 is under a millisecond
          peer-transport-security:;  key_file: a        | line 2: peer-transport-security.key_file is no setting. Did you mean key-file?
          peer-transport-security:;  auto-tls: maybe    | for peer-transport-security.auto-tls (FILE, line 2)
          discovery-config:;  token: a                  | discovery-config (FILE, line 1): etcd's discovery service is not
          """)
  void aMistakeInAFileGetsItsLineCauseAndRemedy(String lines, String message) throws IOException {
    String flag = file(lines.replace(';', '\n'));

    assertThatThrownBy(() -> read(flag))
        .hasMessageContaining(message.replace("FILE", temp.resolve("etcd.yaml").toString()));
  }

  @Test
  void keysThatEtcdSkipsAreSkippedAndNamedIfTheyAskForSomething() throws IOException {
    SettingSources.Reading reading =
        read(
            file(
                """
                Name: north
                discovery-config: {token: "", dial-timeout: 2000000000}
                grpc-additional-server-options: []
                data-dri:
                client-transport-security:
                  ca-file:
                peer-transport-security:
                  ca-file: /pki/ca.crt
                  peer-client-cert-auth: false
                """));

    assertThat(reading.settings().name()).isEqualTo("north");
    assertThat(reading.settings().security().peerTls().trustedCaFile()).isEmpty();
    assertThat(reading.warnings())
        .singleElement()
        .asString()
        .contains("peer-transport-security.ca-file", "line 8", "Did you mean trusted-ca-file?");
  }

  @Test
  void aValueCountsByWhatItMeans() {
    Settings settings =
        read(
                "--quota-backend-bytes=8.589934592e+09",
                "--max-request-bytes=104857600",
                "--snapshot-count=10_000",
                "--max-txn-ops=0x100",
                "--auto-compaction-mode=revision",
                "--auto-compaction-retention=0s",
                "--tls-min-version=",
                "--auth-token-ttl=0",
                "--bcrypt-cost=0",
                "--proxy=OFF",
                "--log-level=warn",
                "--debug",
                "--log-output=default,STDOUT,/var/log/etcd.log",
                "--feature-gates=FastLeaseKeepAlive=true,PriorityRequest=true,AllAlpha=true")
            .settings();

    assertThat(settings.quotaBackendBytes()).isEqualTo(8L << 30);
    assertThat(settings.maxRequestBytes()).isEqualTo(100 << 20);
    assertThat(settings.snapshotCount()).hasValue(10_000);
    assertThat(settings.maxTxnOps()).isEqualTo(256);
    assertThat(settings.autoCompaction()).contains(new Retention.Off());
    assertThat(settings.security()).isEqualTo(Settings.defaults().security());
    assertThat(settings.logLevel()).isEqualTo(org.slf4j.event.Level.DEBUG);
    assertThat(settings.logging().outputs())
        .containsExactly("stderr", "stdout", "/var/log/etcd.log");
  }

  @ParameterizedTest
  @ValueSource(strings = {"/var/lib/witan  # the large disk", "\"/var/lib/witan\""})
  void whatAFileOfVariablesLeavesInAValueNamesNoOtherDirectory(String value) {
    environment.put("ETCD_DATA_DIR", value);

    assertThatThrownBy(this::read).hasMessageContainingAll("ETCD_DATA_DIR", "a comment or quotes");
  }

  @Test
  void anEmptyFileGetsAWarning() throws IOException {
    assertThat(read(file("")).warnings()).singleElement().asString().contains("sets nothing");
  }

  @Test
  void aNameThatMakesNoPathIsRefusedAsASetting() {
    assertThatThrownBy(() -> read("--name=\ud800"))
        .hasMessageContainingAll("for --name: it is not a path", "LANG");
  }

  @Test
  void aFileThatIsMissingTooLargeOrNoTextIsRefused() throws IOException {
    assertThatThrownBy(() -> read("--config-file=" + temp.resolve("none")))
        .hasMessageContainingAll("--config-file", "none", "readable file");
    String large = file("#".repeat((1 << 20) + 1));
    assertThatThrownBy(() -> read(large)).hasMessageContaining("larger than 1 MiB");
    Files.write(temp.resolve("etcd.yaml"), new byte[] {'a', ':', ' ', (byte) 0xe9, '\n'});
    assertThatThrownBy(() -> read(large)).hasMessageContaining("UTF-8");
  }

  @Test
  void everyFlagThatIsNoSettingIsJudgedAlikeAsFlagVariableAndKey() throws IOException {
    assertThat(Flag.KEYS).doesNotHaveDuplicates();
    for (EtcdFlag flag : EtcdFlag.ALL) {
      if (flag.policy() instanceof EtcdFlagPolicy.Alias alias)
        assertThat(Flag.KEYS).contains(alias.key());
      if (flag.policy() instanceof EtcdFlagPolicy.Ignored ignored)
        assertThat(outcomes(flag.key())).allMatch(line -> line.endsWith(ignored.reason()));
      if (flag.policy() instanceof EtcdFlagPolicy.Refused refused)
        assertThat(outcomes(flag.key())).allMatch(line -> line.endsWith(refused.causeAndRemedy()));
    }
  }

  @Test
  void harmlessFlagsChangeNothingAndGetOneLineForEachReason() {
    SettingSources.Reading reading =
        read(
            "--max-wals=1",
            "--max-snapshots=1",
            "--proxy=off",
            "--wal-dir=",
            "--pre-vote",
            "--feature-gates=InitialCorruptCheck=true, SetMemberLocalAddr=false");

    assertThat(reading.settings().toConfig()).isEqualTo(Settings.defaults().toConfig());
    assertThat(reading.notes())
        .extracting(line -> line.substring(0, line.indexOf(':')))
        .containsExactlyInAnyOrder(
            "Ignoring --max-snapshots, --max-wals",
            "Ignoring SetMemberLocalAddr in --feature-gates",
            "Ignoring --proxy",
            "Ignoring --pre-vote",
            "Ignoring InitialCorruptCheck in --feature-gates");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          --proxy=on                                    | there is no v2 proxy
          --logger=logrus                               | Use one of: zap, capnslog
          --join=,                                      | for --join: it holds no URL
          --join=http://127.0.0.1:0                     | needs a port
          --listen-peer-urls=http://127.0.0.1:0 --join=http://127.0.0.1:1 | for --listen-peer-urls: other members cannot dial port 0
          --tls-max-version=TLS1.1                      | Use one of: tls1.2, tls1.3
          --discovery-token=abc                         | would found a cluster alone
          --discovery=https://example.com/abc           | etcd's discovery service is not supported
          --feature-gates=Warp=true                     | Warp is no gate
          --feature-gates=LeaseCheckpoint               | Write LeaseCheckpoint=true
          --experimental-corrupt-check-time=x           | "x" for --experimental-corrupt-check-time
          --max-learners=2 --experimental-max-learners=3 | give one setting two values
          """)
  void whatCannotBeIgnoredIsRefused(String arguments, String message) {
    assertThatThrownBy(() -> read(arguments.split(" "))).hasMessageContaining(message);
  }

  @Test
  void dataWhereEtcdKeepsItByDefaultIsNotPassedOverInSilence() throws IOException {
    String name = "--name=" + temp.resolve("infra");
    assertThat(bypassedData(read(name).settings())).isEmpty();
    Files.createDirectories(temp.resolve("infra.etcd/member"));

    assertThat(bypassedData(read(name).settings()).orElseThrow())
        .contains("witan snapshot restore");
    assertThat(bypassedData(read(name, "--data-dir=elsewhere").settings())).isEmpty();
  }

  @Test
  void anAliasCountsAsItsSettingAmongTheSources() {
    environment.put("ETCD_CORRUPT_CHECK_TIME", "1m");

    assertThat(read("--experimental-corrupt-check-time=2m").settings().corruptCheckTime())
        .isEqualTo(Duration.ofMinutes(2));
  }

  @Test
  void aFlagMayHaveOneDashAsInGo() {
    Settings settings =
        read("--name=a", "-name", "b", "-auto-tls", "-max-wals=1", "--quota-backend-bytes", "-1")
            .settings();

    assertThat(settings.name()).isEqualTo("b");
    assertThat(settings.security().clientTls().autoTls()).isTrue();
    assertThat(settings.quotaBackendBytes()).isEqualTo(Long.MAX_VALUE);
  }

  private List<String> outcomes(String key) throws IOException {
    String asFlag = outcome("--" + key + "=x");
    String asKey = outcome(file(key + ": x"));
    environment.put(Flag.variable("ETCD_", key), "x");
    String asVariable = outcome();
    environment.clear();
    return List.of(asFlag, asKey, asVariable);
  }

  private String outcome(String... arguments) {
    try {
      return String.join("\n", read(arguments).notes());
    } catch (UsageException e) {
      return e.getMessage();
    }
  }

  private SettingSources.Reading read(String... arguments) {
    return new SettingSources(environment, new Properties())
        .read(Syntax.parse(ServerCommand.serverSyntax(), List.of(arguments)));
  }

  /** Returns the flag that names it. */
  private String file(String text) throws IOException {
    return "--config-file=" + Files.writeString(temp.resolve("etcd.yaml"), text);
  }
}
