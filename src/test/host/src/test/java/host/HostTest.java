package host;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.witan.Witan;
import dev.witan.api.Failed;
import dev.witan.api.Keys;
import dev.witan.api.Kv;
import dev.witan.api.Members;
import dev.witan.api.MembershipChange;
import dev.witan.api.MembershipOutcome;
import dev.witan.api.MembershipRequest;
import dev.witan.api.Settings;
import dev.witan.api.Watches;
import dev.witan.testkit.TestCluster;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.TimeUnit;
import org.apache.pekko.actor.typed.ActorSystem;
import org.apache.pekko.actor.typed.javadsl.Behaviors;
import org.apache.pekko.stream.javadsl.Sink;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Uses each part of Witan that rests on protobuf or gRPC, under the host's versions of those. */
class HostTest {
  private static final ActorSystem<Void> system = ActorSystem.create(Behaviors.empty(), "host");

  @AfterAll
  static void stop() {
    system.terminate();
  }

  @Test
  void theHostsVersionsWon() {
    for (String jar : System.getProperty("expected.jars").split(","))
      assertTrue(System.getProperty("java.class.path").contains(jar), jar);
  }

  @Test
  void aRemoteClientWorksOverTls() throws Exception {
    try (TestCluster cluster = TestCluster.builder().size(2).clientTls().simpleAuth().start()) {
      useEveryKindOfCall(cluster.client());
    }
  }

  @Test
  void aMemberIsJoinedAndCalledAtAUnixSocket(@TempDir Path directory) throws Exception {
    String socket = "unix://" + directory.resolve("clients");
    Witan founder =
        Witan.start(system, member("ada", directory).with("listen-client-urls", socket));
    Witan joiner = Witan.start(system, member("bo", directory).with("join", socket));
    Witan client = Witan.connect(system, socket);

    useEveryKindOfCall(joiner);
    useEveryKindOfCall(client);

    for (Witan witan : List.of(client, joiner, founder)) get(witan.stop());
  }

  @Test
  void theJsonRoutesWork() throws Exception {
    try (TestCluster cluster = TestCluster.builder().size(1).start()) {
      String member = cluster.leader().endpoint();
      post(member + "/v3/kv/put", "{\"key\":\"aw==\",\"value\":\"dg==\"}");

      assertTrue(post(member + "/v3/kv/range", "{\"key\":\"aw==\"}").contains("\"dg==\""));
      assertTrue(post(member + "/witan/v1/members/list", "{\"timeout\":\"5s\"}").contains("voter"));
    }
  }

  private static Settings member(String name, Path directory) {
    return Settings.defaults()
        .with("name", name)
        .with("data-dir", directory.resolve(name))
        .with("listen-peer-urls", "unix://" + directory.resolve(name + ".peers"));
  }

  private static void useEveryKindOfCall(Witan witan) throws Exception {
    get(witan.ready());
    Kv.PutReply put = get(witan.ask(replyTo -> new Kv.Put("k", "v", replyTo)));
    long revision = assertInstanceOf(Kv.Stored.class, put).revision();
    assertInstanceOf(
        Watches.Written.class,
        get(witan.watch(Keys.of("k"), revision).runWith(Sink.head(), system)));

    Kv.PutReply refused = get(witan.ask(replyTo -> new Kv.Put("k", "v", 404, replyTo)));
    assertEquals(Failed.Reason.LEASE_GONE, assertInstanceOf(Failed.class, refused).reason());

    var list = MembershipRequest.of(new MembershipChange.ListMembers());
    MembershipOutcome listed = get(witan.ask(replyTo -> new Members.Change(list, replyTo)));
    assertInstanceOf(MembershipOutcome.Ok.class, listed);
  }

  private static String post(String url, String json) throws Exception {
    var request = HttpRequest.newBuilder(URI.create(url)).version(HttpClient.Version.HTTP_1_1);
    var response =
        HttpClient.newHttpClient()
            .send(
                request.POST(HttpRequest.BodyPublishers.ofString(json)).build(),
                HttpResponse.BodyHandlers.ofString());
    assertEquals(200, response.statusCode(), response.body());
    return response.body();
  }

  private static <T> T get(CompletionStage<T> stage) throws Exception {
    return stage.toCompletableFuture().get(60, TimeUnit.SECONDS);
  }
}
