package dev.witan.edge.rpc;

import static dev.witan.support.Waits.eventually;
import static dev.witan.testkit.Inside.quick;
import static dev.witan.testkit.Inside.status;
import static org.assertj.core.api.Assertions.assertThat;

import dev.witan.support.Json;
import dev.witan.testkit.TestCluster;
import dev.witan.testkit.TestMember;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** A refused watch makes kube-apiserver end its clients' watches and list everything again. */
class HasLeaderTest {
  private static final String CREATED = "\"created\":true";

  @Test
  void aWatchThatResumesJustAfterTheLeaderDiedIsAdmitted() {
    try (var cluster = quick(2).realNetwork().setting("election-timeout", "5s").start()) {
      assertThat(watchAt(survivorOf(cluster))).contains(CREATED);
    }
  }

  @Test
  void aWatchIsRefusedOnceNoSuccessorHasComeForAnElectionTimeout() {
    try (var cluster = quick(2).realNetwork().setting("election-timeout", "300ms").start()) {
      TestMember survivor = survivorOf(cluster);
      eventually("a refusal").until(() -> watchAt(survivor).contains("etcdserver: no leader"));
    }
  }

  private static TestMember survivorOf(TestCluster cluster) {
    TestMember survivor = cluster.followers().get(0);
    assertThat(watchAt(survivor)).contains(CREATED);
    cluster.leader().crash();
    eventually("the leader is forgotten").until(() -> status(survivor).leader() == 0);
    return survivor;
  }

  private static String watchAt(TestMember node) {
    String create = "{'create_request':{'key':'YQ=='}}";
    try (Stream<String> answers =
        new Json(node.endpoint()).lines("/v3/watch", create, "Grpc-Metadata-Hasleader", "true")) {
      return answers.findFirst().orElseThrow();
    }
  }
}
