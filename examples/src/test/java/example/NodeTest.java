package example;

import static org.assertj.core.api.Assertions.assertThat;

import com.typesafe.config.ConfigFactory;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.pekko.actor.testkit.typed.javadsl.TestProbe;
import org.apache.pekko.actor.typed.ActorSystem;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The whole service as it is deployed: three nodes, over TCP. */
class NodeTest {
  private final HttpClient http =
      HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();
  private final List<ActorSystem<Void>> nodes = new ArrayList<>();

  @TempDir Path data;

  @AfterEach
  void stopNodes() {
    nodes.forEach(ActorSystem::terminate);
    nodes.forEach(node -> node.getWhenTerminated().toCompletableFuture().join());
  }

  @Test
  void threeNodesSellOneHall() throws IOException {
    List<Integer> ports = freePorts(6);
    String cluster =
        "node1=http://localhost:%d,node2=http://localhost:%d,node3=http://localhost:%d"
            .formatted(ports.get(3), ports.get(4), ports.get(5));
    for (int node = 1; node <= 3; node++) start(node, ports.get(node - 1), cluster);

    awaitAnswer("PUT", ports.get(0), "/bookings/ada/60", "Booked. 40 seats are free.");
    awaitAnswer("PUT", ports.get(1), "/bookings/bo/60", "Refused. 40 seats are free.");
    awaitAnswer("GET", ports.get(2), "/report", "40 seats free, says node");
  }

  private void start(int node, int httpPort, String cluster) {
    var overrides =
        Map.of(
            "node", node,
            "http-port", httpPort,
            "witan.data-dir", data.resolve("node" + node).toString(),
            "witan.initial-cluster", cluster);
    var config = ConfigFactory.parseMap(overrides).withFallback(ConfigFactory.defaultApplication());
    nodes.add(ActorSystem.create(Node.behavior(), "box-office", ConfigFactory.load(config)));
  }

  private void awaitAnswer(String method, int port, String path, String expected) {
    var request =
        HttpRequest.newBuilder(URI.create("http://localhost:" + port + path))
            .method(method, HttpRequest.BodyPublishers.noBody())
            .build();
    TestProbe.create(nodes.get(0))
        .awaitAssert(
            Duration.ofSeconds(60),
            () ->
                assertThat(
                        http.sendAsync(request, HttpResponse.BodyHandlers.ofString()).join().body())
                    .startsWith(expected));
  }

  private static List<Integer> freePorts(int count) throws IOException {
    var sockets = new ArrayList<ServerSocket>();
    while (sockets.size() < count)
      sockets.add(new ServerSocket(0, 1, InetAddress.getLoopbackAddress()));
    List<Integer> ports = sockets.stream().map(ServerSocket::getLocalPort).toList();
    for (ServerSocket socket : sockets) socket.close();
    return ports;
  }
}
