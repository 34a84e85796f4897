package dev.witan.interop;

import dev.witan.support.ProcessCluster;
import dev.witan.support.Rpc;
import java.io.IOException;
import java.nio.file.Path;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

/**
 * For another or a longer run, set {@code -Ddifferential.seed} or {@code -Ddifferential.requests}.
 */
@Tag("interop")
class DifferentialIT {
  private static final long SEED = Long.getLong("differential.seed", 1);
  private static final int REQUESTS = Integer.getInteger("differential.requests", 7000);

  @RegisterExtension @AutoClose final ProcessCluster cluster = ProcessCluster.start(1);

  @Test
  void randomRequestsGetTheSameAnswersAsFromEtcd(@TempDir Path directory) throws IOException {
    try (var etcd = new Etcd(directory);
        var toEtcd = new Rpc(etcd.port());
        var toWitan = new Rpc(cluster.leader().clientPort())) {
      new Differential(toEtcd, toWitan).run(SEED, REQUESTS);
    }
  }
}
