package dev.witan.cli.cluster;

import static dev.witan.support.Asks.add;
import static dev.witan.support.Waits.eventually;
import static dev.witan.testkit.Inside.core;
import static dev.witan.testkit.Inside.quick;
import static org.assertj.core.api.Assertions.assertThat;

import dev.witan.api.Machines;
import dev.witan.cli.Cli;
import dev.witan.cli.shell.Exit;
import dev.witan.support.Json;
import dev.witan.support.Tally;
import dev.witan.testkit.TestMember;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** What the operator is shown while a state machine's {@code apply} blocks. */
@Tag("slow")
class StalledStatusTest {
  private static final long BLOCKS = 1000;

  private final CompletableFuture<Long> released = new CompletableFuture<>();
  private final Tally blocking =
      Tally.V1.reading(number -> number == BLOCKS ? released.join() : number);

  @Test
  void aStalledFollowerIsNamedByStatusAndByAnotherMembersPage() {
    try (var cluster = quick(3).machines(Tally.V1).start()) {
      TestMember leader = cluster.leader();
      TestMember stalled = cluster.followers().get(0);
      stalled.restartWith(blocking);
      try {
        add(leader.embedded(), BLOCKS);
        cluster.await("the stall", () -> core(stalled).stalledMillis() > 0);

        String trouble = stalled.name() + " has applied nothing for";
        assertThat(Cli.witan("status").at(stalled.endpoint()).exits(Exit.FOUND_FAULTS).out())
            .containsPattern("voter +stalled")
            .contains(trouble, "One more failure");
        eventually("the page has it")
            .untilAsserted(
                () ->
                    assertThat(new Json(leader.endpoint()).get("/ui/feed").text())
                        .contains(trouble));
      } finally {
        released.complete(BLOCKS);
      }
    }
  }

  @Test
  void aStalledLeaderThatHasNoSuccessorIsNotTakenForNone() {
    try (var cluster = quick(1).machines(blocking).start()) {
      TestMember only = cluster.leader();
      try {
        var unused =
            only.embedded()
                .<Machines.Reply<Long>>ask(to -> new Machines.Submit<>(Tally.V1, BLOCKS, to));
        cluster.await("the stall", () -> core(only).stalledMillis() > 0);

        Cli status =
            Cli.witan("status --command-timeout=1s --dial-timeout=30s").at(only.endpoint());
        assertThat(status.exits(Exit.FOUND_FAULTS).out())
            .contains("The leader has stalled", only.name() + " has applied nothing for");
      } finally {
        released.complete(BLOCKS);
      }
    }
  }
}
