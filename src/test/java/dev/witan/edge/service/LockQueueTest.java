package dev.witan.edge.service;

import static dev.witan.support.Waits.PATIENCE;
import static dev.witan.support.Waits.eventually;
import static dev.witan.support.Waits.get;
import static dev.witan.support.Waits.ok;
import static dev.witan.testkit.Inside.core;
import static dev.witan.testkit.Inside.quick;
import static java.util.concurrent.CompletableFuture.completedFuture;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.reflect.Reflection;
import com.google.protobuf.ByteString;
import dev.witan.edge.service.LockQueue.Place;
import dev.witan.member.Keys;
import dev.witan.member.Member;
import dev.witan.member.local.LocalMember;
import dev.witan.member.local.Permit;
import dev.witan.store.auth.Access;
import dev.witan.support.Stores;
import dev.witan.testkit.TestCluster;
import dev.witan.wire.Result;
import dev.witan.wire.etcd.DeleteRangeRequest;
import dev.witan.wire.etcd.KeyValue;
import dev.witan.wire.etcd.LeaseGrantRequest;
import dev.witan.wire.etcd.LeaseRevokeRequest;
import dev.witan.wire.etcd.RangeRequest;
import dev.witan.wire.store.Command;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.IntStream;
import org.apache.pekko.stream.KillSwitch;
import org.apache.pekko.stream.KillSwitches;
import org.apache.pekko.stream.javadsl.Keep;
import org.apache.pekko.stream.javadsl.Sink;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInfo;

class LockQueueTest {
  private static TestCluster cluster;
  private static long lastLease;

  private ByteString name;

  private record Bid(
      KillSwitch cancellation, CompletionStage<?> ended, CompletableFuture<Place> won) {}

  @BeforeAll
  static void found() {
    cluster = quick(3).start();
  }

  @AfterAll
  static void close() {
    cluster.close();
  }

  @BeforeEach
  void name(TestInfo test) {
    name = ByteString.copyFromUtf8(test.getDisplayName());
  }

  private static Member member(int number) {
    return core(cluster.members().get(number % 3));
  }

  private static long lease(long seconds) {
    write(
        Command.newBuilder()
            .setLeaseGrant(LeaseGrantRequest.newBuilder().setID(++lastLease).setTTL(seconds)));
    return lastLease;
  }

  private static void write(Command.Builder command) {
    ok(member(0).write(command.build(), PATIENCE));
  }

  private static void release(Place place) {
    write(Command.newBuilder().setDeleteRange(DeleteRangeRequest.newBuilder().setKey(place.key())));
  }

  private Bid bid(LocalMember via, long lease, Optional<ByteString> value) {
    var running =
        new LockQueue(
                new Permit(via, Access.MEMBER, rights -> true),
                name,
                PATIENCE,
                answer -> completedFuture(Result.ok(answer.toMessage())))
            .win(lease, value)
            .viaMat(KillSwitches.single(), Keep.both())
            .toMat(Sink.head(), Keep.both())
            .run(cluster.system());
    return new Bid(
        running.first().second(),
        (CompletionStage<?>) running.first().first(),
        running.second().toCompletableFuture());
  }

  /** Returns once the lease's key has been written. */
  private Bid enter(LocalMember via, long lease) {
    long before = keyOf(lease).map(KeyValue::getVersion).orElse(0L);
    Bid bid = bid(via, lease, Optional.empty());
    eventually("the entry")
        .until(() -> keyOf(lease).filter(key -> key.getVersion() > before).isPresent());
    return bid;
  }

  private Optional<KeyValue> keyOf(long lease) {
    var request =
        RangeRequest.newBuilder()
            .setKey(name.concat(ByteString.copyFromUtf8("/" + Long.toHexString(lease))));
    return Stores.range(Keys.current(member(0)), request.build()).getKvsList().stream().findAny();
  }

  /** Returns once the withdrawal has been applied, since a member's writes keep their order. */
  private static void cancel(Bid bid, LocalMember via) {
    bid.cancellation().shutdown();
    get(bid.ended());
    ok(Keys.put(via, "after"));
  }

  @Test
  void contendersOnEveryMemberHoldTheLockOneAtATimeInTheOrderTheyCame() {
    List<Bid> bids = IntStream.range(0, 9).mapToObj(i -> enter(member(i), lease(600))).toList();
    long releasedAt = 0;
    for (int i = 0; i < bids.size(); i++) {
      Place place = get(bids.get(i).won());
      assertThat(place.revision()).isGreaterThanOrEqualTo(releasedAt);
      assertThat(bids.subList(i + 1, bids.size())).noneMatch(bid -> bid.won().isDone());
      release(place);
      releasedAt = Keys.current(member(0)).revision();
    }
  }

