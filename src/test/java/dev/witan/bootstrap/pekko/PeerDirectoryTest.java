package dev.witan.bootstrap.pekko;

import static dev.witan.bootstrap.pekko.Attendees.awaitDoubt;
import static dev.witan.bootstrap.pekko.Attendees.awaitSure;
import static dev.witan.support.Waits.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.net.InetAddresses;
import dev.witan.bootstrap.pekko.PeerDirectory.Announcement;
import dev.witan.support.LogLines;
import java.io.IOException;
import java.net.ServerSocket;
import java.net.URI;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

@Tag("slow")
class PeerDirectoryTest {
  @RegisterExtension final LogLines log = new LogLines();
  @RegisterExtension final Attendees attendees = new Attendees();

  @Test
  void processesMeetWithoutTheAbsentOneAndAgainAfterKills() {
    var bo = attendees.open(attendees.listing("bo", 2, 1, 2, 3));
    var cy = attendees.open(attendees.listing("cy", 3, 1, 2, 3));
    for (PeerDirectory each : List.of(bo, cy))
      awaitDoubt(each, List.of("bo", "cy"), "127.0.0.1:" + attendees.port, "nothing listens");

    var ada = attendees.open(attendees.listing("ada", 1, 1, 2, 3));
    awaitSure(List.of("ada", "bo", "cy"), ada, bo, cy);
    assertThat(cy.knownPeers().announcements())
        .contains(new Announcement("ada", List.of(URI.create("http://127.0.0.1:2380"))));

    // The one that stays dead must be downed, or the other's former self is never removed.
    ada.crash();
    bo.crash();
    var di = attendees.open(attendees.listing("di", 2, 2, 3));
    awaitSure(List.of("cy", "di"), di);
    awaitDoubt(cy, List.of("cy", "di"), "127.0.0.1:" + attendees.port);
  }

  @Test
  void aSilentProcessIsDroppedAndTheOthersCarryOn() throws IOException {
    var ada = attendees.open(attendees.listing("ada", 1, 1, 2, 3));
    var bo = attendees.open(attendees.listing("bo", 2, 1, 2, 3));
    var cy = attendees.open(attendees.listing("cy", 3, 1, 2, 3));
    awaitSure(List.of("ada", "bo", "cy"), ada, bo, cy);
    int restarts = log.all().size();

    ada.crash();
    try (var unused = listen(attendees.port)) {
      for (PeerDirectory each : List.of(bo, cy)) awaitDoubt(each, List.of("bo", "cy"), "127.0.0.1");
    }
    assertThat(log.all()).hasSize(restarts);
  }

  @Test
  void aPortInUseIsADoubtUntilItIsFreeAndClosingLeavesNothing() throws IOException {
    PeerDirectory ada;
    try (var unused = listen(attendees.clusterPort)) {
      ada = attendees.open(attendees.listing("ada", 1, 1));
      awaitDoubt(ada, List.of("ada"), "Cannot listen", "--discovery-cluster-port");
    }
    awaitSure(List.of("ada"), ada);
    assertThat(meetingThreads()).isNotEmpty();

    ada.close();
    listen(attendees.port).close();
    listen(attendees.clusterPort).close();
    eventually("the threads end").untilAsserted(() -> assertThat(meetingThreads()).isEmpty());
    assertThat(ada.knownPeers().doubts()).containsExactly("Discovery has stopped.");
  }

  @Test
  void aProcessWithAnotherTokenIsNotMet() {
    var ada = attendees.open(attendees.listing("ada", 1, 1, 2));
    var bo = attendees.open(attendees.listing("bo", 2, 1, 2).with("initial-cluster-token", "b"));
    awaitDoubt(ada, List.of("ada"), "127.0.0.2", "another --initial-cluster-token");
    awaitDoubt(bo, List.of("bo"), "127.0.0.1", "another --initial-cluster-token");
  }

  private static ServerSocket listen(int port) throws IOException {
    return new ServerSocket(port, 1, InetAddresses.forString("127.0.0.1"));
  }

  private static List<String> meetingThreads() {
    return Thread.getAllStackTraces().keySet().stream()
        .map(Thread::getName)
        .filter(name -> name.matches("witan-(meeting|directory).*"))
        .toList();
  }
}
