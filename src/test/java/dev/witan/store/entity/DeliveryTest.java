package dev.witan.store.entity;

import static dev.witan.support.Script.A;
import static dev.witan.support.Script.B;
import static dev.witan.support.Script.NOTES;
import static dev.witan.support.Script.READ;
import static dev.witan.support.Script.ROWS;
import static dev.witan.support.Script.doing;
import static dev.witan.support.Script.failing;
import static dev.witan.support.Script.note;
import static java.time.Duration.ofMillis;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import dev.witan.api.entity.EntityContext;
import dev.witan.member.upkeep.Quota;
import dev.witan.support.Script;
import dev.witan.wire.RpcError;
import dev.witan.wire.etcd.AlarmRequest;
import dev.witan.wire.etcd.AlarmType;
import dev.witan.wire.etcd.LeaseGrantRequest;
import dev.witan.wire.etcd.LeaseRevokeRequest;
import dev.witan.wire.store.Command;
import dev.witan.wire.v1.KeptFailure;
import dev.witan.wire.v1.ResolveRequest;
import dev.witan.wire.v1.ResolveResponse;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class DeliveryTest {
  private static final Script.Step NOTE_CAUSE = entity -> note(entity.cause()).run(entity);

  private final EntityStore entities = EntityStore.of(A, B.withQuota(3000));

  @Test
  void aTimerFiresOnceAndNeverEarlyUnlessItIsReplacedOrCancelled() {
    entities.submit(
        A,
        "x",
        doing(
            entity -> {
              entity.setTimer("kept", ofSeconds(5), NOTE_CAUSE);
              entity.setTimer("replaced", ofSeconds(1), note("old"));
              entity.setTimer("replaced", ofSeconds(9), note("new"));
              entity.setTimer("cancelled", ofSeconds(2), note("cancelled"));
              entity.cancelTimer("cancelled");
            }));

    entities.pass(ofMillis(4999));
    assertThat(entities.query(A, "x", READ)).isEmpty();
    entities.pass(ofMillis(1));
    entities.tick();
    assertThat(entities.query(A, "x", READ)).isEqualTo("Timer[name=kept]");
    entities.pass(ofSeconds(60));
    assertThat(entities.query(A, "x", READ)).isEqualTo("Timer[name=kept]new");
    assertThat(Ticks.nextDue(entities.states())).isEqualTo(Long.MAX_VALUE);
  }

  @Test
  void aTimerThatIsDueCanStillBeCancelledByAnEarlierOne() {
    entities.submit(
        A,
        "x",
        doing(
            entity -> {
              entity.setTimer("first", ofSeconds(1), doing(again -> again.cancelTimer("second")));
              entity.setTimer("second", ofSeconds(2), note("fired"));
            }));

    entities.pass(ofSeconds(3));

    assertThat(entities.query(A, "x", READ)).isEmpty();
  }

  @Test
  void aMonitorFiresWhenItsLeaseEndsAndNotForALaterLeaseOfThatId() {
    var grant =
        Command.newBuilder().setLeaseGrant(LeaseGrantRequest.newBuilder().setID(-7).setTTL(60));
    entities.ok(grant);
    for (String id : List.of("x", "cancelled"))
      entities.submit(A, id, doing(entity -> entity.monitor(-7, NOTE_CAUSE)));
    entities.submit(A, "cancelled", doing(entity -> entity.cancelMonitor(-7)));
    entities.submit(A, "none", doing(entity -> entity.monitor(8, NOTE_CAUSE)));
    entities.deliver();
    assertThat(entities.query(A, "x", READ)).isEmpty();

    entities.ok(Command.newBuilder().setLeaseRevoke(LeaseRevokeRequest.newBuilder().setID(-7)));
    entities.ok(grant);
    entities.submit(A, "later", doing(entity -> entity.monitor(-7, NOTE_CAUSE)));
    entities.deliver();

    assertThat(Stream.of("x", "cancelled", "none", "later").map(id -> entities.query(A, id, READ)))
        .containsExactly("LeaseEnd[lease=-7]", "", "LeaseEnd[lease=8]", "");
    assertThat(entities.type("a").getMonitors()).isOne();
  }

  @Test
  void aMessageThatThrowsIsKeptAndBlocksNothingUntilItIsRetriedOrDiscarded() {
    Script.Step fussy =
        entity ->
            entity.get(NOTES).isEmpty()
                ? failing("too soon").run(entity)
                : note("retried").run(entity);
    entities.submit(
        A,
        "x",
        doing(
            entity -> {
              entity.send(B, "y", fussy);
              entity.send(B, "y", failing("never"));
              entity.send(B, "y", NOTE_CAUSE);
            }));
    entities.deliver();
    List<KeptFailure> kept = entities.inspect("b").getFailuresList();
    assertThat(kept)
        .map(KeptFailure::getError)
        .satisfiesExactly(
            first -> assertThat(first).contains("too soon"),
            second -> assertThat(second).contains("never"));

    assertThat(resolve(kept.get(0), false)).isEmpty();
    assertThat(resolve(kept.get(0), false)).contains("keeps no failure");
    assertThat(resolve(kept.get(1), false)).contains("never");
    assertThat(entities.type("b").getKeptFailures()).isOne();
    assertThat(resolve(kept.get(1), true)).isEmpty();

    assertThat(entities.inspect("b").getFailuresList()).isEmpty();
    assertThat(entities.query(B, "y", READ)).isEqualTo("Message[type=a, id=x]retried");
  }

  @Test
  void anExceptionsTextThatDiffersBetweenMembersChangesNoHashOrSize() {
    var runs = new AtomicInteger();
    Script.Step varying = entity -> failing("é".repeat(300 * runs.getAndIncrement())).run(entity);
    Script.Step setting = doing(entity -> entity.setTimer("t", Duration.ZERO, varying));
    var other = EntityStore.of(A, B.withQuota(3000));

    for (EntityStore member : List.of(entities, other)) {
      assertThat(member.submit(EntityStore.request(A, "x", setting, varying).setRequestId("r")))
          .hasSize(2);
      member.deliver();
    }

    assertThat(entities.type("a").getKeptFailures()).isOne();
    assertThat(other.store.view().hash()).isEqualTo(entities.store.view().hash());
  }

  @Test
  void messagesForAFullTypeWaitInOrderAndHoldUpNoOthers() {
    assertThat(fill(B)).contains("b has reached its quota of 3000 bytes");
    entities.submit(
        A,
        "x",
        doing(
            entity -> {
              entity.send(B, "full", note("1".repeat(200)));
              entity.send(
                  B,
                  "full",
                  doing(shrinking -> shrinking.set(NOTES, shrinking.get(NOTES).substring(199))));
              entity.send(A, "free", note("arrived"));
            }));

    assertThat(entities.pass(Duration.ofHours(1)) + entities.pass(Duration.ofHours(1)))
        .isLessThan(5);
    assertThat(entities.query(A, "free", READ)).isEqualTo("arrived");
    assertThat(entities.type("a").getMessages()).isEqualTo(2);

    entities.submit(B, "full", doing(EntityContext::delete));
    entities.pass(ofSeconds(64));
    assertThat(entities.query(B, "full", READ)).isEqualTo("1");
  }

  @Test
  void underTheNoSpaceAlarmOnlyWhatAddsNoDataOrDrainsRuns() {
    entities.submit(
        A,
        "x",
        doing(
            entity -> {
              entity.table(ROWS).put(1L, "job");
              entity.setTimer("t", ofSeconds(1), note("x".repeat(500)));
            }));
    Command alarm = Quota.alarm(1, AlarmType.NOSPACE);
    entities.ok(alarm.toBuilder());

    assertThat(entities.submit(A, "x", note("more"))).contains("NOSPACE");
    assertThat(
            entities.submit(
                A,
                "x",
                doing(
                    entity -> {
                      entity.table(ROWS).delete(1L);
                      entity.setTimer("taken", Duration.ofDays(1), READ);
                    })))
        .isEmpty();
    entities.pass(ofSeconds(1));
    assertThat(entities.submit(A, "x", READ)).isEmpty();

    entities.ok(
        Command.newBuilder()
            .setAlarm(alarm.getAlarm().toBuilder().setAction(AlarmRequest.AlarmAction.DEACTIVATE)));
    entities.pass(ofSeconds(1));
    assertThat(entities.query(A, "x", READ)).hasSize(500);
  }

  @Test
  void aRunawayTypeTakesABoundedShareOfEachTickAndStarvesNoOther() {
    var runs = new AtomicInteger();
    var loop = new AtomicReference<Script.Step>();
    loop.set(
        doing(
            entity -> {
              runs.incrementAndGet();
              for (int i = 0; i < 1000; i++) entity.send(A, "x" + i, loop.get());
            }));
    entities.submit(A, "x", loop.get());
    entities.submit(B, "y", doing(entity -> entity.setTimer("t", Duration.ZERO, note("fired"))));

    entities.tick();
    entities.tick();

    assertThat(entities.query(B, "y", READ)).isEqualTo("fired");
    assertThat(runs.get()).isBetween(3, 6);
  }

  @Test
  void failuresDoNotTakeAFullTypeFurtherPastItsQuota() {
    Script.Step failing = failing("no");
    int timers = 0;
    for (String error = ""; error.isEmpty(); timers++) {
      String name = "timer " + timers;
      error =
          entities.submit(B, "x", doing(entity -> entity.setTimer(name, ofSeconds(1), failing)));
    }

    entities.pass(ofSeconds(1));

    assertThat(entities.type("b").getKeptFailures()).isEqualTo(timers - 1);
    assertThat(entities.type("b").getData().getBytes()).isLessThan(3500);
  }

  @Test
  void theEndOfALeaseTouchesNoneOfItsManyMonitorsAndAllThenFire() {
    entities.ok(
        Command.newBuilder().setLeaseGrant(LeaseGrantRequest.newBuilder().setID(7).setTTL(60)));
    Script.Step leave = doing(EntityContext::delete);
    Script.Step watch = doing(entity -> entity.monitor(7, leave));
    for (int i = 0; i < 1200; i++) entities.submit(A, "x" + i, watch);

    entities.ok(Command.newBuilder().setLeaseRevoke(LeaseRevokeRequest.newBuilder().setID(7)));

    assertThat(entities.type("a").getAgendaSize()).isOne();
    entities.deliver();
    assertThat(entities.countRows()).isZero();
  }

  private String fill(Script type) {
    for (long row = 0; ; row++) {
      long key = row;
      String error =
          entities.submit(type, "full", doing(entity -> entity.table(ROWS).put(key, "row")));
      if (!error.isEmpty()) return error;
    }
  }

  private String resolve(KeptFailure failure, boolean discard) {
    var request =
        ResolveRequest.newBuilder().setType("b").setNumber(failure.getNumber()).setDiscard(discard);
    return entities
        .apply(Command.newBuilder().setResolve(request))
        .fold(response -> ((ResolveResponse) response).getError(), RpcError::message);
  }
}
