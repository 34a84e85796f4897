package example;

import static org.assertj.core.api.Assertions.assertThat;

import dev.witan.api.Failed;
import dev.witan.api.Machines;
import dev.witan.testkit.TestCluster;
import dev.witan.testkit.TestMember;
import example.BoxOffice.Answer;
import example.BoxOffice.Book;
import example.BoxOffice.Count;
import example.BoxOffice.Request;
import java.util.List;
import org.apache.pekko.actor.testkit.typed.javadsl.ActorTestKit;
import org.apache.pekko.actor.testkit.typed.javadsl.TestProbe;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class BoxOfficeTest {
  private final ActorTestKit kit = ActorTestKit.create();
  private final TestProbe<Machines.Reply<Answer>> probe = kit.createTestProbe();
  private final TestCluster cluster =
      TestCluster.builder().size(3).machines(new BoxOffice()).start();

  @AfterEach
  void stop() {
    kit.shutdownTestKit();
    cluster.close();
  }

  @Test
  void membersThatSellAtOnceNeverOversell() {
    List<TestMember> members = cluster.members();
    for (int i = 0; i < members.size(); i++) submit(members.get(i), new Book("guest" + i, 40));

    assertThat(probe.receiveSeveralMessages(3))
        .containsExactlyInAnyOrder(replied(true, 60), replied(true, 20), replied(false, 20));
  }

  @Test
  void aBookingOutlivesTheLeader() {
    TestMember leader = cluster.leader();
    TestMember follower = cluster.followers().get(0);
    submit(leader, new Book("ada", 30));
    probe.expectMessage(replied(true, 70));

    leader.crash();

    follower.embedded().ref().tell(new Machines.Query<>(new BoxOffice(), new Count(), probe.ref()));
    probe.expectMessage(replied(true, 70));
  }

  @Test
  void aCommandThatThrowsFailsAndChangesNothing() {
    submit(cluster.leader(), new Book("ada", -1));
    Failed failed = ((Machines.Failure<Answer>) probe.receiveMessage()).failed();
    assertThat(failed.reason()).isEqualTo(Failed.Reason.MACHINE);
    assertThat(failed.mayHaveHappened()).isFalse();

    submit(cluster.leader(), new Count());
    probe.expectMessage(replied(true, 100));
  }

  @Test
  void aNewVersionWaitsForTheLastMember() {
    cluster.member(0).restartWith(new BoxOfficeV2());
    cluster.member(1).restartWith(new BoxOfficeV2());
    submit(cluster.member(0), new Book("ada", 10));
    probe.expectMessage(new Machines.Replied<>(new Answer(true, 90), 1));

    cluster.member(2).restartWith(new BoxOfficeV2());
    probe.awaitAssert(
        () -> {
          var tooMany = new Machines.Query<>(new BoxOffice(), new Book("bo", 10), probe.ref());
          cluster.member(0).embedded().ref().tell(tooMany);
          return probe.expectMessage(new Machines.Replied<>(new Answer(false, 90), 2));
        });
  }

  private void submit(TestMember member, Request request) {
    member.embedded().ref().tell(new Machines.Submit<>(new BoxOffice(), request, probe.ref()));
  }

  private static Machines.Reply<Answer> replied(boolean accepted, int free) {
    return new Machines.Replied<>(new Answer(accepted, free), 1);
  }
}
