package dev.witan.store.entity;

import static dev.witan.support.Script.A;
import static dev.witan.support.Script.B;
import static dev.witan.support.Script.NEWS;
import static dev.witan.support.Script.NOTES;
import static dev.witan.support.Script.READ;
import static dev.witan.support.Script.ROWS;
import static dev.witan.support.Script.doing;
import static dev.witan.support.Script.note;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.reflect.Reflection;
import dev.witan.api.Codec;
import dev.witan.api.entity.EntityContext;
import dev.witan.api.entity.Topic;
import dev.witan.store.machine.MachineCatalog;
import dev.witan.store.values.EngineException;
import dev.witan.store.values.MemoryRows;
import dev.witan.store.values.RowEngine;
import dev.witan.store.values.RowReader;
import dev.witan.support.Script;
import dev.witan.wire.store.Command;
import dev.witan.wire.store.RowTotals;
import dev.witan.wire.store.TopicState;
import dev.witan.wire.v1.RetireRequest;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.IntFunction;
import java.util.function.ObjIntConsumer;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

class HandlerTest {
  private final EntityStore entities = EntityStore.of(A);

  @Test
  void aCommandThatThrowsChangesNothing() {
    entities.submit(A, "x", note("kept"));
    int before = entities.store.view().hash();

    String error =
        entities.submit(
            A,
            "x",
            entity -> {
              entity.set(NOTES, "spoilt");
              entity.table(ROWS).put(1L, "row");
              entity.setTimer("t", Duration.ZERO, note("timer"));
              entity.send(A, "y", note("message"));
              entity.publish(NEWS, "event");
              entity.delete();
              throw new IllegalStateException("no");
            });

    assertThat(error).contains("the entity type a threw java.lang.IllegalStateException: no");
    assertThat(entities.store.view().hash()).isEqualTo(before);
    assertThat(entities.query(A, "x", READ)).isEqualTo("kept");
  }

  static Stream<Arguments> excesses() {
    String mebibyte = "x".repeat(1 << 20);
    return Stream.of(
        excess("10000 rows", (entity, i) -> entity.table(ROWS).get((long) i), 10_001),
        excess("8388608 bytes", (entity, i) -> entity.set(NOTES, mebibyte), 9),
        excess("1000 timers", (entity, i) -> entity.cancelTimer("t"), 1001),
        excess("1000 timers", (entity, i) -> entity.send(A, "y", READ), 1001),
        excess(
            "past the limit of 1048576",
            (entity, i) -> entity.publish(NEWS, mebibyte + "x".repeat(i)),
            2),
        excess(
            "past the limit of 1024", (entity, i) -> entity.send(A, "y".repeat(1024 + i), READ), 2),
        excess(
            "add that to its recipients()",
            (entity, i) -> entity.send(i == 0 ? A : Script.named("c"), "y", READ),
            2),
        excess("b is not in effect", (entity, i) -> entity.send(i == 0 ? A : B, "y", READ), 2),
        excess(
            "add that to its topics()",
            (entity, i) -> entity.publish(i == 0 ? NEWS : Topic.of("other", Codec.STRING), ""),
            2));
  }

  @ParameterizedTest
  @MethodSource("excesses")
  void aLimitFailsTheCommandEvenIfItsHandlerCatchesThat(
      String error, ObjIntConsumer<EntityContext<Script.Step>> action, int times) {
    IntFunction<Script.Step> repeating =
        count ->
            entity -> {
              try {
                for (int i = 0; i < count; i++) action.accept(entity, i);
                return "ran";
              } catch (RuntimeException caught) {
                return "caught";
              }
            };

    assertThat(entities.submit(A, "x", repeating.apply(times - 1))).isEqualTo("ran");
    assertThat(entities.submit(A, "x", repeating.apply(times))).contains(error);
  }

  @Test
  void aFailedReadStopsTheMemberWhateverTheHandlerCatches() {
    var rows = new MemoryRows();
    var broken = new AtomicBoolean();
    RowReader failing =
        Reflection.newProxy(
            RowReader.class,
            (proxy, method, arguments) -> {
              if (broken.get()) throw new EngineException("the disk failed", null);
              return method.invoke(rows.latest(), arguments);
            });
    var writer =
        new MachineWriter(
            Reflection.newProxy(
                RowEngine.class,
                (proxy, method, arguments) ->
                    method.getName().equals("latest") ? failing : method.invoke(rows, arguments)),
            0);
    writer.use(new MachineCatalog(List.of(A)));
    writer.edit(empty -> entities.states().with(empty.rows()));
    Script.Step careless =
        entity -> {
          broken.set(true);
          try {
            return entity.get(NOTES);
          } catch (RuntimeException caught) {
            return "went on";
          }
        };
    Command command = Command.newBuilder().setEntity(EntityStore.request(A, "x", careless)).build();

    assertThatThrownBy(() -> writer.apply(command, "", entities.store.view(), fence -> true))
        .isInstanceOf(EngineException.class);
  }

