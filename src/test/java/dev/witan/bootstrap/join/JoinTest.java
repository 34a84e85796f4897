package dev.witan.bootstrap.join;

import static dev.witan.support.Waits.eventually;
import static dev.witan.support.Waits.get;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.witan.api.MemberInfo;
import dev.witan.api.Settings;
import dev.witan.journal.DataDirectory;
import dev.witan.server.Server;
import dev.witan.server.StartupException;
import dev.witan.support.Authority;
import dev.witan.support.Json;
import dev.witan.support.LogLines;
import dev.witan.support.Ports;
import dev.witan.support.Users;
import dev.witan.wire.peer.Report;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

@Tag("slow")
class JoinTest {
  @RegisterExtension final LogLines log = new LogLines();
  @TempDir Path temp;

  private final List<Server> servers = new ArrayList<>();

  @AfterEach
  void stopAll() {
    servers.forEach(Server::crash);
  }

  @Test
  void membersJoinByAnyUrlOfAnyMemberAndResumeAsThemselves() throws Exception {
    Settings ada = member("ada").with("initial-cluster-token", "unknown-to-joiners");
    Settings bo = member("bo").with("join", List.of(nobody(), clientUrl(ada)));
    Settings cy = member("cy").with("join", peerUrl(bo));

    Server early = start(bo);
    log.await("Waiting to join", clientUrl(ada) + ": no connection could be made");
    Server founder = start(ada);
    get(early.ready());
    new Json(clientUrl(ada).toString()).post("/v3/kv/put", "{\"key\":\"aw==\"}");
    Server last = start(cy);
    awaitVoters(founder, "ada", "bo", "cy");
    log.await("This member is a voter");
    assertThat(
            new Json(clientUrl(cy).toString())
                .post("/v3/kv/range", "{\"key\":\"aw==\"}")
                .get("count"))
        .isEqualTo("1");

    long id = last.member().status().id();
    last.crash();
    Server again = start(cy);
    get(again.ready());
    assertThat(again.member().status().id()).isEqualTo(id);
    awaitVoters(again, "ada", "bo", "cy");
  }

  @Test
  void aProcessThatCrashedBeforeItHeardOfItsAdditionFindsItsPlace() throws Exception {
    Settings ada = member("ada");
    Settings bo = member("bo").with("join", peerUrl(ada));
    Server founder = start(ada);
    get(founder.ready());
    var blank = Report.newBuilder().setName("bo").addPeerUrls(peerUrl(bo).toString());
    try (var directory = DataDirectory.open(bo.dataDir())) {
      blank.setIncarnation(directory.incarnation());
    }
    get(founder.member().discovery().admit(blank.build()));
    List<Long> ids = founder.member().status().members().stream().map(MemberInfo::id).toList();

    assertThat(failure(bo.with("name", "renamed"))).contains("was added as member", "that --name");
    start(bo);

    awaitVoters(founder, "ada", "bo");
    assertThat(founder.member().status().members()).map(MemberInfo::id).isEqualTo(ids);
  }

  @Test
  void whatClashesIsRefusedAndChangesNothing() throws Exception {
    Settings ada = member("ada");
    Settings stranger = member("stranger");
    Server founder = start(ada);
    get(start(stranger).ready());
    get(founder.ready());
    Settings bo = member("bo").with("join", clientUrl(ada));

    assertThat(failure(bo.with("name", "ada"))).contains("has this name", "another --name");
    assertThat(failure(bo.with("initial-advertise-peer-urls", peerUrl(ada))))
        .contains("is this member's too");
    assertThat(failure(bo.with("join", List.of(peerUrl(ada), peerUrl(stranger)))))
        .contains("Keep the URLs of one");
    assertThat(founder.member().status().members()).hasSize(1);

    start(bo.with("join", nobody()).with("initial-advertise-peer-urls", nobody()));
    log.await("cannot dial its own peer URL", "no connection could be made");

    servers.get(1).close();
    start(stranger.with("join", peerUrl(ada)));
    log.await("Ignoring --join", "holds a cluster of this member alone");
  }

