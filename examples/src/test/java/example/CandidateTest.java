package example;

import static org.assertj.core.api.Assertions.assertThat;

import dev.witan.api.Claim;
import dev.witan.testkit.TestCluster;
import dev.witan.testkit.TestMember;
import java.time.Duration;
import org.apache.pekko.actor.testkit.typed.javadsl.ActorTestKit;
import org.apache.pekko.actor.testkit.typed.javadsl.TestProbe;
import org.apache.pekko.actor.typed.ActorRef;
import org.apache.pekko.actor.typed.Behavior;
import org.apache.pekko.actor.typed.PostStop;
import org.apache.pekko.actor.typed.javadsl.Behaviors;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class CandidateTest {
  private sealed interface Event {}

  private record Began(TestMember on, Claim claim) implements Event {}

  private record Ended(TestMember on) implements Event {}

  private final ActorTestKit kit = ActorTestKit.create();
  private final TestProbe<Event> jobs = kit.createTestProbe();
  private final TestCluster cluster = TestCluster.start(3);

  @AfterEach
  void stop() {
    kit.shutdownTestKit();
    cluster.close();
  }

  @Test
  void aNodeThatIsCutOffEndsItsJobBeforeAnotherBegins() {
    cluster.members().forEach(member -> stand(member, Duration.ofSeconds(5)));
    Began first = jobs.expectMessageClass(Began.class);

    cluster.isolate(first.on());

    jobs.expectMessage(new Ended(first.on()));
    Began second = jobs.expectMessageClass(Began.class);
    assertThat(second.on()).isNotEqualTo(first.on());
    assertThat(second.claim().fencingToken()).isGreaterThan(first.claim().fencingToken());
    cluster.heal();
  }

  @Test
  void aCandidateThatStopsHandsOverWithoutWaitingForItsLease() {
    ActorRef<Object> first = stand(cluster.member(0), Duration.ofHours(1));
    jobs.expectMessageClass(Began.class);
    stand(cluster.member(1), Duration.ofHours(1));

    kit.stop(first);

    jobs.expectMessage(new Ended(cluster.member(0)));
    assertThat(jobs.expectMessageClass(Began.class).on()).isEqualTo(cluster.member(1));
  }

  private ActorRef<Object> stand(TestMember member, Duration ttl) {
    var candidate =
        new Candidate(
            member.embedded().ref(), "tester", member.toString(), ttl, claim -> job(member, claim));
    return kit.spawn(candidate.behavior());
  }

  private Behavior<Void> job(TestMember on, Claim claim) {
    return Behaviors.setup(
        context -> {
          jobs.ref().tell(new Began(on, claim));
          return Behaviors.receive(Void.class)
              .onSignal(
                  PostStop.class,
                  stop -> {
                    jobs.ref().tell(new Ended(on));
                    return Behaviors.same();
                  })
              .build();
        });
  }
}
