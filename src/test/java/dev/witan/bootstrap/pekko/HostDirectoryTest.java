package dev.witan.bootstrap.pekko;

import static dev.witan.bootstrap.pekko.Attendees.awaitSure;
import static dev.witan.support.Waits.eventually;
import static dev.witan.support.Waits.get;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.typesafe.config.ConfigFactory;
import dev.witan.api.Settings;
import dev.witan.member.observe.MemberLog;
import dev.witan.net.OwnClasses;
import dev.witan.support.NoTls;
import java.util.List;
import java.util.Map;
import org.apache.pekko.actor.ActorSystem;
import org.apache.pekko.cluster.Cluster;
import org.apache.pekko.cluster.MemberStatus;
import org.apache.pekko.http.javadsl.Http;
import org.apache.pekko.http.javadsl.model.HttpRequest;
import org.apache.pekko.management.cluster.bootstrap.ClusterBootstrap;
import org.apache.pekko.management.javadsl.PekkoManagement;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** A meeting as a guest in a Pekko service. */
class HostDirectoryTest {
  @RegisterExtension final Attendees attendees = new Attendees();

  @Test
  void bothRunOnTheirDefaultPortsAndNeitherSeesTheOther() {
    // The ports are fixed, so the address must be this test's alone.
    String ip = "127.76.%d.%d".formatted(attendees.port / 250, 1 + attendees.port % 250);
    var config =
        ConfigFactory.parseString(
            """
            pekko.actor.provider = cluster
            pekko.coordinated-shutdown.run-by-actor-system-terminate = off
            pekko.remote.artery.canonical.hostname = "%1$s"
            pekko.management.http.hostname = "%1$s"
            pekko.discovery.method = config
            pekko.discovery.config.services.host.endpoints = [{host = "%1$s", port = 7626}]
            pekko.management.cluster.bootstrap.contact-point.probe-interval = 100ms
            pekko.management.cluster.bootstrap.contact-point-discovery {
              required-contact-point-nr = 1
              stable-margin = 0s
            }
            witan {
              name = ada
              founders = ada
              discovery = config
              discovery-address = "%1$s"
              discovery-endpoints = "%1$s"
            }
            """
                .formatted(ip));
    PeerDirectory meeting = attendees.open(Settings.of(config));
    var host = ActorSystem.create("host", config.withFallback(ConfigFactory.defaultReference()));
    try {
      get(PekkoManagement.get(host).start());
      ClusterBootstrap.get(host).start();
      var cluster = Cluster.get(host);
      eventually("the host is up")
          .until(() -> cluster.selfMember().status().equals(MemberStatus.up()));
      awaitSure(List.of("ada"), meeting);

      assertThat(cluster.state().getMembers()).containsExactly(cluster.selfMember());
      assertThat(cluster.selfMember().getRoles()).containsExactly("dc-default");
      var card = meeting.knownPeers().announcements().get(0);
      var venue =
          new ClusterSystemFactory(
              Settings.of(config), card, NoTls.TLS, OwnClasses.LOADER, ConfigFactory.empty());
      String guest = venue.seedNodesUrl(new ContactPoint(ip, 7627));
      assertThat(status(host, guest)).isEqualTo(200);
      assertThat(status(host, guest.replace("bootstrap/seed-nodes", "alive"))).isEqualTo(404);

      meeting.close();
      assertThat(status(host, "http://" + ip + ":7626/alive")).isEqualTo(200);
    } finally {
      host.terminate();
      get(host.getWhenTerminated());
    }
  }

  @Test
  void aHostWithoutTheLibrariesIsToldWhichToAdd() {
    Settings settings = attendees.settings("witan-0", 1, Map.of("discovery", "kubernetes-api"));
    ClassLoader bare = ClassLoader.getPlatformClassLoader();
    assertThatThrownBy(
            () -> PekkoPeerDirectory.open(settings, NoTls.TLS, bare, new MemberLog("ada")))
        .hasMessageContainingAll(
            "pekko-management-cluster-bootstrap_2.13", "pekko-http-spray-json_2.13")
        .hasMessageNotContaining("kubernetes");
  }

  private static int status(ActorSystem client, String url) {
    var response = get(Http.get(client).singleRequest(HttpRequest.GET(url)));
    response.discardEntityBytes(client);
    return response.status().intValue();
  }
}
