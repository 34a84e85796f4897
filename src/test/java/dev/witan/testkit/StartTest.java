package dev.witan.testkit;

import static org.assertj.core.api.Assertions.assertThat;

import dev.witan.Witan;
import dev.witan.api.Kv;
import java.util.List;
import org.junit.jupiter.api.Test;

class StartTest {
  @Test
  void aWriteThroughTheClientIsReadAtEveryMemberAfterACrashAndARestart() {
    for (var builder :
        List.of(TestCluster.builder(), TestCluster.builder().clientTls().peerTls().jwtAuth()))
      try (var cluster = builder.start()) {
        assertThat(
                cluster
                    .client()
                    .<Kv.PutReply>ask(to -> new Kv.Put("k", "v", to))
                    .toCompletableFuture()
                    .join())
            .isInstanceOf(Kv.Stored.class);
        TestMember leader = cluster.leader();
        leader.crash();
        assertThat(cluster.leader()).isNotSameAs(leader);
        leader.restart();
        cluster.isolate(cluster.leader());
        cluster.leader();
        cluster.heal();
        for (TestMember member : cluster.members())
          for (Witan witan : List.of(member.embedded(), member.bridge().client()))
            assertThat(
                    witan.<Kv.GetReply>ask(to -> new Kv.Get("k", to)).toCompletableFuture().join())
                .isInstanceOf(Kv.Found.class);
      }
  }
}
