package dev.witan.store.entity;

import static dev.witan.support.Script.A;
import static dev.witan.support.Script.READ;
import static dev.witan.support.Script.note;
import static java.time.Duration.ofMinutes;
import static org.assertj.core.api.Assertions.assertThat;

import dev.witan.api.entity.EntityContext;
import dev.witan.store.machine.MachineErrors;
import dev.witan.support.Script;
import dev.witan.wire.Result;
import dev.witan.wire.store.Command;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class RememberedRequestsTest {
  private final EntityStore entities = EntityStore.of(A);

  @ParameterizedTest
  @ValueSource(ints = {0, 1, 9, 10})
  void aRetryGetsTheFirstAnswerForTenMinutesAndThenFailsAsUnknown(int minutesIntoAPeriod) {
    entities.pass(ofMinutes(minutesIntoAPeriod));
    var request =
        EntityStore.request(A, "x", note(1))
            .setRequestId("r")
            .setFirstSentMillis(entities.states().time());
    assertThat(entities.submit(request)).containsExactly("1");
    entities.submit(A, "x", Script.doing(EntityContext::delete));

    entities.pass(ofMinutes(10));
    assertThat(entities.submit(request)).containsExactly("1");
    entities.pass(ofMinutes(10));

    assertThat(entities.countRows()).isZero();
    assertThat(entities.apply(Command.newBuilder().setEntity(request)))
        .isEqualTo(Result.failed(MachineErrors.TOO_OLD));
    assertThat(entities.query(A, "x", READ)).isEmpty();
  }

  @Test
  void anIdThatIsUsedAgainTakesOneRowAndALateCopyRunsNothing() {
    var first = EntityStore.request(A, "x", note(1)).setRequestId("slot").setSequence(1);
    var second = EntityStore.request(A, "y", note(2)).setRequestId("slot").setSequence(2);
    assertThat(entities.submit(first)).containsExactly("1");
    assertThat(entities.submit(second)).containsExactly("2");
    assertThat(entities.type("a").getRecentRequests().getRows()).isOne();

    entities.pass(ofMinutes(10));

    assertThat(entities.submit(first)).containsExactly(MachineErrors.SUPERSEDED.message());
    assertThat(entities.submit(second)).containsExactly("2");
    assertThat(entities.query(A, "x", READ)).isEqualTo("1");
  }

  @Test
  void anIdHoldsForOneEntityAndOneCommand() {
    Script.Step step = note(1);
    for (String id : List.of("x", "y", "x"))
      assertThat(entities.submit(EntityStore.request(A, id, step).setRequestId("r")))
          .containsExactly("1");

    assertThat(entities.query(A, "y", READ)).isEqualTo("1");
    assertThat(entities.submit(EntityStore.request(A, "x", note(2)).setRequestId("r")))
        .containsExactly(MachineErrors.ID_REUSED.message());
  }

  @Test
  void aCommandThatThrewIsNotRunByItsRetry() {
    Script.Step fussy =
        entity ->
            READ.run(entity).equals("")
                ? Script.failing("not yet").run(entity)
                : note("ran").run(entity);
    var request = EntityStore.request(A, "x", fussy).setRequestId("r");
    assertThat(entities.submit(request).get(0)).contains("not yet");
    entities.submit(A, "x", note("ready"));

    assertThat(entities.submit(request).get(0)).contains("failed when its request first ran");
    assertThat(entities.query(A, "x", READ)).isEqualTo("ready");
  }

  @Test
  void aRefusalIsRememberedAlikeInEveryLocale() {
    Script.Step large = note("x".repeat(2000));
    var hashes = new HashSet<Integer>();
    Locale usual = Locale.getDefault(Locale.Category.FORMAT);
    try {
      for (String locale : List.of("en-US", "ar-EG")) {
        Locale.setDefault(Locale.Category.FORMAT, Locale.forLanguageTag(locale));
        var small = EntityStore.of(A.withQuota(1000));
        assertThat(small.submit(EntityStore.request(A, "x", large).setRequestId("r")).get(0))
            .contains("quota");
        hashes.add(small.store.view().hash());
      }
    } finally {
      Locale.setDefault(Locale.Category.FORMAT, usual);
    }

    assertThat(hashes).hasSize(1);
  }

  @Test
  void idsThatAreUsedOnceCannotCrowdOutThoseThatAreUsedAgain() {
    var small = EntityStore.of(A.withQuota(1000));
    String large = "x".repeat(1 << 20);
    Script.Step wordy = entity -> large;
    for (int i = 0; i < 64; i++)
      assertThat(small.submit(EntityStore.request(A, "x", wordy).setRequestId("r" + i)).get(0))
          .hasSize(1 << 20);

    assertThat(small.submit(EntityStore.request(A, "x", note(1)).setRequestId("new")).get(0))
        .contains("remembers too many");
    assertThat(
            small.submit(EntityStore.request(A, "x", note(1)).setRequestId("slot").setSequence(1)))
        .containsExactly("1");
  }
}
