package dev.witan.member;

import static dev.witan.support.Waits.eventually;
import static dev.witan.support.Waits.get;
import static dev.witan.testkit.Inside.core;
import static dev.witan.testkit.Inside.grpc;
import static dev.witan.testkit.Inside.quick;
import static dev.witan.testkit.Inside.status;
import static org.assertj.core.api.Assertions.assertThat;

import dev.witan.api.MemberInfo;
import dev.witan.api.MembershipChange;
import dev.witan.testkit.TestCluster;
import dev.witan.testkit.TestMember;
import dev.witan.wire.etcd.KVClient;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("slow")
class ResizeTest {
  private final ExecutorService threads = Executors.newCachedThreadPool();
  private final Map<TestMember, Client> clients = new LinkedHashMap<>();
  private final Queue<String> acknowledged = new ConcurrentLinkedQueue<>();

  @AfterEach
  void stopClients() {
    threads.shutdownNow();
  }

  @Test
  void aClusterGrowsIsReplacedAndShrinksWithoutFailingOrLosingAWrite() {
    try (var cluster = quick(1).realNetwork().start()) {
      attachClient(cluster, cluster.leader());
      for (int i = 0; i < 4; i++) attachClient(cluster, cluster.add());
      List<TestMember> originals = cluster.members();
      assertVoters(cluster, 5);

      for (TestMember original : originals) {
        attachClient(cluster, cluster.add());
        retire(original, original);
      }
      assertVoters(cluster, 5);
      assertThat(cluster.members()).doesNotContainAnyElementsOf(originals);

      // The leader is the hardest to lose. In turns it leaves, and is removed by another.
      for (int i = 0; i < 4; i++) {
        TestMember leader = cluster.leader();
        retire(leader, i % 2 == 0 ? leader : cluster.followers().get(0));
      }
      assertVoters(cluster, 1);

      TestMember last = cluster.leader();
      clients.remove(last).finish();
      assertThat(Keys.writesIn(Keys.current(core(last))))
          .isEqualTo(acknowledged.stream().sorted().toList());
      last.restart();
      assertThat(Keys.writesIn(Keys.current(core(last))))
          .isEqualTo(acknowledged.stream().sorted().toList());
      cluster.await("the first leaver to stop by itself", () -> !originals.get(0).isRunning());
      assertThat(originals).allSatisfy(node -> assertThat(node.fault()).isEmpty());
    }
  }

  private void attachClient(TestCluster cluster, TestMember node) {
    clients.put(
        node, new Client(KVClient.create(grpc(cluster, node), cluster.system()), node.name()));
    awaitWrites();
  }

  private void retire(TestMember leaver, TestMember asked) {
    clients.remove(leaver).finish();
    asked.change(
        asked == leaver
            ? new MembershipChange.Leave(false)
            : new MembershipChange.Remove(leaver.id()));
    eventually(leaver + " hearing of its removal").until(() -> status(leaver).isRemoved());
    awaitWrites();
  }

  /** Every client writes under every configuration. */
  private void awaitWrites() {
    clients.values().forEach(Client::awaitWrite);
  }

  private static void assertVoters(TestCluster cluster, int count) {
    assertThat(cluster.leader().change(new MembershipChange.ListMembers()).members())
        .hasSize(count)
        .allMatch(member -> member.role() == MemberInfo.Role.VOTER)
        .extracting(MemberInfo::name)
        .containsExactlyInAnyOrderElementsOf(
            cluster.members().stream().map(TestMember::name).toList());
  }

  /** Puts new keys through one member's client port, and never retries. */
  private final class Client {
    private final KVClient kv;
    private final AtomicInteger written = new AtomicInteger();
    private final CompletableFuture<Void> running;
    private volatile boolean finishing;

    Client(KVClient kv, String name) {
      this.kv = kv;
      running = CompletableFuture.runAsync(() -> write(name), threads);
    }

    private void write(String name) {
      while (!finishing) {
        String key = name + "/" + written.get();
        get(kv.put(Keys.request(key)));
        acknowledged.add(key);
        written.incrementAndGet();
      }
    }

    void awaitWrite() {
      int before = written.get();
      eventually("a write").until(() -> written.get() > before || running.isDone());
      if (running.isDone()) running.join();
    }

    void finish() {
      finishing = true;
      get(running);
      get(kv.close());
    }
  }
}
