package dev.witan.bootstrap.pekko;

import static dev.witan.bootstrap.pekko.Attendees.awaitDoubt;
import static dev.witan.bootstrap.pekko.Attendees.awaitSure;
import static org.assertj.core.api.Assertions.assertThat;

import dev.witan.support.LogLines;
import dev.witan.support.NoTls;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Each process looks up a name of its own, so that a test can show each a different world. */
@Tag("slow")
class DnsDirectoryTest {
  @RegisterExtension final LogLines log = new LogLines();
  @RegisterExtension final Attendees attendees = new Attendees();

  @Test
  void twoClustersMergeIntoThatOfTheLowestAddressAndTheUnlistedKeepTheirCards() throws IOException {
    try (var dns = new NameServer(attendees.port)) {
      dns.list("west.test", 1);
      dns.list("east.test", 2);
      var ada = open("ada", 1, "west.test", dns);
      var bo = open("bo", 2, "east.test", dns);
      var cy = open("cy", 3, "east.test", dns);
      awaitSure(List.of("ada"), ada);
      awaitSure(List.of("bo", "cy"), bo);
      dns.list("east.test", 2, 3);
      awaitSure(List.of("bo", "cy"), bo, cy);

      dns.list("west.test", 1, 2, 3);
      dns.list("east.test", 1, 2, 3);
      awaitSure(List.of("ada", "bo", "cy"), ada, bo, cy);
      assertThat(log.all())
          .filteredOn(line -> line.startsWith("Discovery starts again"))
          .hasSize(2)
          .allMatch(line -> line.contains("127.0.0.1:" + attendees.port + " meets elsewhere"));

      dns.list("east.test", 1, 2);
      awaitDoubt(cy, List.of("ada", "bo", "cy"), "is not yet among the addresses of east.test");
      awaitSure(List.of("ada", "bo", "cy"), bo);
    }
  }

  @Test
  void aClusterThatNobodyCanFindGivesWayThoughItsAddressIsLowest() throws IOException {
    try (var dns = new NameServer(attendees.port)) {
      dns.list("_contact._tcp.west.test", 1);
      dns.list("_contact._tcp.east.test", 2);
      var ada = open("ada", 1, "_contact._tcp.west.test", dns);
      var bo = open("bo", 2, "_contact._tcp.east.test", dns);
      awaitSure(List.of("ada"), ada);
      awaitSure(List.of("bo"), bo);

      dns.list("_contact._tcp.west.test", 2);
      awaitSure(List.of("ada", "bo"), bo);
      log.await("127.0.0.2", "meets elsewhere");
    }
  }

  private PeerDirectory open(String name, int place, String dnsName, NameServer dns) {
    return attendees.open(
        attendees.settings(name, place, Map.of("discovery", "dns", "discovery-dns-name", dnsName)),
        NoTls.TLS,
        dns.config());
  }
}
