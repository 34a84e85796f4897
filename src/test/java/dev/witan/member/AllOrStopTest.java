package dev.witan.member;

import static org.assertj.core.api.Assertions.assertThat;

import dev.witan.net.Loops;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CopyOnWriteArrayList;
import org.apache.pekko.actor.BootstrapSetup;
import org.apache.pekko.actor.typed.ActorSystem;
import org.apache.pekko.actor.typed.javadsl.Behaviors;
import org.apache.pekko.actor.typed.javadsl.ReceiveBuilder;
import org.junit.jupiter.api.Test;
import scala.concurrent.ExecutionContext;

class AllOrStopTest {
  @Test
  void anActorOnALoopHandlesNothingAfterAnError() {
    var handled = new CopyOnWriteArrayList<String>();
    var handlers =
        ReceiveBuilder.<String>create()
            .onAnyMessage(
                message -> {
                  if (message.equals("too large")) throw new OutOfMemoryError("made up");
                  handled.add(message);
                  return Behaviors.same();
                })
            .build();
    try (var loop = new Loops("actors", 1)) {
      var setup =
          BootstrapSetup.create(
              Optional.empty(), Optional.empty(), Optional.of(ExecutionContext.fromExecutor(loop)));
      ActorSystem<String> actor = ActorSystem.create(new AllOrStop<>(handlers), "actor", setup);

      List.of("first", "too large", "last").forEach(actor::tell);

      assertThat(actor.getWhenTerminated()).succeedsWithin(Duration.ofSeconds(30));
    }
    assertThat(handled).containsExactly("first");
  }
}
