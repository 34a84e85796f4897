package dev.witan.persistence;

import static dev.witan.support.Waits.get;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.collect.Iterables;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.witan.HostAttachment;
import dev.witan.support.Waits;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.pekko.NotUsed;
import org.apache.pekko.actor.typed.ActorRef;
import org.apache.pekko.actor.typed.ActorSystem;
import org.apache.pekko.actor.typed.Props;
import org.apache.pekko.actor.typed.javadsl.AskPattern;
import org.apache.pekko.japi.Pair;
import org.apache.pekko.persistence.query.Offset;
import org.apache.pekko.persistence.query.PersistenceQuery;
import org.apache.pekko.persistence.query.typed.EventEnvelope;
import org.apache.pekko.stream.javadsl.Sink;
import org.apache.pekko.stream.javadsl.Source;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class EmbeddedPersistenceTest {
  @RegisterExtension final Services services = new Services();
  @TempDir Path directory;

  @Test
  void anActorRecoversAndAQueryResumesAfterARestartWithNothingButConfiguration() {
    String member =
        "witan-persistence.start-member = on, witan.data-dir = \"%s\"".formatted(directory);
    List<String> items = IntStream.range(0, 25).mapToObj(i -> "item " + i).toList();
    ActorSystem<Void> system = services.start(member);
    assertThat(HostAttachment.membersOf(system)).as("before any actor asks").hasSize(1);
    ActorRef<Cart.Add> cart = system.systemActorOf(new Cart("1"), "cart", Props.empty());
    for (String item : items) add(system, cart, item);
    Offset seen =
        get(carts(system, Offset.noOffset()).take(24).runWith(Sink.last(), system)).offset();
    services.stopAll();

    system = services.start(member);
    var rest = carts(system, seen).take(2).map(EventEnvelope::event).runWith(Sink.seq(), system);

    assertThat(add(system, system.systemActorOf(new Cart("1"), "cart", Props.empty()), "new"))
        .containsExactlyElementsOf(Iterables.concat(items, List.of("new")));
    assertThat(get(rest)).containsExactly("item 24", "new");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "endpoints = [a] | endpoints is no setting",
        "batch-bytes = 512 | Give from 4KiB to 4MiB",
        "client.user = ada | both client settings and start-member"
      })
  void aWrongSectionNamesItsRemedy(String line, String remedy) {
    assertThatThrownBy(
            () -> services.start("witan-persistence { start-member = on, %s }".formatted(line)))
        .hasStackTraceContaining(remedy);
  }

  private static Source<EventEnvelope<String>, NotUsed> carts(
      ActorSystem<?> system, Offset offset) {
    WitanReadJournal journal =
        PersistenceQuery.get(system).getReadJournalFor(WitanReadJournal.class, WitanReadJournal.ID);
    Pair<Integer, Integer> slices = journal.sliceRanges(1).get(0);
    return journal.eventsBySlices("Cart", slices.first(), slices.second(), offset);
  }

  @CanIgnoreReturnValue
  private static List<String> add(ActorSystem<?> system, ActorRef<Cart.Add> cart, String item) {
    return get(
        AskPattern.<Cart.Add, List<String>>ask(
            cart, to -> new Cart.Add(List.of(item), to), Waits.PATIENCE, system.scheduler()));
  }
}
