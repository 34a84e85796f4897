package dev.witan.edge.auth;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.Message;
import dev.witan.edge.InMemoryMember;
import dev.witan.member.replica.MemberErrors;
import dev.witan.store.kv.StoreView;
import dev.witan.support.Stores;
import dev.witan.support.Users;
import dev.witan.support.Waits;
import dev.witan.wire.Result;
import dev.witan.wire.etcd.CompactionRequest;
import dev.witan.wire.etcd.LeaderRequest;
import dev.witan.wire.etcd.LeaderResponse;
import dev.witan.wire.etcd.LockRequest;
import dev.witan.wire.etcd.Permission;
import dev.witan.wire.etcd.RangeRequest;
import dev.witan.wire.etcd.WatchCreateRequest;
import dev.witan.wire.etcd.WatchRequest;
import dev.witan.wire.etcd.WatchResponse;
import dev.witan.wire.store.Command;
import io.grpc.Status.Code;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** What a change of permissions does to calls under way, and on a member that lags. */
class RevocationTest extends AuthFixture {
  private static final String WATCH_DENIED = "rpc error: code = PermissionDenied desc = " + DENIED;

  @Test
  void aRevocationEndsTheWatchesThatReliedOnItAndNoOther() throws Exception {
    String token = enable();
    Users.apply(
        member,
        Users.addRole("more"),
        Users.grant("more", Permission.Type.READ, "b", ""),
        Users.grantRole("app", "more"));
    try (var stream = rpc.open(watch("app/a"), "token", token)) {
      stream.send(watch("b"));
      assertThat(stream.next(WatchResponse.class).getCanceled()).isFalse();
      long doomed = stream.next(WatchResponse.class).getWatchId();

      Users.apply(member, Users.revokeRole("app", "more"));

      var end = stream.next(WatchResponse.class);
      assertThat(end.getWatchId()).isEqualTo(doomed);
      assertThat(end.getCancelReason()).isEqualTo(WATCH_DENIED);
      Users.apply(member, write("b"), write("app/a"));
      assertThat(stream.next(WatchResponse.class).getEvents(0).getKv().getKey())
          .isEqualTo(bytes("app/a"));

      Users.apply(member, Users.changePassword("app"));
      assertThat(stream.next(WatchResponse.class).getCancelReason())
          .isEqualTo("rpc error: code = Unauthenticated desc = " + INVALID);
    }
  }

  @Test
  void etcdsGoClientIsMadeToCreateItsWatchesAgainFromRevisionsThatStillExist() {
    String token = enable();
    Users.apply(
        member,
        Users.addRole("more"),
        Users.grant("more", Permission.Type.READ, "b", ""),
        Users.grantRole("app", "more"));
    String[] goClient = {"token", token, "client-api-version", "3.6", "hasleader", "true"};
    try (var stream = rpc.open(watch("app/quiet"), goClient)) {
      long quiet = stream.next(WatchResponse.class).getWatchId();
      for (String key : List.of("app/busy", "b")) {
        stream.send(watch(key));
        assertThat(stream.next(WatchResponse.class).getCanceled()).isFalse();
      }
      var compaction =
          Command.newBuilder().setCompact(CompactionRequest.newBuilder().setRevision(4));
      Users.apply(member, write("c"), write("c"), write("app/busy"), compaction.build());
      assertThat(stream.next(WatchResponse.class).getEventsCount()).isOne();

      Users.apply(member, Users.revokeRole("app", "more"));

      assertThat(stream.next(WatchResponse.class))
          .matches(progress -> progress.getWatchId() == quiet && !progress.getCanceled())
          .matches(progress -> progress.getHeader().getRevision() == 4);
      assertThat(((Result.Failed<Message>) stream.next().orElseThrow()).error().code())
          .isEqualTo(Code.UNAVAILABLE);
    }
    assertThat(((WatchResponse) rpc.call(watch("b"), goClient).orThrow()).getCancelReason())
        .isEqualTo(WATCH_DENIED);
    awaitNothingTaken();
  }

  @Test
  void turningAuthOnEndsAnAnonymousWatch() {
    try (var stream = rpc.open(watch("a"))) {
      assertThat(stream.next(WatchResponse.class).getCanceled()).isFalse();
      enable();
      assertThat(stream.next(WatchResponse.class).getCancelReason())
          .isEqualTo("rpc error: code = InvalidArgument desc = " + ANONYMOUS);
    }
  }

  @Test
  void aRevocationEndsAnObserver() {
    String token = enable();
    Users.apply(member, write("app/vote/1"));
    try (var observer =
        rpc.open(
            "v3electionpb.Election/Observe",
            LeaderRequest.newBuilder().setName(bytes("app/vote")).build(),
            LeaderResponse.getDefaultInstance(),
            "token",
            token)) {
      observer.halfClose();
      assertThat(observer.next(LeaderResponse.class).hasKv()).isTrue();

      Users.apply(member, Users.revokeRole("app", "app"));

      assertThat(Users.outcome(observer.next().orElseThrow())).isEqualTo(DENIED);
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"READ", "WRITE"})
  void aWaiterThatKeepsOnlyOnePermissionIsRefusedAndWithdrawn(Permission.Type kept) {
    String token = enable();
    Users.apply(member, write("app/lock/1"));
    try (var waiter =
        rpc.open(LockRequest.newBuilder().setName(bytes("app/lock")).build(), "token", token)) {
      waiter.halfClose();
      Waits.eventually("the wait").until(member::isWatched);

      Users.apply(member, Users.grant("app", kept, "app/", "app0"));

      assertThat(Users.outcome(waiter.next().orElseThrow())).isEqualTo(DENIED);
      var all = RangeRequest.newBuilder().setKey(bytes("app/")).setRangeEnd(bytes("app0")).build();
      Waits.eventually("the withdrawal")
          .until(() -> Stores.range(member.localView(), all).getCount() == 1);
    }
  }

  @Test
  void aMemberThatMissedARevocationNeitherWritesNorReadsLinearizably() {
    String token = enable();
    StoreView before = member.localView();
    Users.apply(member, Users.revokeRole("app", "app"));

    for (Message request :
        List.of(putOf("app/a", ""), RangeRequest.newBuilder().setKey(bytes("app/a")).build())) {
      member.stale = before;
      assertThat(Users.outcome(rpc.call(request, "token", token))).isEqualTo(DENIED);
    }
  }

  @Test
  void aMemberThatLagsCatchesUpBeforeItRefusesEvenDuringAnElection() {
    Users.apply(member, Users.add("root"), Users.grantRole("root", "root"));
    StoreView authOff = member.localView();
    Users.apply(member, Users.enable(true));
    StoreView noApp = member.localView();
    Users.apply(member, Users.confined("app", "app/"));
    String token = Users.login(rpc, "app");
    member.electing = true;

    for (long leader : List.of(InMemoryMember.VOTER, 0L)) {
      member.leader = leader;
      for (StoreView stale : List.of(authOff, noApp)) {
        member.stale = stale;
        assertThat(Users.outcome(rpc.call(putOf("app/a", ""), "token", token))).isEqualTo("ok");
      }
    }

    member.stale = noApp;
    member.failure = MemberErrors.TIMED_OUT;
    assertThat(read(token)).isEqualTo(MemberErrors.TIMED_OUT.message());
  }

  private static Command write(String key) {
    return Command.newBuilder().setPut(putOf(key, "")).build();
  }

  private static WatchRequest watch(String key) {
    return WatchRequest.newBuilder()
        .setCreateRequest(WatchCreateRequest.newBuilder().setKey(bytes(key)))
        .build();
  }
}