  @Test
  void aWaiterWhoseLeaseExpiresFailsAndTheNextStillWaitsForTheHolder() {
    Place holder = get(enter(member(0), lease(600)).won());
    long brief = lease(1);
    Bid expiring = bid(member(1), brief, Optional.empty());
    eventually("the entry")
        .until(
            () ->
                ok(member(0).renewLease(brief, Access.MEMBER, PATIENCE)).getTTL() > 0
                    && keyOf(brief).isPresent());
    Bid next = enter(member(2), lease(600));

    assertThatThrownBy(() -> get(expiring.won()))
        .hasMessageContaining(LockQueue.SESSION_EXPIRED.message());
    Keys.current(member(2));
    assertThat(next.won()).isNotDone();

    release(holder);
    assertThat(keyOf(get(next.won()).lease())).isPresent();
  }

  @Test
  void aWaiterThatLosesItsKeyTogetherWithTheHolderDoesNotWin() {
    get(enter(member(0), lease(600)).won());
    Bid waiter = enter(member(1), lease(600));
    write(
        Command.newBuilder()
            .setDeleteRange(
                DeleteRangeRequest.newBuilder()
                    .setKey(name)
                    .setRangeEnd(name.concat(ByteString.copyFromUtf8("0")))));
    assertThatThrownBy(() -> get(waiter.won()))
        .hasMessageContaining(LockQueue.SESSION_EXPIRED.message());
  }

  @Test
  void aWaiterThatGivesUpLeavesTheQueueHoweverOftenItEntered() {
    get(enter(member(0), lease(600)).won());
    for (int entries = 1; entries <= 2; entries++) {
      long lease = lease(600);
      List<Bid> bids = IntStream.range(0, entries).mapToObj(i -> enter(member(1), lease)).toList();
      bids.forEach(bid -> cancel(bid, member(1)));
      assertThat(keyOf(lease)).isEmpty();
    }
  }

  @Test
  void anAbandonedCallDoesNotTakeTheLockFromItsRetry() {
    long lease = lease(600);
    Bid abandoned = enter(withoutReads(member(1)), lease);
    get(bid(member(2), lease, Optional.empty()).won());
    cancel(abandoned, member(1));
    assertThat(keyOf(lease)).isPresent();
  }

  @Test
  void aHolderThatAsksAgainAndGivesUpKeepsTheLock() {
    long lease = lease(600);
    get(enter(member(0), lease).won());
    cancel(bid(withoutReads(member(1)), lease, Optional.empty()), member(1));
    assertThat(keyOf(lease)).isPresent();
  }

  @Test
  void aCallThatGivesUpBeforeItHearsOfItsWinFreesTheLock() {
    long lease = lease(600);
    cancel(enter(withoutReads(member(1)), lease), member(1));
    assertThat(keyOf(lease)).isEmpty();
  }

  /** The member as a caller sees it whose reads hang, so that it never learns whose turn it is. */
  private static LocalMember withoutReads(LocalMember member) {
    return Reflection.newProxy(
        LocalMember.class,
        (proxy, method, arguments) ->
            method.getName().equals("linearizableView")
                ? new CompletableFuture<>()
                : method.invoke(member, arguments));
  }

  @Test
  void anObserverSeesEachWinnerAndEachNewValueOnce() {
    var seen = new CopyOnWriteArrayList<String>();
    long first = lease(600);
    long second = lease(600);
    get(bid(member(0), first, Optional.of(ByteString.copyFromUtf8("ada"))).won());
    var observed =
        new LockQueue(
                new Permit(member(2), Access.MEMBER, rights -> true),
                name,
                PATIENCE,
                answer -> completedFuture(Result.ok(answer.toMessage())))
            .observe()
            .take(3)
            .runForeach(
                winner -> seen.add(winner.getKvs(0).getValue().toStringUtf8()), cluster.system());
    eventually("the first winner").until(() -> !seen.isEmpty());

    Bid rival = bid(member(1), second, Optional.of(ByteString.copyFromUtf8("bo")));
    eventually("the rival").until(() -> keyOf(second).isPresent());
    get(bid(member(0), first, Optional.of(ByteString.copyFromUtf8("ada again"))).won());
    write(Command.newBuilder().setLeaseRevoke(LeaseRevokeRequest.newBuilder().setID(first)));

    get(rival.won());
    get(observed);
    assertThat(seen).containsExactly("ada", "ada again", "bo");
  }
}