  @Test
  void onlyWhoPassesThePeersTlsCheckJoinsWhateverTheClientPortAllows() throws Exception {
    Authority peers = Authority.root("peers");
    Authority clients = Authority.root("clients");
    Settings ada = withTls(member("ada"), "peer-", peers, peers);
    ada = withTls(ada, "", clients, clients);
    Server founder = start(ada);
    get(founder.ready());
    Settings client = withTls(member("bo"), "", clients, clients).with("join", clientUrl(ada));

    assertThat(failure(client))
        .contains(peerUrl(ada) + ": this member's own peer URL begins with http://");
    assertThat(failure(withTls(client, "peer-", clients, peers)))
        .contains("it refused our certificate", "--peer-cert-file");
    assertThat(failure(member("bo").with("join", "http://" + peerUrl(ada).getAuthority())))
        .contains("needs https://");
    assertThat(founder.member().status().members()).hasSize(1);

    start(withTls(client, "peer-", peers, peers));
    awaitVoters(founder, "ada", "bo");
  }

  @Test
  void aJoinerNeedsNoUserAndThenKeepsStrangersOut() throws Exception {
    Settings ada = member("ada");
    Server founder = start(ada);
    get(founder.ready());
    Users.apply(founder.member(), Users.rootAndApp());
    Settings bo = member("bo").with("join", clientUrl(ada));

    start(bo);
    awaitVoters(founder, "ada", "bo");

    assertThat(new Json(clientUrl(bo).toString()).post("/v3/kv/range", "{\"key\":\"aw==\"}").text())
        .contains("user name is empty");
  }

  @Test
  void joinIsRefusedBesideAnotherWayToNameTheMembers() {
    Settings bo = Settings.defaults().with("join", "http://127.0.0.1:1");

    assertThatThrownBy(() -> bo.with("initial-cluster", "default=http://localhost:2380"))
        .hasMessageContaining("initial-cluster also says who the members are");
    assertThatThrownBy(() -> bo.with("listen-peer-urls", "none"))
        .hasMessageContaining("needs a peer port");
  }

  private Settings member(String name) {
    return Settings.defaults()
        .with("name", name)
        .with("data-dir", temp.resolve(name))
        .with("listen-client-urls", nobody())
        .with("listen-peer-urls", nobody());
  }

  /** The prefix is "peer-" for the peer port, and empty for the client port. */
  private Settings withTls(Settings plain, String prefix, Authority issuer, Authority trusted)
      throws Exception {
    Path folder = Files.createTempDirectory(temp, "tls");
    String urls = prefix.isEmpty() ? "listen-client-urls" : "listen-peer-urls";
    URI url = prefix.isEmpty() ? clientUrl(plain) : peerUrl(plain);
    Settings settings = plain.with(urls, "https://" + url.getAuthority());
    for (Map.Entry<String, Path> file :
        trusted.settings(folder, prefix, issuer.issue(plain.name())).entrySet())
      settings = settings.with(file.getKey(), file.getValue());
    return settings.with(prefix + "client-cert-auth", true);
  }

  private Server start(Settings settings) throws StartupException {
    Server server = Server.start(settings);
    servers.add(server);
    return server;
  }

  private String failure(Settings settings) throws StartupException {
    Server.Exit exit = get(start(settings).exited());
    assertThat(exit.failed()).isTrue();
    return exit.message();
  }

  private static void awaitVoters(Server server, String... names) {
    eventually("all vote")
        .untilAsserted(
            () ->
                assertThat(server.member().status().members())
                    .allMatch(member -> member.role() == MemberInfo.Role.VOTER)
                    .map(MemberInfo::name)
                    .containsExactlyInAnyOrder(names));
  }

  private static URI nobody() {
    return URI.create("http://127.0.0.1:" + Ports.free());
  }

  private static URI clientUrl(Settings settings) {
    return settings.listenClientUrls().get(0);
  }

  private static URI peerUrl(Settings settings) {
    return settings.listenPeerUrls().get(0);
  }
}
