package dev.witan.contract;

import static dev.witan.support.Asks.PATIENCE;
import static dev.witan.support.Asks.done;
import static java.util.stream.Collectors.toSet;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import com.google.common.collect.Iterables;
import com.google.common.collect.Lists;
import dev.witan.api.Codec;
import dev.witan.api.Condition;
import dev.witan.api.Elections;
import dev.witan.api.Failed.Reason;
import dev.witan.api.KeyValue;
import dev.witan.api.Keys;
import dev.witan.api.Kv;
import dev.witan.api.Locks;
import dev.witan.api.MembershipChange;
import dev.witan.api.MembershipOutcome;
import dev.witan.api.Op;
import dev.witan.api.Read;
import dev.witan.api.Transaction;
import dev.witan.api.Watches;
import dev.witan.api.WitanException;
import dev.witan.plain.AsyncClient;
import dev.witan.plain.WitanClient;
import dev.witan.recipes.Callbacks;
import dev.witan.recipes.ElectedTask;
import dev.witan.recipes.HeldLease;
import dev.witan.recipes.HeldLock;
import dev.witan.recipes.LiveView;
import dev.witan.recipes.LockSpec;
import dev.witan.recipes.Registration;
import dev.witan.recipes.ServiceInstance;
import dev.witan.support.Asks;
import dev.witan.support.Tally;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.pekko.util.ByteString;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** The plain client and its recipes, with no faults. */
class PlainContractTest extends Contract {
  private static final Duration LONG = Duration.ofHours(1);

  private WitanClient client;

  @BeforeEach
  void wrap() {
    client = WitanClient.of(witan);
  }

  @AfterEach
  void closeClient() {
    client.close();
  }

  @Test
  void keysLeasesMembersAndMachinesAreServedInBothForms() {
    AsyncClient async = client.async();
    long revision = client.put(key, "one");
    assertThat(done(async.get(key)).map(KeyValue::modRevision)).hasValue(revision);
    assertThat(
            done(async.txn(
                    Transaction.when(Condition.valueIs(key, "one")).then(Op.put(key, "two"))))
                .held())
        .isTrue();
    assertThat(client.get(key).map(KeyValue::text)).hasValue("two");
    assertThat(client.delete(key)).isEqualTo(1);

    try (HeldLease lease = client.hold(LONG)) {
      done(async.put(key, "leased", lease.id()));
      assertThat(client.renew(lease.id()).ttl()).isEqualTo(LONG);
    }
    assertThat(client.get(key)).isEmpty();

    assertThat(client.members()).hasSize(3).isEqualTo(done(async.members()));
    assertThat(client.change(new MembershipChange.Remove(7)))
        .isInstanceOf(MembershipOutcome.ClusterChangeNotPermitted.class);
    assertThat(client.submit(Tally.V1, 2L)).isEqualTo(done(async.query(Tally.V1, 0L)));
  }

  @Test
  void aFailureIsThrownAndSaysWhetherItMayHaveHappened() {
    assertFails(() -> client.put(key, "v", 12345), Reason.LEASE_GONE, false);
    assertThat(client.async().put(key, "v", 12345))
        .failsWithin(PATIENCE)
        .withThrowableThat()
        .havingCause()
        .isInstanceOf(WitanException.class);

    whileCutOff(
        () -> {
          Thread.currentThread().interrupt();
          assertFails(() -> client.put(key, "v"), Reason.INTERRUPTED, true);
          assertFails(() -> client.get(key), Reason.INTERRUPTED, false);
          assertThat(Thread.interrupted()).isTrue();
        });

    client.close();
    assertFails(() -> client.get(key), Reason.STOPPED, false);
  }

  @Test
  void aStageMayBlockOnAnotherCall() {
    List<CompletionStage<Long>> nested =
        Stream.generate(() -> client.async().get(key).thenApply(absent -> client.put(key, "v")))
            .limit(32)
            .toList();

    assertThat(nested).map(Asks::done).doesNotHaveDuplicates();
  }

  @Test
  void aRangeComesInPagesOfOneRevision() {
    List<String> keys = IntStream.range(0, 300).mapToObj(i -> "%s/%03d".formatted(key, i)).toList();
    for (List<String> some : Lists.partition(keys, 100))
      client.txn(Transaction.of(some.stream().map(each -> Op.put(each, "old")).toArray(Op[]::new)));
    Read all = Read.of(Keys.prefix(key));

    Stream<KeyValue> scan = client.scan(all);
    long before = client.put(keys.get(299), "new") - 1;

    assertThat(scan).hasSize(300).allMatch(entry -> entry.text().equals("old"));
    assertThat(client.range(all).entries()).map(KeyValue::keyText).isEqualTo(keys);
    Kv.Page some = client.range(all.inReverse().withLimit(200).atRevision(before));
    assertThat(some.entries())
        .map(KeyValue::keyText)
        .isEqualTo(Lists.reverse(keys).subList(0, 200));
    assertThat(List.of(some.count(), some.more(), some.revision()))
        .containsExactly(300L, true, before);
  }

