package dev.witan.contract;

import static dev.witan.support.Asks.assertRefused;
import static dev.witan.support.Asks.done;
import static dev.witan.support.Script.A;
import static dev.witan.support.Script.B;
import static dev.witan.support.Script.NEWS;
import static dev.witan.support.Script.READ;
import static dev.witan.support.Script.ROWS;
import static dev.witan.support.Script.doing;
import static dev.witan.support.Script.note;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.witan.Witan;
import dev.witan.api.ClientSettings;
import dev.witan.api.Failed.Reason;
import dev.witan.api.Keys;
import dev.witan.api.Machines;
import dev.witan.api.WitanException;
import dev.witan.member.Member;
import dev.witan.store.machine.MachineErrors;
import dev.witan.support.Asks;
import dev.witan.support.LogLines;
import dev.witan.support.Script;
import dev.witan.support.Tally;
import dev.witan.support.Waits;
import dev.witan.testkit.Inside;
import dev.witan.testkit.TestMember;
import dev.witan.wire.Result;
import dev.witan.wire.store.AccessChange;
import dev.witan.wire.store.Command;
import dev.witan.wire.v1.EntitySubmitRequest;
import dev.witan.wire.v1.RetireRequest;
import java.time.Duration;
import java.util.List;
import java.util.UUID;
import org.apache.pekko.stream.javadsl.Sink;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Entities through lost answers, snapshots, retirement, permissions and the corruption check. */
class EntityClusterTest {
  @RegisterExtension final LogLines log = new LogLines();

  @Test
  void aCommandWhoseAnswerIsLostIsRetriedElsewhereAndRunsOnce() {
    try (var cluster = Inside.quick(3).machines(A).start()) {
      TestMember leader = cluster.leader();
      TestMember via = cluster.followers().get(0);
      Witan client = cluster.client(ClientSettings.of(via.endpoint(), leader.endpoint()));
      assertThat(submit(client, A, note(1))).isEqualTo("1");
      cluster.partitionOneWay(List.of(leader), List.of(via));

      var reply = client.entity(A, "x").submit(note(2));
      cluster.await(
          "the command",
          () -> done(leader.embedded().entity(A, "x").query(READ)).orThrow().equals("12"));
      via.crash();

      assertThat(done(reply).orThrow()).isEqualTo("12");
      assertThat(submit(client, A, READ)).isEqualTo("12");
    }
  }

  @Test
  void rowsAndTimersOnDiskReachARestartAndAMemberThatWasAway() {
    try (var cluster =
        Inside.quick(3)
            .machines(A)
            .setting("snapshot-count", 5)
            .setting("snapshot-catchup-entries", 0)
            .start()) {
      Witan client = cluster.client();
      assertThat(submit(client, A, note("first"))).isEqualTo("first");
      TestMember away = cluster.followers().get(0);
      away.stop();
      String large = "x".repeat(900_000);
      for (long row = 0; row < 24; row++) {
        long key = row;
        assertThat(
                submit(client, A, doing(entity -> entity.table(ROWS).put(key % 12, large + key))))
            .isEmpty();
      }
      Script.Step fire = note(" fired");
      assertThat(
              submit(client, A, doing(entity -> entity.setTimer("t", Duration.ofSeconds(1), fire))))
          .isEmpty();

      Inside.crashAll(cluster);
      cluster.members().forEach(TestMember::restart);

      Script.Step summary =
          entity ->
              READ.run(entity)
                  + entity.table(ROWS).first().orElseThrow().value().substring(900_000);
      for (TestMember member : cluster.members())
        Waits.eventually("the timer")
            .untilAsserted(
                () ->
                    assertThat(done(member.embedded().entity(A, "x").query(summary)))
                        .isEqualTo(new Machines.Replied<>("first fired12", 1)));
    }
  }

