package dev.witan.faults;

import static org.assertj.core.api.Assertions.assertThat;

import dev.witan.raft.config.ProtocolVersion;
import dev.witan.support.Program;
import dev.witan.wire.etcd.StatusResponse;
import java.nio.file.Path;

/**
 * Takes a cluster from the released jar to this build, one member at a time. On the way each
 * version leads the other and sends it a snapshot.
 *
 * @param awaitLife waits until the workloads have succeeded some more
 */
record RollingUpgrade(
    Path released, Nodes nodes, Nemesis nemesis, Recorder recorder, Runnable awaitLife) {
  private static final String RAISED =
      "Protocol version %d is in effect".formatted(ProtocolVersion.LATEST);

  void run() {
    Node last = nodes.leaderOf(nodes.members());
    Node first = nodes.allBut(last).get(0);
    Node second = nodes.allBut(last).get(1);

    assertThat(first.terminate().status()).isZero();
    upgrade(first);
    sendSnapshot(last, first);
    sendSnapshot(first, second);

    second.kill();
    upgrade(second);
    nemesis.elect(last);
    awaitLife.run();
    assertThat(nodes.members()).noneMatch(node -> node.process.log().contains(RAISED));

    assertThat(last.terminate().status()).isZero();
    upgrade(last);
    Pace.eventually("every member logs the new version")
        .until(() -> nodes.members().stream().allMatch(n -> n.process.log().contains(RAISED)));

    refuseReleaseOnAnUpgradedDirectory(last);
    refuseReleaseAsANewcomer();
  }

  private void upgrade(Node node) {
    recorder.note("upgrade " + node);
    node.process.runFrom(Program.JAR);
    node.start();
    awaitLife.run();
  }

  private void sendSnapshot(Node from, Node to) {
    Pace.eventually("%s sends %s a snapshot".formatted(from, to))
        .until(
            () -> {
              nemesis.elect(from);
              return nemesis.forceSnapshot(to)
                  && from.process.log().contains("Sent a snapshot to " + to);
            });
    awaitLife.run();
  }

  private void refuseReleaseOnAnUpgradedDirectory(Node node) {
    node.kill();
    node.process.runFrom(released);
    Program.Outcome refused = node.process.runToExit();
    assertThat(refused.status()).isEqualTo(1);
    assertThat(refused.err()).contains("Run the newer version");
    upgrade(node);
  }

  private void refuseReleaseAsANewcomer() {
    Node newcomer = nodes.newcomer();
    nemesis.add(newcomer, nodes.members(), false);
    newcomer.process.runFrom(released);
    newcomer.start("--initial-cluster-state=existing");
    Pace.eventually("the leader says why it refuses " + newcomer)
        .until(() -> nodes.leaderOf(nodes.members()).process.log().contains("Upgrade Witan there"));
    awaitLife.run();
    assertThat(newcomer.status().map(StatusResponse::getRaftAppliedIndex)).contains(0L);

    newcomer.kill();
    upgrade(newcomer);
    nodes.seat(newcomer);
    nemesis.awaitVoters(newcomer);
  }
}