  @Test
  void threadsOfOneClientExcludeEachOther() {
    var inside = new AtomicInteger();
    var tokens = new ConcurrentLinkedQueue<Long>();
    inThreads(
        8,
        () -> {
          for (int turn = 0; turn < 4; turn++) {
            try (HeldLock lock = client.lock(key, LONG)) {
              assertThat(inside.incrementAndGet()).isEqualTo(1);
              tokens.add(lock.fencingToken());
              assertThat(client.txn(Transaction.when(lock.claim().stillHeld())).held()).isTrue();
              inside.decrementAndGet();
            }
          }
        });

    assertThat(List.copyOf(tokens)).hasSize(32).isSorted().doesNotHaveDuplicates();
    assertThat(contenders()).isZero();
  }

  @Test
  void aWaitThatEndsInAnyWayLeavesTheQueue() {
    try (HeldLock held = client.lock(key, Duration.ZERO)) {
      assertThat(client.tryLock(key, Duration.ZERO)).isEmpty();
      assertFails(() -> client.lock(key, Duration.ofMillis(30)), Reason.BUSY, false);
      assertThat(contenders()).isEqualTo(1);

      var cancelled = client.async().lock(key, LONG).toCompletableFuture();
      awaitContenders(2);
      cancelled.cancel(true);
      awaitContenders(1);

      var waiter =
          new Thread(() -> assertFails(() -> client.lock(key, LONG), Reason.INTERRUPTED, false));
      waiter.start();
      awaitContenders(2);
      waiter.interrupt();
      awaitContenders(1);
      assertThat(held.isHeld()).isTrue();
    }
  }

  @Test
  void readersShareAndNoneOvertakesAWriter() {
    HeldLock first = client.lock(LockSpec.read(key), Duration.ZERO);
    HeldLock second = client.lock(LockSpec.read(key), Duration.ZERO);
    var writer = client.async().lock(LockSpec.write(key), LONG);
    awaitContenders(3);
    assertThat(client.tryLock(LockSpec.read(key), Duration.ZERO)).isEmpty();
    var late = client.async().lock(LockSpec.read(key), LONG);
    awaitContenders(4);

    second.close();
    assertThat(writer).isNotDone();
    first.close();
    HeldLock writing = done(writer);
    assertThat(late).isNotDone();
    writing.close();
    done(late).close();
  }

  @Test
  void aSemaphoreAdmitsItsPermitsWhicheverHolderLeaves() {
    LockSpec three = LockSpec.semaphore(key, 3);
    List<HeldLock> held =
        Stream.generate(() -> client.lock(three, Duration.ZERO)).limit(3).toList();
    assertThat(client.tryLock(three, Duration.ZERO)).isEmpty();
    assertThat(client.tryLock(LockSpec.semaphore(key, 9), Duration.ZERO)).isEmpty();
    var fourth = client.async().lock(three, LONG);
    awaitContenders(4);
    var fifth = client.async().lock(three, LONG);
    awaitContenders(5);

    held.get(0).close();
    assertThat(done(fourth).isHeld()).isTrue();
    assertThat(fifth).isNotDone();
    held.get(2).close();
    assertThat(done(fifth).isHeld()).isTrue();
  }

  @Test
  void aLockExcludesTheActorProtocolsAndIsLostWithItsKey() {
    HeldLock held = client.lock(key, Duration.ZERO);
    long lease = grant(witan, LONG);
    assertThat(
            this.<Locks.AcquireReply>reply(to -> new Locks.Acquire(key, lease, Duration.ZERO, to)))
        .isEqualTo(new Locks.Busy());

    client.delete(Keys.prefix(key));

    assertThat(done(held.lost())).contains("deleted");
    assertThat(held.isHeld()).isFalse();
  }

  @Test
  void anOrdinaryKeyUnderTheNameIsNamed() {
    client.put(key + "/x", "plain");

    assertThat(assertFails(() -> client.lock(key, LONG), Reason.INVALID, false))
        .hasMessageContaining(key + "/x");
    assertFails(() -> client.whileElected(key, "ada", claim -> {}), Reason.INVALID, false);
    awaitContenders(1);
  }

