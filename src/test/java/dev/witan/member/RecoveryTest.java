package dev.witan.member;

import static dev.witan.support.JvmCluster.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.witan.api.MemberInfo;
import dev.witan.api.MembershipChange;
import dev.witan.support.JvmCluster;
import dev.witan.support.JvmCluster.Node;
import dev.witan.support.Ports;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What starts and stops do to membership, which the simulation leaves out. */
class RecoveryTest {
  @TempDir Path directory;

  @Test
  void aMemberThatMissedAChangeOfAddressesStillCatchesUp() {
    try (var cluster = JvmCluster.start(directory, 3)) {
      Node mover = cluster.leader();
      Node absent = cluster.followers().get(0);
      Node other = cluster.followers().get(1);
      absent.stop();
      String moved = "http://127.0.0.1:" + Ports.free();
      mover.change(new MembershipChange.UpdatePeerUrls(mover.id(), List.of(moved)));
      mover.stop();
      mover.start(Map.of("listen-peer-urls", moved));
      other.stop();
      other.start(Map.of("listen-peer-urls", other.peerUrl() + "," + mover.peerUrl()));
      mover.change(new MembershipChange.TransferLeadership(OptionalLong.of(mover.id())));

      absent.start();

      eventually("the new address")
          .until(() -> absent.status().configuration().equals(mover.status().configuration()));
    }
  }

  @Test
  void forcingIsRefusedWhileAQuorumAnswersAndKeepsTheRecordedAddress() {
    try (var cluster = JvmCluster.start(directory, 3)) {
      Node survivor = cluster.leader();
      Node other = cluster.followers().get(0);
      String renamed = survivor.peerUrl().replace("127.0.0.1", "localhost");
      survivor.change(new MembershipChange.UpdatePeerUrls(survivor.id(), List.of(renamed)));
      cluster.killAll();
      other.start();

      assertThatThrownBy(() -> survivor.start(Map.of("force-new-cluster", true)))
          .hasMessageContaining("a quorum of the old one answers");

      other.kill();
      survivor.start();
      assertThat(cluster.leader().status().members())
          .singleElement()
          .extracting(MemberInfo::peerUrls)
          .isEqualTo(List.of(URI.create(renamed)));
    }
  }

  @Test
  void aDeletionThatWasAskedForSurvivesACrash() throws IOException {
    try (var cluster = JvmCluster.start(directory.resolve("live"), 2)) {
      Node leaver = cluster.followers().get(0);
      leaver.change(new MembershipChange.Leave(true));
      eventually("the record")
          .until(
              () ->
                  Files.readString(leaver.dataDir().resolve("witan.identity"))
                      .contains("DISCARDED"));
      Path crashed = directory.resolve("crashed");
      try (var files = Files.walk(leaver.dataDir())) {
        for (Path file : files.toList())
          Files.copy(file, crashed.resolve(leaver.dataDir().relativize(file)));
      }
      leaver.stop();

      assertThatThrownBy(() -> leaver.start(Map.of("data-dir", crashed)))
          .hasMessageContaining("was removed");
      assertThat(crashed.resolve("journal")).isEmptyDirectory();
    }
  }
}
