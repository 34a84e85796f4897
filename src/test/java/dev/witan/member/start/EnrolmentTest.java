package dev.witan.member.start;

import static org.assertj.core.api.Assertions.assertThat;

import com.typesafe.config.ConfigFactory;
import dev.witan.api.Settings;
import dev.witan.journal.DataDirectory;
import dev.witan.member.DiscoveryHandle;
import dev.witan.member.observe.MemberLog;
import dev.witan.memory.HeapShares;
import dev.witan.store.machine.MachineCatalog;
import dev.witan.support.Journals;
import dev.witan.wire.log.Configuration;
import dev.witan.wire.log.SnapshotMeta;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class EnrolmentTest {
  @Test
  void srvRecordsThatNobodyLookedUpFoundNoCluster() {
    assertThat(
            InitialCluster.fault(Settings.defaults().with("discovery-srv", "example.test"))
                .orElseThrow())
        .contains("would found a cluster alone");
  }

  @Test
  void aLeftOverSettingCannotForceAClusterOutOfANewcomersPartialLog(@TempDir Path path)
      throws Exception {
    var given =
        Map.of(
            "name", "w-0",
            "discovery", "config",
            "discovery-address", "127.0.0.1",
            "discovery-endpoints", "127.0.0.1",
            "force-new-cluster-from", "w-0");
    try (var directory = DataDirectory.open(path)) {
      var resources =
          new Resources(
              Settings.of(ConfigFactory.parseMap(given).atKey("witan")),
              directory,
              null,
              HeapShares.ofThisJvm(),
              null,
              Runnable::run,
              (delay, task) -> {},
              new MemberLog("w-0"),
              MachineCatalog.EMPTY,
              new StartIdentity.Assigned(Configuration.newBuilder().setClusterId(7).build(), 1));
      Enrolment.resolve(resources, Journals.replay(SnapshotMeta.getDefaultInstance(), List.of()));
      assertThat(new DiscoveryHandle(null, null, resources).mayForce()).isFalse();
    }
  }
}