  @Test
  void afterARetirementOrAnUpgradeMembersAndNewcomersNeedNoOldCode() {
    Script second = A.next((entity, from) -> note(2).run(entity));
    try (var cluster = Inside.empty(Inside.quick(1).machines(second))) {
      TestMember first = Inside.stranger(cluster);
      first.restartWith(A, B, Tally.V1);
      assertThat(submit(first.embedded(), A, note("a"))).isEqualTo("a");
      assertThat(submit(first.embedded(), B, note("b"))).isEqualTo("b");
      Asks.add(first.embedded(), 1).orThrow();
      first.restartWith(A, second, B, Tally.V1);
      cluster.leader();

      for (String name : List.of("b", "tally"))
        Waits.ok(
            Inside.core(first)
                .write(
                    Command.newBuilder()
                        .setRetire(RetireRequest.newBuilder().setName(name))
                        .build(),
                    Asks.PATIENCE));
      assertRefused(Asks.add(first.embedded(), 1), Reason.MACHINE);
      cluster.await(
          "a snapshot",
          () -> Inside.core(first).localView().machines().codeChangeAwaiting(first.id()) == 0);
      // The leader still has the whole log.
      TestMember newcomer = cluster.add();
      assertThat(submit(newcomer.embedded(), A, READ)).isEqualTo("a2");

      first.crash();
      first.restartWith(second);
      assertThat(submit(first.embedded(), A, READ)).isEqualTo("a2");
      cluster.await(
          "the names to go", () -> Inside.core(first).localView().machines().all().size() == 1);
    }
  }

  @Test
  void permissionsAreByTypeAndTopicAndRequestIdsByUser() {
    try (var cluster = Inside.quick(1).simpleAuth().machines(A, B).start()) {
      cluster.addUser("ada", "secret", Keys.of("/witan/machines/a"));
      cluster.addUser("bo", "secret", Keys.of("/witan/topics/news"));
      Witan ada = cluster.client(cluster.clientSettings().withCredentials("ada", "secret"));
      Witan bo = cluster.client(cluster.clientSettings().withCredentials("bo", "secret"));
      Script.Step signed = entity -> note(entity.user().orElse("nobody") + " ").run(entity);

      for (Witan caller : List.of(ada, cluster.client(), cluster.member(0).embedded(), ada))
        done(caller.entity(A, "x").submit(signed, "same")).orThrow();
      assertThat(submit(ada, A, Script.publishing("hello"))).isEmpty();

      assertThat(done(ada.entity(A, "x").query(READ)).orThrow()).isEqualTo("ada root nobody ");
      assertRefused(done(ada.entity(B, "x").submit(READ)), Reason.DENIED);
      assertRefused(done(bo.entity(A, "x").query(READ)), Reason.DENIED);
      assertRefused(done(ada.topic(NEWS).unsubscribe("bo")), Reason.DENIED);
      assertThat(
              done(bo.topic(NEWS).subscribe("bo").runWith(Sink.head(), cluster.system())).value())
          .isEqualTo("hello");
      assertThatThrownBy(
              () -> done(ada.topic(NEWS).allEvents().runWith(Sink.head(), cluster.system())))
          .isInstanceOfSatisfying(
              WitanException.class, e -> assertThat(e.reason()).isEqualTo(Reason.DENIED));
    }
  }

  @Test
  void afterAuthIsTurnedOffARetryFailsAsUnknownAndANewCommandRuns() {
    try (var cluster = Inside.quick(1).simpleAuth().machines(A).start()) {
      Member member = Inside.core(cluster.member(0));
      assertThat(submit(cluster.client(), A, note(1))).isEqualTo("1");
      var retry =
          EntitySubmitRequest.newBuilder()
              .setType("a")
              .setRequestId("r")
              .setFirstSentMillis(member.localView().machines().time());

      Waits.ok(
          member.write(
              Command.newBuilder().setAccess(AccessChange.newBuilder().setEnabled(false)).build(),
              Asks.PATIENCE));

      assertThat(done(member.write(Command.newBuilder().setEntity(retry).build(), Asks.PATIENCE)))
          .isEqualTo(Result.failed(MachineErrors.TOO_OLD));
      assertThat(submit(cluster.client(), A, note(2))).isEqualTo("12");
    }
  }

  @Test
  void theCorruptionCheckNamesAHandlerThatIsNotDeterministic() {
    var cluster = Inside.quick(3).machines(A, B).setting("corrupt-check-time", "100ms").start();
    try {
      assertThat(submit(cluster.client(), A, note("same"))).isEqualTo("same");
      assertThat(submit(cluster.client(), B, entity -> note(UUID.randomUUID()).run(entity)))
          .isNotEmpty();

      log.await("The members differ in the entity type b. Its code");
    } finally {
      assertThatThrownBy(cluster::close).hasMessageContaining("do not agree");
    }
  }

  private static String submit(Witan witan, Script type, Script.Step step) {
    return done(witan.entity(type, "x").submit(step)).orThrow();
  }
}
