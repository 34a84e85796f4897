package dev.witan.edge;

import static dev.witan.support.JvmCluster.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.witan.support.Json;
import dev.witan.support.JvmCluster;
import dev.witan.support.JvmCluster.Node;
import java.nio.file.Path;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A refused watch makes kube-apiserver end its clients' watches and list everything again. */
class HasLeaderTest {
  private static final String CREATED = "\"created\":true";

  @TempDir Path directory;

  @Test
  void aWatchThatResumesJustAfterTheLeaderDiedIsAdmitted() {
    try (var cluster = JvmCluster.start(directory, 2, Map.of("election-timeout", "5s"))) {
      assertThat(watchAt(survivorOf(cluster))).contains(CREATED);
    }
  }

  @Test
  void aWatchIsRefusedOnceNoSuccessorHasComeForAnElectionTimeout() {
    try (var cluster = JvmCluster.start(directory, 2, Map.of("election-timeout", "300ms"))) {
      Node survivor = survivorOf(cluster);
      eventually("a refusal").until(() -> watchAt(survivor).contains("etcdserver: no leader"));
    }
  }

  private static Node survivorOf(JvmCluster cluster) {
    Node survivor = cluster.followers().get(0);
    assertThat(watchAt(survivor)).contains(CREATED);
    cluster.leader().kill();
    eventually("the leader is forgotten").until(() -> survivor.status().leader() == 0);
    return survivor;
  }

  private static String watchAt(Node node) {
    String create = "{'create_request':{'key':'YQ=='}}";
    try (Stream<String> answers =
        new Json(node.endpoint()).lines("/v3/watch", create, "Grpc-Metadata-Hasleader", "true")) {
      return answers.findFirst().orElseThrow();
    }
  }
}
