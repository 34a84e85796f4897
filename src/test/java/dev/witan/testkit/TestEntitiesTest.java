package dev.witan.testkit;

import static dev.witan.support.Script.A;
import static dev.witan.support.Script.doing;
import static dev.witan.support.Script.note;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.witan.api.entity.EntityContext;
import dev.witan.support.Script;
import java.time.Duration;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicReference;
import org.junit.jupiter.api.Test;

class TestEntitiesTest {
  private final TestEntities entities = TestEntities.of(A);

  @Test
  void eachTimerFiresAtItsOwnTime() {
    Script.Step stamp =
        entity -> note(Duration.between(TestEntities.START, entity.time())).run(entity);
    entities.submit(
        A,
        "x",
        doing(
            entity -> {
              entity.setTimer("a", Duration.ofDays(400), stamp);
              entity.setTimer("b", Duration.ofMillis(1500), stamp);
            }));

    entities.advance(Duration.ofDays(401));

    assertThat(entities.query(A, "x", Script.READ)).isEqualTo("PT1.5SPT9600H");
    assertThat(entities.time()).isEqualTo(TestEntities.START.plus(Duration.ofDays(401)));
  }

  @Test
  void itShowsTheUserAndKeptFailures() {
    entities.actAs("ada");

    assertThat(entities.submit(A, "x", EntityContext::user)).isEqualTo("Optional[ada]");
    Script.Step failing = Script.failing("no");
    entities.submit(A, "x", doing(entity -> entity.send(A, "y", failing)));

    assertThat(entities.count(A)).isOne();
    assertThat(entities.failures())
        .singleElement()
        .asString()
        .contains("id=y", "IllegalStateException: no");
  }

  @Test
  void itCatchesAHandlerThatIsNotDeterministic() {
    assertThatThrownBy(() -> entities.submit(A, "x", entity -> note(UUID.randomUUID()).run(entity)))
        .hasMessageContaining("differ in the entity type a");
  }

  @Test
  void itEndsALoopThatTakesNoTime() {
    var loop = new AtomicReference<Script.Step>();
    loop.set(doing(entity -> entity.setTimer("again", Duration.ZERO, loop.get())));

    assertThatThrownBy(() -> entities.submit(A, "x", loop.get()))
        .hasMessageContaining("without any delay");
  }
}