  @Test
  void anElectedTaskHandsOverOnlyOnceItHasEnded() {
    var began = new LinkedBlockingQueue<String>();
    var interrupted = new CompletableFuture<Boolean>();
    var mayEnd = new CompletableFuture<Boolean>();
    ElectedTask ada =
        client.whileElected(
            key,
            "ada",
            claim -> {
              began.add("ada");
              assertThatThrownBy(new CountDownLatch(1)::await)
                  .isInstanceOf(InterruptedException.class);
              interrupted.complete(true);
              mayEnd.join();
            });
    cluster.await("ada's task", () -> began.contains("ada"));
    ElectedTask bo = client.whileElected(key, "bo", claim -> new CountDownLatch(1).await());
    awaitContenders(2);

    var closing = CompletableFuture.runAsync(ada::close, Callbacks.LISTENERS);
    done(interrupted);
    assertThat(client.leader(key).map(Elections.Leader::text)).hasValue("ada");
    mayEnd.complete(true);
    done(closing);

    cluster.await("bo to lead", bo::isLeader);
    client.close();
    assertThat(range(witan, Read.of(Keys.prefix(key))).count()).isZero();
  }

  @Test
  void aViewAndAWatchShowOnlyWholeRevisions() {
    var seen = new ConcurrentLinkedQueue<Set<String>>();
    var updates = new ConcurrentLinkedQueue<Watches.Update>();
    LiveView view =
        client.view(
            key,
            snapshot -> seen.add(snapshot.entries().stream().map(KeyValue::text).collect(toSet())));
    var unused = client.watch(Keys.prefix(key), updates::add);

    for (int round = 0; round < 50; round++)
      client.txn(Transaction.of(Op.put(key + "/a", "" + round), Op.put(key + "/b", "" + round)));
    // Together they are larger than one message of a watch.
    var large = ByteString.fromArray(new byte[1 << 20]);
    for (int i = 0; i < 3; i++) client.put(ByteString.fromString(key + "large"), large, 0);
    long last = client.txn(Transaction.of(new Op.Delete(Keys.prefix(key)))).revision();

    cluster.await(
        "the last revision",
        () ->
            view.snapshot().revision() == last
                && updates.stream()
                    .anyMatch(
                        update ->
                            update instanceof Watches.Revision whole && whole.revision() == last));
    assertThat(view.snapshot().entries()).isEmpty();
    assertThat(seen)
        .allMatch(values -> values.stream().filter(value -> value.length() < 9).count() <= 1);
    assertThat(
            updates.stream()
                .filter(Watches.Revision.class::isInstance)
                .map(whole -> ((Watches.Revision) whole).changes().size()))
        .containsExactlyElementsOf(
            Iterables.concat(Collections.nCopies(50, 2), List.of(1, 1, 1, 3)));
  }

  @Test
  void updatesThatConflictAllTakeEffect() {
    inThreads(
        8,
        () -> {
          for (int turn = 0; turn < 5; turn++)
            client.update(key, Codec.LONG, 0L, count -> count + 1);
        });

    assertThatThrownBy(() -> client.update(key, Codec.LONG, 0L, count -> count / 0))
        .isInstanceOf(ArithmeticException.class);
    assertThatThrownBy(() -> client.update(key, Codec.LONG, 0L, count -> null))
        .hasMessageContaining("gave null");
    assertThat(client.get(key).map(KeyValue::text)).hasValue("40");
    client.put(key, "many");
    assertThat(
            assertFails(
                () -> client.update(key, Codec.LONG, 0L, count -> 1L), Reason.INVALID, false))
        .hasMessageContaining(key);
  }

  @Test
  void aRegistrationIsFoundUntilItIsClosed() {
    client.put("/services/" + key + "/note", "no address");
    try (Registration six = client.register(ServiceInstance.of(key, "::1", 80))) {
      client.register(ServiceInstance.of(key, "orders-0", 81)).close();

      assertThat(client.lookup(key)).containsExactly(InetSocketAddress.createUnresolved("::1", 80));
      assertThat(six.isRegistered()).isTrue();
    }
    assertThat(client.lookup(key)).isEmpty();
  }

  private static WitanException assertFails(
      ThrowingCallable call, Reason reason, boolean mayHaveHappened) {
    WitanException failure = catchThrowableOfType(WitanException.class, call);
    assertThat(failure).isNotNull();
    assertThat(List.of(failure.reason(), failure.mayHaveHappened()))
        .as(failure.getMessage())
        .containsExactly(reason, mayHaveHappened);
    return failure;
  }

  private static void inThreads(int count, Runnable work) {
    Stream.generate(() -> CompletableFuture.runAsync(work, Callbacks.LISTENERS))
        .limit(count)
        .toList()
        .forEach(Asks::done);
  }

  private long contenders() {
    return client.range(Keys.prefix(key + "/")).count();
  }

  private void awaitContenders(int count) {
    cluster.await(count + " contenders", () -> contenders() == count);
  }
}
