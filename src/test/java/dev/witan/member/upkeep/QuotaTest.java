package dev.witan.member.upkeep;

import static dev.witan.support.Waits.PATIENCE;
import static dev.witan.support.Waits.eventually;
import static dev.witan.support.Waits.get;
import static dev.witan.support.Waits.ok;
import static dev.witan.testkit.Inside.core;
import static dev.witan.testkit.Inside.quick;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import com.google.protobuf.Message;
import dev.witan.member.Keys;
import dev.witan.member.Member;
import dev.witan.member.replica.Call;
import dev.witan.member.replica.MemberErrors;
import dev.witan.store.Store;
import dev.witan.store.index.KeyRange;
import dev.witan.store.kv.Answer;
import dev.witan.store.kv.StoreErrors;
import dev.witan.store.kv.StoreView;
import dev.witan.support.Stores;
import dev.witan.testkit.TestMember;
import dev.witan.wire.Result;
import dev.witan.wire.etcd.AlarmMember;
import dev.witan.wire.etcd.DeleteRangeRequest;
import dev.witan.wire.etcd.LeaseGrantRequest;
import dev.witan.wire.etcd.RangeRequest;
import dev.witan.wire.store.Command;
import java.util.ArrayList;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class QuotaTest {
  private static final int QUOTA = 200_000;
  private static final int VALUE = 10_000;
  private static final Result<Message> NO_SPACE = Result.failed(StoreErrors.NO_SPACE);

  private static Result<Message> put(Member member, String key) {
    var put = Keys.request(key).toBuilder().setValue(ByteString.copyFrom(new byte[VALUE]));
    return get(member.write(Command.newBuilder().setPut(put).build(), PATIENCE));
  }

  private static void fill(Member member, IntFunction<String> key) {
    for (int i = 0; i < QUOTA / VALUE - 1; i++) put(member, key.apply(i)).orThrow();
    assertThat(put(member, key.apply(QUOTA))).isEqualTo(NO_SPACE);
  }

  @Test
  void liveDataRaisesNoSpaceEverywhereUntilItIsDeletedCompactedAndDisarmed() {
    try (var cluster = quick(3).setting("quota-backend-bytes", QUOTA).start()) {
      Member filler = core(cluster.followers().get(0));
      Member other = core(cluster.leader());
      fill(filler, i -> "key/" + i);
      assertThat(get(Keys.put(other, "tiny"))).isEqualTo(NO_SPACE);
      assertThat(Keys.current(other).bytes()).isLessThan(QUOTA);

      var all =
          DeleteRangeRequest.newBuilder().setKey(KeyRange.OPEN_END).setRangeEnd(KeyRange.OPEN_END);
      ok(other.write(Command.newBuilder().setDeleteRange(all).build(), PATIENCE));
      // The members may have been first.
      assertThat(get(other.write(Keys.compaction(other.localView().revision()), PATIENCE)))
          .isNotEqualTo(NO_SPACE);
      assertThat(put(filler, "early")).isEqualTo(NO_SPACE);
      Keys.disarm(other);

      for (TestMember node : cluster.members()) put(core(node), node.name()).orThrow();
      assertThat(Keys.current(other).alarms()).isEmpty();
    }
  }

  @Test
  void withNoRetentionSetTheOldestHistoryMakesWay() {
    try (var cluster = quick(3).setting("quota-backend-bytes", QUOTA).start()) {
      Member member = core(cluster.followers().get(0));
      for (int i = 0; i < 5 * QUOTA / VALUE; i++) put(member, "key").orThrow();

      for (TestMember node : cluster.members())
        eventually("room at " + node).until(() -> Keys.current(core(node)).bytes() < QUOTA);
      StoreView view = Keys.current(member);
      assertThat(view.alarms()).isEmpty();
      assertThat(view.compactRevision()).isBetween(2L, view.revision() - 2);
    }
  }

  @Test
  void recentHistoryStaysWhileItFitsBesideLiveDataNearTheQuota() {
    try (var cluster = quick(1).setting("quota-backend-bytes", 5 * QUOTA).start()) {
      Member member = core(cluster.leader());
      IntStream.range(0, 81).forEach(i -> put(member, "key/" + i).orThrow());
      long firstPage = member.localView().revision();
      IntStream.range(0, 15).forEach(i -> put(member, "key/" + i).orThrow());
      // A lease ends only after many of the ticks at which compaction is considered.
      var lease = LeaseGrantRequest.newBuilder().setID(1).setTTL(1);
      ok(member.write(Command.newBuilder().setLeaseGrant(lease).build(), PATIENCE));
      eventually("the expiry").until(() -> member.localView().leaseCount() == 0);

      var secondPage =
          RangeRequest.newBuilder().setKey(ByteString.copyFromUtf8("key/1")).setRevision(firstPage);
      assertThat(Keys.current(member).range(secondPage.build())).isInstanceOf(Result.Ok.class);
    }
  }

  @Test
  void historyGoesAfterFiveMinutesNearTheQuotaAndSoonerOnlyAtIt() {
    var store = Stores.inMemory();
    var quota = new Quota(QUOTA, 1L << 30, true);
    var age = new RevisionAge(Quota.RECENT_HISTORY);
    var value = Keys.request("key").toBuilder().setValue(ByteString.copyFrom(new byte[VALUE]));
    Command put = Command.newBuilder().setPut(value).build();
    long minute = 60_000;
    for (int i = 0; i < 3; i++) store.apply(put).orThrow();
    age.advance(0, store.view().revision());
    for (int i = 0; i < 15; i++) store.apply(put).orThrow();
    StoreView near = store.view();

    assertThat(quota.compaction(near, age.advance(5 * minute - 1, near.revision()))).isEmpty();
    long old = age.advance(5 * minute, near.revision());
    assertThat(quota.compaction(near, old).map(Quota.Compaction::revision)).hasValue(4L);

    store.apply(Keys.compaction(4)).orThrow();
    store.sweep();
    store.apply(put).orThrow();
    assertThat(quota.compaction(store.view(), old)).isEmpty();
    for (int i = 0; i < 3; i++) store.apply(put).orThrow();
    assertThat(quota.compaction(store.view(), old).map(Quota.Compaction::revision)).hasValue(6L);
  }

  @Test
  void aWriteThatWaitsForCompactionEndsByItsDeadlineOrWithTheMember() {
    var held = new HeldWrites();
    var impatient = new Call<Answer>(10, new CompletableFuture<>());
    var patient = new Call<Answer>(11, new CompletableFuture<>());
    held.add(ByteString.EMPTY, 0, patient);
    held.add(ByteString.EMPTY, 0, impatient);

    held.expire(10);
    held.close();

    assertThat(impatient.answer()).isCompletedWithValue(Result.failed(MemberErrors.OVERLOADED));
    assertThat(patient.answer()).isCompletedWithValue(Result.failed(MemberErrors.STOPPED));
  }

  @Test
  void writesThatOutrunCompactionWaitForItAndAreNotRefused() {
    try (var cluster = quick(1).setting("quota-backend-bytes", 3 << 20).start()) {
      Member member = core(cluster.leader());
      var put = Keys.request("key").toBuilder().setValue(ByteString.copyFrom(new byte[1 << 20]));
      Command command = Command.newBuilder().setPut(put).build();

      for (int round = 0; round < 3; round++) {
        // Each round begins at once, and alone takes the store past the most that it may hold.
        Stream.generate(() -> member.write(command, PATIENCE))
            .limit(26)
            .toList()
            .forEach(write -> ok(write));
      }

      assertThat(member.localView().revision()).isEqualTo(1 + 3 * 26);
      assertThat(member.localView().alarms()).isEmpty();
    }
  }

  @Test
  void aRetentionOfZeroKeepsHistoryUntilAClientCompactsIt() {
    try (var cluster =
        quick(1)
            .setting("quota-backend-bytes", QUOTA)
            .setting("auto-compaction-retention", 0)
            .start()) {
      Member member = core(cluster.leader());
      fill(member, i -> "key");
      assertThat(member.localView().compactRevision()).isNegative();

      Keys.disarm(member);
      assertThat(put(member, "key")).isEqualTo(NO_SPACE);

      Keys.compact(member, member.localView().revision());
      Keys.disarm(member);
      assertThat(put(member, "key")).isInstanceOf(Result.Ok.class);
    }
  }

  @Test
  void aMemberWithASmallerQuotaRaisesTheAlarmOverWritesThroughOthers() {
    try (var cluster = quick(1).start()) {
      Member roomy = core(cluster.leader());
      TestMember small = cluster.add();
      small.restartWith(Map.of("quota-backend-bytes", QUOTA));
      for (int i = 0; i < QUOTA / VALUE; i++) put(roomy, "key/" + i).orThrow();

      eventually("the alarm").until(() -> !roomy.localView().alarms().isEmpty());
      assertThat(roomy.localView().alarms())
          .extracting(AlarmMember::getMemberID)
          .containsExactly(small.id());
    }
  }

  @Test
  void theQuotaIsNotLoweredToFitTheHeap() {
    try (var cluster = quick(1).setting("quota-backend-bytes", 1L << 40).start()) {
      assertThat(core(cluster.leader()).quota().bytes()).isEqualTo(1L << 40);
    }
  }

  @Test
  void eachLimitIsNamedWithWhatRaisesIt() {
    var store = Stores.inMemory();
    for (int i = 0; i < 100; i++)
      store.apply(Command.newBuilder().setPut(Keys.request("key/" + i)).build()).orThrow();
    Command put = Command.newBuilder().setPut(Keys.request("more")).build();

    Quota.Use index = new Quota(1L << 30, 10_000, true).limitMet(store.view(), put).orElseThrow();
    Quota.Use data = new Quota(10_000, 1L << 30, true).limitMet(store.view(), put).orElseThrow();

    assertThat(index.name() + index.remedy())
        .contains("index of keys", "-Xmx")
        .doesNotContain("quota");
    assertThat(data.name() + data.remedy())
        .contains("--quota-backend-bytes")
        .doesNotContain("heap");
  }

  @Test
  void smallPutsWaitOnceThoseUnderWayCouldOverfillTheIndex() {
    var quota = new Quota(1L << 30, 1 << 20, true);
    StoreView empty = Store.emptyView();
    var held = new HeldWrites();
    for (int i = 0; i < 100; i++)
      held.add(ByteString.EMPTY, 20_000, new Call<>(1, new CompletableFuture<>()));
    var proposed = new ArrayList<Call<Answer>>();

    held.releaseTo((command, call) -> proposed.add(call), growing -> quota.hasRoom(empty, growing));
    assertThat(proposed).hasSize(4);
    proposed.get(0).fail(MemberErrors.TIMED_OUT).run();
    held.releaseTo((command, call) -> proposed.add(call), growing -> quota.hasRoom(empty, growing));

    assertThat(proposed).hasSize(5);
  }
}
