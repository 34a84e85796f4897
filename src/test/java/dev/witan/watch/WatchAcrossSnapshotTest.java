package dev.witan.watch;

import static dev.witan.support.Waits.eventually;
import static dev.witan.testkit.Inside.core;
import static dev.witan.testkit.Inside.quick;
import static dev.witan.testkit.Inside.snapshots;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Iterables;
import dev.witan.api.MembershipChange;
import dev.witan.member.Keys;
import dev.witan.member.Member;
import dev.witan.store.auth.Access;
import dev.witan.store.index.KeyRange;
import dev.witan.testkit.TestCluster;
import dev.witan.testkit.TestMember;
import dev.witan.wire.Result;
import dev.witan.wire.etcd.ResponseHeader;
import dev.witan.wire.etcd.WatchCreateRequest;
import dev.witan.wire.etcd.WatchRequest;
import dev.witan.wire.etcd.WatchResponse;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;
import org.apache.pekko.actor.typed.ActorSystem;
import org.apache.pekko.stream.javadsl.Source;
import org.junit.jupiter.api.Test;

class WatchAcrossSnapshotTest {

  private final List<String> written = new ArrayList<>();

  @Test
  void aWatchGetsEveryEventThatASnapshotBringsOrIsToldThatTheyAreGone() {
    try (var cluster =
        quick(3).setting("snapshot-count", 20).setting("snapshot-catchup-entries", 10).start()) {
      TestMember absent = cluster.followers().get(0);
      written.addAll(Keys.putMany(core(absent), "early/", 5));

      List<WatchResponse> whole = watchThroughSnapshot(cluster, absent, leader -> {});
      written.addAll(Keys.putMany(core(absent), "late/", 5));
      eventually("the last event").until(() -> keys(whole).contains("late/4"));
      assertThat(keys(whole)).isEqualTo(written);

      List<WatchResponse> cut =
          watchThroughSnapshot(
              cluster, absent, leader -> Keys.compact(leader, leader.localView().revision()));
      eventually("the cancellation").until(() -> Iterables.getLast(cut).getCanceled());
      assertThat(Iterables.getLast(cut).getCompactRevision()).isEqualTo(written.size() + 1);
      assertThat(keys(cut)).isEqualTo(written.subList(0, keys(cut).size()));
    }
  }

  /** Repeats the absence until the watch has been made before the snapshot came. */
  private List<WatchResponse> watchThroughSnapshot(
      TestCluster cluster, TestMember absent, Consumer<Member> meanwhile) {
    ActorSystem<?> system = cluster.system();
    return eventually("a watch that is older than the snapshot")
        .until(
            () -> {
              absent.stop();
              List<Path> before = snapshots(absent);
              TestMember leader = cluster.leader();
              written.addAll(Keys.putMany(core(leader), "missed/", 100));
              meanwhile.accept(core(leader));
              // A leader keeps its tail for a follower that it heard from lately.
              leader.change(new MembershipChange.TransferLeadership(OptionalLong.empty()));

              absent.restart();
              List<WatchResponse> responses = watchAll(core(absent), system);
              Keys.current(core(absent));
              boolean inTime =
                  responses.get(0).getHeader().getRevision() <= written.size() + 1 - 100;
              boolean installed = !snapshots(absent).equals(before);
              return Optional.of(responses).filter(unused -> inTime && installed);
            },
            Optional::isPresent)
        .orElseThrow();
  }

  private static List<WatchResponse> watchAll(Member member, ActorSystem<?> system) {
    var responses = new CopyOnWriteArrayList<WatchResponse>();
    var all = WatchCreateRequest.newBuilder().setRangeEnd(KeyRange.OPEN_END).setStartRevision(1);
    var options =
        new WatchStream.Options(
            revision -> ResponseHeader.newBuilder().setRevision(revision).build(),
            Integer.MAX_VALUE,
            now -> Result.ok(Access.MEMBER));
    var unused =
        Source.single(WatchRequest.newBuilder().setCreateRequest(all).build())
            .via(new WatchStage(member.watches(), options, Duration.ofDays(1)))
            .runForeach(answer -> responses.add((WatchResponse) answer.toMessage()), system);
    eventually("the watch").until(() -> !responses.isEmpty());
    return responses;
  }

  private static List<String> keys(List<WatchResponse> responses) {
    return responses.stream()
        .flatMap(response -> response.getEventsList().stream())
        .map(event -> event.getKv().getKey().toStringUtf8())
        .toList();
  }
}
