package dev.witan.cli.shell;

import static dev.witan.support.Waits.eventually;
import static dev.witan.support.Waits.get;
import static org.assertj.core.api.Assertions.assertThat;

import dev.witan.Witan;
import dev.witan.api.ClientSettings;
import dev.witan.api.Kv;
import dev.witan.api.MemberInfo;
import dev.witan.api.Settings;
import dev.witan.cli.Cli;
import dev.witan.server.Server;
import dev.witan.server.StartupException;
import dev.witan.support.Authority;
import dev.witan.support.LogLines;
import dev.witan.support.Waits;
import java.io.IOException;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.ServerSocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.pekko.actor.testkit.typed.javadsl.ActorTestKit;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Members that have no TCP port, with the commands and the Java client. */
@Tag("slow")
class UnixSocketsTest {
  @RegisterExtension final LogLines log = new LogLines();
  @TempDir Path temp;
  private final List<Server> servers = new ArrayList<>();
  private final Map<String, Path> certificates = new HashMap<>();
  private String scheme = "unix";

  @AfterEach
  void stopAll() {
    servers.forEach(Server::crash);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aClusterFormsAndOutlivesItsLeaderWhichReturnsToItsStaleSockets(boolean tls)
      throws Exception {
    if (tls) useTls("Ada", "Bo", "Cy");
    Server bo = start(member("Bo").with("election-timeout", "50s").with("join", clientUrl("Ada")));
    log.await("Waiting to join", clientUrl("Ada") + ": no connection could be made");
    Server ada = start(member("Ada"));
    Server cy = start(member("Cy").with("election-timeout", "50s").with("join", peerUrl("Ada")));
    for (Server server : servers)
      eventually("all vote")
          .untilAsserted(
              () ->
                  assertThat(server.member().status().members())
                      .hasSize(3)
                      .allMatch(each -> each.role() == MemberInfo.Role.VOTER)
                      .allMatch(each -> !each.clientUrls().isEmpty()));
    witan("put k v", "Bo").ok();
    assertThat(witan("status", "Bo").ok()).contains(clientUrl("Ada"), clientUrl("Cy"));

    ada.crash();
    // The survivors' election timeout is longer than this wait.
    eventually("a new leader")
        .until(() -> bo.member().status().leads() || cy.member().status().leads());
    assertThat(putByTheJavaClient("Ada", "Bo")).isEqualTo(new Kv.Stored(3));

    leaveStale(socket("Ada", 2379));
    leaveStale(socket("Ada", 2380));
    get(start(member("Ada")).ready());
    assertThat(witan("get k", "Ada").ok()).contains("java");
  }

  @Test
  void aMemberIsAddedByItsSocket() throws Exception {
    get(start(member("Ada")).ready());

    assertThat(witan("member add Bo --learner --peer-urls=" + peerUrl("Bo"), "Ada").ok())
        .contains("Ada=" + peerUrl("Ada"), "Bo=" + peerUrl("Bo"), clientUrl("Bo"));
    get(
        start(
                member("Bo")
                    .with("initial-cluster-state", "existing")
                    .with(
                        "initial-cluster", "Ada=%s,Bo=%s".formatted(peerUrl("Ada"), peerUrl("Bo"))))
            .ready());

    assertThat(witan("member list", "Bo").ok()).contains(peerUrl("Ada"), peerUrl("Bo"));
  }

  @Test
  void aCertificateMustNameTheSocketsFile() throws Exception {
    useTls("Bo");
    get(start(member("Ada")).ready());

    assertThat(witan("put k v", "Ada").status()).isNotZero();
    witan("put k v --insecure-skip-tls-verify", "Ada").ok();
  }

  private void useTls(String... names) {
    scheme = "unixs";
    Authority authority = Authority.root("ca");
    var issued = authority.issue("member", Authority.Use.BOTH, Duration.ofDays(1), List.of(names));
    certificates.putAll(authority.settings(temp, "", issued));
    certificates.putAll(authority.settings(temp, "peer-", issued));
  }

  private Settings member(String name) {
    Settings settings =
        Settings.defaults()
            .with("name", name)
            .with("data-dir", temp.resolve(name))
            .with("listen-client-urls", clientUrl(name))
            .with("listen-peer-urls", peerUrl(name));
    for (Map.Entry<String, Path> file : certificates.entrySet())
      settings = settings.with(file.getKey(), file.getValue());
    return settings;
  }

  private Server start(Settings settings) throws StartupException {
    Server server = Server.start(settings);
    servers.add(server);
    return server;
  }

  private Cli witan(String line, String member) {
    Cli command = Cli.witan(line).at(clientUrl(member));
    return certificates.isEmpty()
        ? command
        : command
            .with("ETCDCTL_CACERT", certificates.get("trusted-ca-file").toString())
            .with("ETCDCTL_CERT", certificates.get("cert-file").toString())
            .with("ETCDCTL_KEY", certificates.get("key-file").toString());
  }

  private Kv.PutReply putByTheJavaClient(String first, String second) {
    var settings =
        ClientSettings.of(clientUrl(first), clientUrl(second)).withTimeout(Waits.PATIENCE);
    if (!certificates.isEmpty())
      settings =
          settings
              .withTrustedCa(certificates.get("trusted-ca-file"))
              .withCertificate(certificates.get("cert-file"), certificates.get("key-file"));
    var host = ActorTestKit.create();
    try {
      return get(
          Witan.connect(host.system(), settings)
              .<Kv.PutReply>ask(replyTo -> new Kv.Put("k", "java", 0, replyTo)));
    } finally {
      host.shutdownTestKit();
    }
  }

  /** As a killed process does. A member that crashes in this one still deletes its files. */
  private static void leaveStale(Path socket) throws IOException {
    Files.deleteIfExists(socket);
    try (var listener = ServerSocketChannel.open(StandardProtocolFamily.UNIX)) {
      listener.bind(UnixDomainSocketAddress.of(socket));
    }
    assertThat(socket).exists();
  }

  private String clientUrl(String name) {
    return scheme + "://" + socket(name, 2379);
  }

  private String peerUrl(String name) {
    return scheme + "://" + socket(name, 2380);
  }

  private Path socket(String name, int port) {
    return temp.resolve(name + ":" + port);
  }
}
