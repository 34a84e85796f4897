package dev.witan.process;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.witan.support.Etcdctl;
import dev.witan.support.Ports;
import dev.witan.support.ProcessCluster;
import dev.witan.support.ProcessCluster.Member;
import dev.witan.support.Program;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("interop")
class EtcdctlMembersIT {
  @Test
  void etcdctlAddsPromotesMovesUpdatesAndRemoves() {
    try (var cluster = ProcessCluster.start(1)) {
      Member founder = cluster.leader();
      var etcdctl = new Etcdctl(List.of(founder.endpoint()));
      etcdctl.run("put", "k", "v");
      Member joiner = cluster.newMember();

      String added =
          etcdctl.run(
              "member", "add", joiner.name(), "--learner", "--peer-urls=" + joiner.peerUrl());
      String id = added.replaceFirst("(?s)Member +(\\w+) added.*", "$1");
      assertThat(added)
          .contains(
              joiner.name() + "=" + joiner.peerUrl(), founder.name() + "=" + founder.peerUrl());
      assertThat(etcdctl.attempt("", "member", "promote", id).err())
          .contains("in sync with leader");
      assertThat(
              etcdctl
                  .attempt(
                      "",
                      "member",
                      "add",
                      "x",
                      "--learner",
                      "--peer-urls=http://127.0.0.1:" + Ports.free())
                  .err())
          .contains("too many learner members");

      joiner.restart("--initial-cluster-state=existing");
      await()
          .atMost(Program.PATIENCE)
          .until(() -> etcdctl.attempt("", "member", "promote", id).status() == 0);
      assertThat(etcdctl.attempt("", "member", "promote", id).err())
          .contains("can only promote a learner member");

      etcdctl.run("move-leader", id);
      assertThat(cluster.leader()).isSameAs(joiner);

      String renamed = joiner.peerUrl().replace("127.0.0.1", "localhost");
      etcdctl.run("member", "update", id, "--peer-urls=" + renamed);
      assertThat(etcdctl.run("member", "list")).contains(renamed);

      etcdctl.run("member", "remove", Long.toHexString(founder.status().getHeader().getMemberId()));
      assertThat(founder.awaitExit().status()).isZero();
      var rest = new Etcdctl(List.of(joiner.endpoint()));
      assertThat(rest.run("get", "k")).isEqualTo("k\nv\n");
      assertThat(rest.attempt("", "member", "remove", id).err())
          .contains("not enough started members");
    }
  }
}
