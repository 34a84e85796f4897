package dev.witan.edge.auth;

import static dev.witan.testkit.Inside.core;
import static dev.witan.testkit.Inside.crashAll;
import static dev.witan.testkit.Inside.port;
import static dev.witan.testkit.Inside.quick;
import static dev.witan.testkit.Inside.snapshots;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import ch.qos.logback.classic.Level;
import ch.qos.logback.classic.Logger;
import ch.qos.logback.classic.spi.ILoggingEvent;
import ch.qos.logback.classic.spi.ThrowableProxyUtil;
import ch.qos.logback.core.Appender;
import ch.qos.logback.core.AppenderBase;
import com.google.common.collect.Iterables;
import com.google.common.collect.Lists;
import com.google.protobuf.ByteString;
import dev.witan.edge.EdgeFixture;
import dev.witan.member.local.LocalMember;
import dev.witan.store.auth.Access;
import dev.witan.support.Authority;
import dev.witan.support.Json;
import dev.witan.support.Ports;
import dev.witan.support.Rpc;
import dev.witan.support.Users;
import dev.witan.support.Waits;
import dev.witan.testkit.TestCluster;
import dev.witan.testkit.TestMember;
import dev.witan.wire.Result;
import dev.witan.wire.etcd.PutRequest;
import dev.witan.wire.etcd.RangeRequest;
import dev.witan.wire.etcd.SnapshotRequest;
import dev.witan.wire.etcd.SnapshotResponse;
import dev.witan.wire.etcd.WatchCreateRequest;
import dev.witan.wire.etcd.WatchRequest;
import dev.witan.wire.etcd.WatchResponse;
import dev.witan.wire.store.Command;
import io.grpc.TlsChannelCredentials;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.security.KeyStore;
import java.security.cert.X509Certificate;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.stream.Stream;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManagerFactory;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.slf4j.LoggerFactory;

/** Auth on whole members. Each test leaves all of them running, with auth on. */
class AuthClusterTest {
  private static final RangeRequest READ =
      RangeRequest.newBuilder().setKey(EdgeFixture.bytes("app/a")).setSerializable(true).build();

  @TempDir static Path directory;
  private static TestCluster cluster;

  @BeforeAll
  static void start() {
    cluster =
        quick(3)
            .setting("bcrypt-cost", 4)
            .setting("snapshot-count", 20)
            .setting("snapshot-catchup-entries", 1)
            .start();
    Users.apply(leader(), Users.rootAndApp());
  }

  @AfterAll
  static void stop() {
    cluster.close();
  }

  @Test
  void aTokenWorksOnEveryMemberUntilItsPasswordItsUserOrAuthGoes() {
    for (List<Command> voiding :
        List.of(
            List.of(Users.changePassword("app")),
            List.of(Users.delete("app"), Users.add("app"), Users.grantRole("app", "app")),
            List.of(Users.enable(false), Users.enable(true)))) {
      String old = login(cluster.followers().get(0), "app");
      assertThat(cluster.members()).map(node -> read(node, old)).containsOnly("ok");

      Users.apply(leader(), voiding);
      cluster.members().forEach(node -> Waits.ok(core(node).linearizableView(Waits.PATIENCE)));

      assertThat(cluster.members()).map(node -> read(node, old)).containsOnly(AuthFixture.INVALID);
    }
  }

  @Test
  void usersAndTokensReachAMemberByASnapshotInFilesThatOnlyTheOwnerReads() throws Exception {
    TestMember absent = cluster.followers().get(0);
    absent.stop();
    Users.apply(leader(), Users.confined("late", "app/"));
    String token = login(cluster.leader(), "late");
    for (int i = 0; i < 45; i++)
      Users.apply(leader(), Command.newBuilder().setPut(EdgeFixture.putOf("filler", "")).build());

    absent.restart();
    cluster.leader();

    assertThat(read(absent, token)).isEqualTo("ok");
    assertThat(read(absent, "")).isEqualTo(AuthFixture.ANONYMOUS);
    assertThat(snapshots(absent)).isNotEmpty();
    // LevelDB picks its own files' modes, so it is the journal's directory that shields them.
    try (Stream<Path> entries = Files.list(absent.settings().dataDir())) {
      for (Path path :
          Iterables.concat(
              List.of(absent.settings().dataDir()), entries.toList(), snapshots(absent)))
        assertThat(PosixFilePermissions.toString(Files.getPosixFilePermissions(path)))
            .as("%s", path)
            .endsWith("------");
    }
  }

