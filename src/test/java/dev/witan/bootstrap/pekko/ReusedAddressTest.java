package dev.witan.bootstrap.pekko;

import static dev.witan.support.Waits.eventually;
import static dev.witan.support.Waits.get;
import static org.assertj.core.api.Assertions.assertThat;

import com.typesafe.config.ConfigFactory;
import dev.witan.api.Settings;
import dev.witan.server.Server;
import dev.witan.support.Json;
import dev.witan.support.LogLines;
import dev.witan.support.Ports;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

/** Over TCP, where a dial succeeds whoever has the address by now. */
@Tag("slow")
class ReusedAddressTest {
  @RegisterExtension final LogLines log = new LogLines();
  @TempDir Path directory;

  private final List<Server> servers = new ArrayList<>();
  private final List<Integer> contactPorts = ports();
  private final List<Integer> clientPorts = ports();

  @AfterEach
  void stop() {
    servers.parallelStream().forEach(Server::crash);
  }

  @Test
  void aMemberWhoseAddressANewcomerTookIsFoundAtItsNewOne() throws Exception {
    List<Integer> peerPorts = ports();
    for (int n = 0; n < 3; n++) start(n, peerPorts.get(n));
    for (Server server : servers) get(server.ready());
    int mover = servers.get(2).member().status().leads() ? 1 : 2;
    servers.get(mover).close();

    Server newcomer = start(3, peerPorts.get(mover));
    log.await("is on record with this peer URL");
    Json.Reply listed = new Json(url(clientPorts.get(3))).post("/v3/cluster/member/list", "{}");
    Server moved = start(mover, peerPorts.get(3));

    get(moved.ready());
    get(newcomer.ready());
    eventually("four members").until(() -> moved.member().status().members().size() == 4);
    assertThat(listed.text()).as("a blank member's list of members").contains("no leader");
  }

  private Server start(int ordinal, int peerPort) throws Exception {
    var given = new HashMap<String, Object>();
    given.put("name", "w-" + ordinal);
    given.put("data-dir", directory.resolve("w-" + ordinal).toString());
    given.put("listen-client-urls", url(clientPorts.get(ordinal)));
    given.put("listen-peer-urls", url(peerPort));
    given.put("discovery", "config");
    given.put("discovery-port", contactPorts.get(ordinal));
    given.put("discovery-cluster-port", 0);
    given.put(
        "discovery-endpoints",
        contactPorts.stream().limit(Math.max(3, ordinal + 1)).map(p -> "127.0.0.1:" + p).toList());
    servers.add(Server.start(Settings.of(ConfigFactory.parseMap(given).atKey("witan"))));
    return servers.get(servers.size() - 1);
  }

  private static String url(int port) {
    return "http://127.0.0.1:" + port;
  }

  private static List<Integer> ports() {
    return Stream.generate(Ports::free).limit(4).toList();
  }
}
