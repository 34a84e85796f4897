package dev.witan.member.start;

import static dev.witan.support.Waits.eventually;
import static dev.witan.testkit.Inside.crashAll;
import static dev.witan.testkit.Inside.quick;
import static dev.witan.testkit.Inside.status;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.witan.api.MemberInfo;
import dev.witan.api.MembershipChange;
import dev.witan.support.Ports;
import dev.witan.testkit.TestMember;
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
    try (var cluster = quick(3).realNetwork().start()) {
      TestMember mover = cluster.leader();
      TestMember absent = cluster.followers().get(0);
      TestMember other = cluster.followers().get(1);
      absent.stop();
      String moved = "http://127.0.0.1:" + Ports.free();
      mover.change(new MembershipChange.UpdatePeerUrls(mover.id(), List.of(moved)));
      mover.restartWith(Map.of("listen-peer-urls", moved));
      other.restartWith(Map.of("listen-peer-urls", other.peerUrl() + "," + mover.peerUrl()));
      mover.change(new MembershipChange.TransferLeadership(OptionalLong.of(mover.id())));

      absent.restart();

      eventually("the new address")
          .until(() -> status(absent).configuration().equals(status(mover).configuration()));
    }
  }

  @Test
  void forcingIsRefusedWhileAQuorumAnswersAndKeepsTheRecordedAddress() {
    try (var cluster = quick(3).realNetwork().start()) {
      TestMember survivor = cluster.leader();
      TestMember other = cluster.followers().get(0);
      String renamed = survivor.peerUrl().replace("127.0.0.1", "localhost");
      survivor.change(new MembershipChange.UpdatePeerUrls(survivor.id(), List.of(renamed)));
      crashAll(cluster);
      other.restart();

      assertThatThrownBy(() -> survivor.restartWith(Map.of("force-new-cluster", true)))
          .hasMessageContaining("a quorum of the old one answers");

      other.crash();
      survivor.restart();
      assertThat(status(cluster.leader()).members())
          .singleElement()
          .extracting(MemberInfo::peerUrls)
          .isEqualTo(List.of(URI.create(renamed)));
    }
  }

  @Test
  void aDeletionThatWasAskedForSurvivesACrash() throws IOException {
    try (var cluster = quick(2).start()) {
      TestMember leaver = cluster.followers().get(0);
      leaver.change(new MembershipChange.Leave(true));
      eventually("the record")
          .until(
              () ->
                  Files.readString(leaver.settings().dataDir().resolve("witan.identity"))
                      .contains("DISCARDED"));
      Path crashed = directory.resolve("crashed");
      try (var files = Files.walk(leaver.settings().dataDir())) {
        for (Path file : files.toList())
          Files.copy(file, crashed.resolve(leaver.settings().dataDir().relativize(file)));
      }
      leaver.stop();

      assertThatThrownBy(() -> leaver.restartWith(Map.of("data-dir", crashed)))
          .hasMessageContaining("was removed");
      assertThat(crashed.resolve("journal")).isEmptyDirectory();
    }
  }
}