  @Test
  void aMemberThatRestartsAloneShowsNothingFromBeforeAuthWasTurnedOn() {
    Users.apply(
        leader(),
        Users.enable(false),
        Command.newBuilder().setPut(EdgeFixture.putOf("app/a", "")).build());
    List<TestMember> all = cluster.members();
    TestMember alone = cluster.leader();
    // As the last entry, this is one that the disk does not note as committed.
    Users.apply(leader(), Users.enable(true));
    crashAll(cluster);

    alone.restart();
    var json = new Json(alone.endpoint());
    var range = json.start("/v3/kv/range", AccessTable.json("{'key':<app/a>,'serializable':true}"));
    try (var rpc = new Rpc(port(alone));
        var watcher =
            rpc.open(
                WatchRequest.newBuilder()
                    .setCreateRequest(
                        WatchCreateRequest.newBuilder().setKey(READ.getKey()).setStartRevision(1))
                    .build());
        var backup = rpc.open(SnapshotRequest.getDefaultInstance())) {
      backup.halfClose();
      assertThat(json.post("/v3/maintenance/hashkv", "{}", "grpc-timeout", "100m").status())
          .isNotEqualTo(200);
      all.stream().filter(node -> node != alone).forEach(TestMember::restart);
      cluster.leader();

      assertThat(range.join().status()).isNotEqualTo(200);
      assertThat(backup.next().orElseThrow()).isInstanceOf(Result.Failed.class);
      assertThat(watcher.next().orElseThrow())
          .matches(
              first -> first.fold(answer -> ((WatchResponse) answer).getCanceled(), error -> true));
      assertThat(read(alone, Users.login(rpc, "app"))).isEqualTo("ok");
    } finally {
      all.stream().filter(node -> !node.isRunning()).forEach(TestMember::restart);
    }
  }

  @Test
  void aBackupHoldsTheUsersAndNotTheKeyOfTheTokens() {
    try (var rpc = new Rpc(port(cluster.leader()));
        var call =
            rpc.open(SnapshotRequest.getDefaultInstance(), "token", Users.login(rpc, "root"))) {
      call.halfClose();
      String backup =
          ByteString.copyFrom(
                  Lists.transform(call.rest(SnapshotResponse.class), SnapshotResponse::getBlob))
              .toString(ISO_8859_1);

      Access access = leader().localView().access();
      assertThat(backup)
          .contains(access.user("root").orThrow().getBcryptHash().toString(ISO_8859_1))
          .doesNotContain(access.tokenKey().toString(ISO_8859_1), Users.passwordOf("root"));
    }
  }

  @Test
  void aCommonNameIsTheUserOfAGrpcCallWithoutATokenAndNeverOfABrowsers() throws Exception {
    var authority = Authority.root("ca");
    Path trusted = Authority.bundle(directory.resolve("ca.crt"), authority);
    Authority.Issued serving = authority.issue("server");
    Authority.Issued client = authority.issue("app");
    Authority.Written server = serving.writeTo(directory, "server");
    Authority.Written app = client.writeTo(directory, "app");
    String root = login(cluster.leader(), "root");
    int port = Ports.free();
    TestMember node = cluster.followers().get(0);
    node.restartWith(
        Map.of(
            "listen-client-urls",
            node.endpoint() + ",https://127.0.0.1:" + port,
            "cert-file",
            server.certificate(),
            "key-file",
            server.key(),
            "trusted-ca-file",
            trusted,
            "client-cert-auth",
            true));
    cluster.leader();
    PutRequest outside = EdgeFixture.putOf("secret", "");
    PutRequest inside = EdgeFixture.putOf("app/a", "");

    try (var rpc =
        new Rpc(
            port,
            TlsChannelCredentials.newBuilder()
                .trustManager(trusted.toFile())
                .keyManager(app.certificate().toFile(), app.key().toFile())
                .build())) {
      assertThat(Users.outcome(rpc.call(inside))).isEqualTo("ok");
      assertThat(Users.outcome(rpc.call(outside))).isEqualTo(AuthFixture.DENIED);
      assertThat(Users.outcome(rpc.call(outside, "token", root))).isEqualTo("ok");
      assertThat(Users.outcome(rpc.call(inside, "token", "junk"))).isEqualTo(AuthFixture.INVALID);
      assertThat(Users.outcome(rpc.call(inside, "origin", "https://app.example")))
          .isEqualTo(AuthFixture.ANONYMOUS);
    }
    assertThat(read(node, "")).isEqualTo(AuthFixture.ANONYMOUS);
    var status =
        HttpRequest.newBuilder(URI.create("https://127.0.0.1:" + port + "/v3/maintenance/status"))
            .POST(HttpRequest.BodyPublishers.noBody());
    var feed = HttpRequest.newBuilder(URI.create("https://127.0.0.1:" + port + AccessTable.FEED));
    for (HttpRequest.Builder request : List.of(status, feed))
      assertThat(
              browser(client, serving)
                  .send(request.build(), HttpResponse.BodyHandlers.ofString())
                  .body())
          .contains(AuthFixture.ANONYMOUS);
  }

