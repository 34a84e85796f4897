package dev.witan.edge.service;

import static dev.witan.support.Waits.eventually;
import static dev.witan.testkit.Inside.core;
import static dev.witan.testkit.Inside.port;
import static dev.witan.testkit.Inside.quick;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Lists;
import dev.witan.support.Rpc;
import dev.witan.support.Waits;
import dev.witan.testkit.TestMember;
import dev.witan.wire.etcd.LeaseGrantRequest;
import dev.witan.wire.etcd.LeaseKeepAliveRequest;
import dev.witan.wire.etcd.LeaseLeasesRequest;
import dev.witan.wire.etcd.LeaseLeasesResponse;
import dev.witan.wire.etcd.LeaseStatus;
import dev.witan.wire.etcd.LeaseTimeToLiveRequest;
import dev.witan.wire.etcd.LeaseTimeToLiveResponse;
import dev.witan.wire.store.Command;
import java.util.List;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

class LeaseListTest {
  @Test
  void everyMemberListsTheSoonestToExpireFirstEvenOneWhoseOwnClockBeganAgain() {
    try (var cluster = quick(3).setting("election-timeout", "2s").start();
        var rpc = new Rpc(port(cluster.leader()))) {
      grant(rpc, 1, 900);
      grant(rpc, 5, 601);
      var older = LeaseTimeToLiveRequest.newBuilder().setID(5).build();
      eventually("the passing of a second")
          .until(() -> ((LeaseTimeToLiveResponse) rpc.call(older).orThrow()).getTTL() < 599);
      for (long id : List.of(4L, 3L, 2L)) grant(rpc, id, 600);
      rpc.call(LeaseKeepAliveRequest.newBuilder().setID(3).build()).orThrow();
      grant(rpc, 6, 300);

      TestMember restarted = cluster.followers().get(0);
      restarted.stop();
      restarted.restart();

      for (TestMember member : cluster.members())
        assertThat(listAt(member)).as(member.name()).containsExactly(6L, 5L, 4L, 2L, 3L, 1L);
    }
  }

  @Test
  void aListOfSeveralPagesIsInOrderThroughout() {
    try (var cluster = quick(1).start()) {
      List<Long> ids =
          LongStream.rangeClosed(1, LeaseListing.LEASES_PER_PAGE + 10).boxed().toList();
      ids.stream()
          .map(id -> LeaseGrantRequest.newBuilder().setID(id).setTTL(1_000_000 - 100 * id))
          .map(grant -> Command.newBuilder().setLeaseGrant(grant).build())
          .map(command -> core(cluster.leader()).write(command, Waits.PATIENCE))
          .toList()
          .forEach(write -> Waits.get(write).orThrow());

      assertThat(listAt(cluster.leader())).isEqualTo(Lists.reverse(ids));
    }
  }

  private static void grant(Rpc rpc, long id, long seconds) {
    rpc.call(LeaseGrantRequest.newBuilder().setID(id).setTTL(seconds).build()).orThrow();
  }

  private static List<Long> listAt(TestMember member) {
    try (var rpc = new Rpc(port(member))) {
      var list = (LeaseLeasesResponse) rpc.call(LeaseLeasesRequest.getDefaultInstance()).orThrow();
      return list.getLeasesList().stream().map(LeaseStatus::getID).toList();
    }
  }
}