  @Test
  void aQueryCannotWriteAndMakesNoEntity() {
    assertThat(entities.query(A, "x", note("no"))).contains("a query may not change anything");
    assertThat(entities.query(A, "x", entity -> entity.table(ROWS).delete(1L)))
        .contains("may not change");
    assertThat(entities.query(A, "x", entity -> entity.table(ROWS).first()))
        .isEqualTo("Optional.empty");
    assertThat(entities.type("a").getEntities()).isZero();
  }

  @Test
  void aLargeEntityIsGoneAtOnceAndItsRowsAndTimersFollow() {
    entities.submit(
        A,
        "x",
        doing(
            entity -> {
              for (long i = 0; i < 5000; i++) entity.table(ROWS).put(i, "row");
              entity.setTimer("soon", Duration.ZERO, note("ghost"));
              entity.setTimer("late", Duration.ofDays(365), note("ghost"));
            }));

    entities.submit(
        A,
        "x",
        doing(
            entity -> {
              entity.send(A, "y", note("last words"));
              entity.delete();
            }));

    assertThat(entities.submit(A, "x", entity -> entity.table(ROWS).size())).isEqualTo("0");
    entities.deliver();
    assertThat(entities.query(A, "x", READ)).isEmpty();
    assertThat(entities.query(A, "y", READ)).isEqualTo("last words");
    for (String id : List.of("x", "y")) entities.submit(A, id, doing(EntityContext::delete));
    assertThat(entities.type("a").getData()).isEqualTo(RowTotals.getDefaultInstance());
    assertThat(
            entities.type("a").getTimers()
                + entities.type("a").getEntities()
                + entities.countRows())
        .isZero();
  }

  @Test
  void anEntityMigratesAtItsNextUseAndOneWhoseMigrationThrowsKeepsItsState() {
    for (String id : List.of("good", "bad", "idle")) entities.submit(A, id, note(id));
    Script second =
        A.next(
            (entity, from) -> {
              entity.set(NOTES, entity.get(NOTES) + " " + from + ">2");
              if (entity.id().equals("bad")) throw new IllegalStateException("cannot");
            });
    entities.deploy(A, second);

    assertThat(entities.query(A, "idle", READ)).isEqualTo("idle 1>2");
    assertThat(entities.submit(A, "good", READ)).isEqualTo("good 1>2");
    assertThat(entities.submit(A, "good", READ)).isEqualTo("good 1>2");
    assertThat(entities.submit(A, "bad", READ)).contains("cannot");
    assertThat(entities.submit(A, "new", READ)).isEmpty();

    entities.deploy(
        second.next((entity, from) -> entity.set(NOTES, entity.get(NOTES) + " " + from + ">3")));
    assertThat(Stream.of("good", "bad", "idle").map(id -> entities.submit(A, id, READ)))
        .containsExactly("good 1>2 2>3", "bad 1>3", "idle 1>3");
  }

  @Test
  void aRequestStopsAtItsShareOfAnEntry() {
    Script.Step heavy = doing(entity -> LongStream.range(0, 3000).forEach(entity.table(ROWS)::get));

    assertThat(entities.submit(EntityStore.request(A, "x", heavy, heavy, heavy))).hasSize(2);
  }

  @Test
  void aRetiredTypeLosesItsDataAndComesBackEmptyOnlyAfterNoMemberHadIt() {
    Script other = B.withTopic(Topic.of("own", Codec.STRING));
    entities.deploy(A, other);
    entities.submit(A, "x", note("old"));
    entities.submit(A, "x", Script.publishing("old"));
    entities.submit(other, "y", doing(entity -> entity.send(A, "x", note("late"))));

    assertThat(
            EntityStore.textsOf(
                    entities.apply(
                        Command.newBuilder().setRetire(RetireRequest.newBuilder().setName("b"))))
                .get(0))
        .contains("messages that are not yet delivered (1)");
    entities.ok(Command.newBuilder().setRetire(RetireRequest.newBuilder().setName("a")));
    entities.deliver();
    entities.deploy(A, A.next((entity, from) -> {}), other);

    assertThat(entities.submit(A, "x", READ)).contains("has been retired");
    assertThat(entities.states().topics().values()).map(TopicState::getName).containsExactly("own");
    assertThat(entities.countRows()).isEqualTo(entities.type("b").getData().getRows());
    assertThat(entities.inspect("b").getFailures(0).getError()).contains("a has been retired");
    assertThat(entities.states().codeChangeAwaiting(1)).isOne();
    entities.deploy(other);
    entities.deploy(A, other);
    assertThat(entities.submit(A, "x", READ)).isEmpty();
  }

  @Test
  void whatAWriteReplacesCountsAsRead() {
    String large = "x".repeat(1_000_000);
    for (long row = 0; row < 9; row++) {
      long key = row;
      entities.submit(A, "x", doing(entity -> entity.table(ROWS).put(key, large)));
    }

    assertThat(
            entities.submit(
                A,
                "x",
                doing(
                    entity ->
                        LongStream.range(0, 9).forEach(key -> entity.table(ROWS).put(key, "")))))
        .contains("8388608 bytes");
  }

  private static Arguments excess(
      String error, ObjIntConsumer<EntityContext<Script.Step>> action, int times) {
    return Arguments.of(error, action, times);
  }
}