  @Test
  void noPasswordTokenOrValueReachesTheLogHoweverMalformedTheRequest() throws Exception {
    var lines = new ConcurrentLinkedQueue<String>();
    String token;
    try (var unused = listen(lines)) {
      TestMember node = cluster.followers().get(0);
      node.restart();
      cluster.leader();
      token = login(node, "root");
      var json = new Json(node.endpoint());
      for (String body :
          List.of(
              "{'name':'u','password':'hush'}",
              "{'password':['hush']}",
              "{'password':'hush",
              "hush",
              "{'key':'YQ==','value':'hush'}",
              "{'key':'YQ==','value':'hush!'}",
              "{'lease':'hush'}",
              "{'hashedPassword':'hush'}")) {
        for (String route :
            List.of("auth/authenticate", "auth/user/add", "kv/put", "lease/keepalive"))
          json.post("/v3/" + route, body, "Authorization", token);
      }
      for (String rest :
          List.of(
              "?hush=%zz HTTP/1.1\r\n",
              " hush\r\n",
              " HTTP/1.1\r\nAuthorization: Basic \"hush\r\n",
              " HTTP/1.1\r\nAuthorization hush\r\n",
              " HTTP/1.1\r\nContent-Length: hush\r\n",
              " HTTP/1.1\r\nTransfer-Encoding: chunked\r\nHost: a\r\nConnection: close\r\n\r\nhush\r\n"))
        assertThat(json.raw("POST /v3/kv/put" + rest + "Host: a\r\nConnection: close\r\n\r\n"))
            .startsWith("HTTP/1.1 ");
      try (var rpc = new Rpc(port(node))) {
        // A name that is not UTF-8.
        var garbled =
            PutRequest.newBuilder().setKey(ByteString.copyFrom("\u00ffhush", ISO_8859_1)).build();
        try (var call =
            rpc.open(
                "etcdserverpb.Auth/Authenticate",
                garbled,
                garbled,
                "authorization",
                "Basic \"hush")) {
          call.halfClose();
          assertThat(call.next().orElseThrow()).isInstanceOf(Result.Failed.class);
        }
      }
    }

    assertThat(String.join("\n", lines))
        .contains("Serving clients")
        .doesNotContain("hush", "password-of", token);
  }

  private static HttpClient browser(Authority.Issued own, Authority.Issued server)
      throws Exception {
    var store = KeyStore.getInstance("JKS");
    store.load(null, null);
    store.setKeyEntry(
        "own", own.keys().getPrivate(), new char[0], own.chain().toArray(X509Certificate[]::new));
    store.setCertificateEntry("server", server.chain().get(0));
    var keys = KeyManagerFactory.getInstance("SunX509");
    keys.init(store, new char[0]);
    var trust = TrustManagerFactory.getInstance("PKIX");
    trust.init(store);
    var context = SSLContext.getInstance("TLS");
    context.init(keys.getKeyManagers(), trust.getTrustManagers(), null);
    return HttpClient.newBuilder().sslContext(context).build();
  }

  /** At the levels of {@code --log-level debug}. */
  private static AutoCloseable listen(Queue<String> lines) {
    var root = (Logger) LoggerFactory.getLogger(Logger.ROOT_LOGGER_NAME);
    var own = (Logger) LoggerFactory.getLogger("dev.witan");
    var appender =
        new AppenderBase<ILoggingEvent>() {
          @Override
          protected void append(ILoggingEvent event) {
            lines.add(
                event.getFormattedMessage()
                    + ThrowableProxyUtil.asString(event.getThrowableProxy()));
          }
        };
    Level before = root.getLevel();
    Appender<ILoggingEvent> console = root.getAppender("stderr");
    root.detachAppender(console);
    appender.start();
    root.addAppender(appender);
    root.setLevel(Level.WARN);
    own.setLevel(Level.DEBUG);
    return () -> {
      root.detachAppender(appender);
      root.setLevel(before);
      own.setLevel(null);
      if (console != null) root.addAppender(console);
    };
  }

  private static LocalMember leader() {
    return core(cluster.leader());
  }

  private static String login(TestMember node, String user) {
    try (var rpc = new Rpc(port(node))) {
      return Users.login(rpc, user);
    }
  }

  private static String read(TestMember node, String token) {
    try (var rpc = new Rpc(port(node))) {
      return Users.outcome(rpc.call(READ, "token", token));
    }
  }
}
