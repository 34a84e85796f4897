package dev.witan.coordination;

import static dev.witan.coordination.Hosts.PREFIX;
import static dev.witan.coordination.Hosts.lease;
import static dev.witan.coordination.Hosts.remote;
import static dev.witan.support.Waits.get;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.witan.Witan;
import dev.witan.api.Keys;
import dev.witan.api.Settings;
import dev.witan.support.LogLines;
import dev.witan.support.Ports;
import dev.witan.testkit.TestCluster;
import java.nio.file.Path;
import java.util.List;
import org.apache.pekko.coordination.lease.LeaseException;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

@Tag("slow")
class LeaseSetUpTest {
  /** Of Pekko's three users of a lease, this one asks for it last. */
  private static final String SHARDING = "pekko.cluster.sharding.use-lease = witan-lease";

  @TempDir static Path directory;

  @RegisterExtension final Hosts hosts = new Hosts();
  @RegisterExtension final LogLines log = new LogLines();

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          endpoints = []                            | endpoints is no setting of the lease
          client.endpoint = x                       | Unknown client setting endpoint
          client.user = ada                         | endpoints
          client.user = ada, start-member = on      | both client settings and start-member
          key-prefix = ""                           | key-prefix is empty
          heartbeat-interval = 3                    | heartbeat-interval is 3. Give at least 100ms
          heartbeat-interval = 4m                   | less than half heartbeat-timeout
          """)
  void aWrongSectionStopsTheHostFromStarting(String section, String cause) {
    assertThatThrownBy(() -> hosts.start(SHARDING, "witan-lease { %s }".formatted(section)))
        .hasMessageContaining(cause);
  }

  @Test
  void aSectionThatIsNotUsedIsLeftAlone() {
    var host = hosts.start("witan-lease.misspelt = 1");

    assertThatThrownBy(() -> lease(host, "job", "ada")).hasMessageContaining("misspelt");
  }

  @Test
  void aClusterNodeMayNotFoundAStoreOfItsOwn() {
    assertThatThrownBy(
            () ->
                hosts.start(
                    PekkoClusterTest.NODE,
                    "witan-lease.start-member = on",
                    "witan.data-dir = \"%s\"".formatted(directory.resolve("alone")),
                    "witan.listen-peer-urls = \"http://127.0.0.1:%d\"".formatted(Ports.free())))
        .hasMessageContaining("this node's member is alone");
  }

  @Test
  void aClusterNodeMayJoinTheStoreOfOthers() {
    try (var cluster = TestCluster.builder().size(1).realNetwork().start()) {
      var host =
          hosts.start(
              PekkoClusterTest.NODE,
              "witan-lease { start-member = on, lease-operation-timeout = 30s }",
              "witan.join = \"%s\"".formatted(cluster.member(0).peerUrl()),
              "witan.data-dir = \"%s\"".formatted(directory.resolve("joiner")),
              "witan.listen-peer-urls = \"http://127.0.0.1:%d\"".formatted(Ports.free()));

      assertThat(get(lease(host, "job", "ada").acquire())).isTrue();
      assertThat(Hosts.keys(cluster.client(), "job")).hasSize(1);
    }
  }

  @Test
  void whatOnlyTheStoreCanTellIsLoggedBeforeAnyLeaseIsAskedFor() {
    try (var cluster = TestCluster.builder().size(1).simpleAuth().start()) {
      cluster.addUser("shop", "secret", Keys.prefix(PREFIX));
      String endpoint = remote(cluster.member(0).endpoint());
      String user = "witan-lease.client { user = shop, password = secret }";
      var right = hosts.start(SHARDING, endpoint, user);
      assertThat(get(lease(right, "job", "ada").acquire())).isTrue();

      hosts.start(SHARDING, endpoint, user, "witan-lease.client.password = wrong");
      log.await("cannot be acquired", "authentication failed", "Check the credentials");

      hosts.start(SHARDING, endpoint, user, "witan-lease.key-prefix = /other/");
      log.await("under /other/ cannot be acquired", "permission denied");

      var bridge = cluster.member(0).bridge();
      bridge.blackhole();
      hosts.start(
          SHARDING, remote(bridge.endpoint()), user, "witan-lease.lease-operation-timeout = 100ms");
      log.await("cannot be acquired", "Check the endpoints");
    }
  }

  @Test
  void itFollowsTheHostsMemberThroughStartsAndStops() {
    var host = hosts.start(SHARDING, "witan-lease.lease-operation-timeout = 1s");
    WitanLease ada = lease(host, "job", "ada");
    assertThatThrownBy(() -> get(ada.acquire()))
        .hasCauseInstanceOf(LeaseException.class)
        .hasMessageContaining("call Witan.start");
    log.await("cannot be acquired", "call Witan.start");
    Settings settings =
        Settings.of(host.settings().config()).with("data-dir", directory.resolve("restarted"));

    long token = 0;
    for (int start = 0; start < 2; start++) {
      Witan witan = Witan.start(host, settings);
      get(witan.ready());
      assertThat(get(ada.acquire())).isTrue();
      assertThat(ada.fencingToken().orElseThrow()).isGreaterThan(token);
      token = ada.fencingToken().orElseThrow();
      get(witan.stop());
      assertThat(ada.checkLease()).isFalse();
    }
  }

  @Test
  void everyNodeStartsItsMemberThoughOnlyOneAsksForALease() {
    String founders =
        "a=http://127.0.0.1:%d,b=http://127.0.0.1:%d".formatted(Ports.free(), Ports.free());
    var nodes =
        List.of("a", "b").stream()
            .map(
                name ->
                    hosts.start(
                        SHARDING,
                        "witan-lease { start-member = on, lease-operation-timeout = 30s }",
                        "witan { name = %s, data-dir = \"%s\", initial-cluster = \"%s\" }"
                            .formatted(name, directory.resolve(name), founders)))
            .toList();

    assertThat(get(lease(nodes.get(0), "job", "ada").acquire())).isTrue();
    assertThat(get(lease(nodes.get(1), "job", "bo").acquire())).isFalse();
  }
}
