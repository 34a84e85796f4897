package example.queue;

import static org.assertj.core.api.Assertions.assertThat;

import dev.witan.Witan;
import dev.witan.api.Ack;
import dev.witan.api.Leases;
import dev.witan.api.Machines.Reply;
import dev.witan.testkit.TestCluster;
import example.queue.JobQueue.Job;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.TimeUnit;
import org.apache.pekko.Done;
import org.apache.pekko.actor.typed.ActorSystem;
import org.apache.pekko.stream.javadsl.Sink;
import org.apache.pekko.stream.javadsl.Source;
import org.junit.jupiter.api.Test;

class WorkerTest {
  @Test
  void aWorkerIsToldOfJobsAndTakesOverFromOneWhoseLeaseHasEnded() {
    try (TestCluster cluster = TestCluster.builder().machines(JobQueue.TYPE).start()) {
      Witan witan = cluster.client();
      ActorSystem<Void> system = cluster.system();
      var stuck = new CompletableFuture<Job>();
      long dying = grant(witan);
      var unusedDying =
          new Worker(
                  witan,
                  "mail",
                  dying,
                  job -> {
                    stuck.complete(job);
                    return new CompletableFuture<>();
                  })
              .jobs(system)
              .runWith(Sink.ignore(), system);

      CompletionStage<Done> enqueued =
          Source.range(1, 50)
              .<JobQueue.Command>map(number -> new JobQueue.Enqueue("letter " + number))
              .via(witan.entity(JobQueue.TYPE, "mail").pipeline())
              .runForeach(Reply::orThrow, system);
      join(enqueued);
      assertThat(join(stuck).payload()).isEqualTo("letter 1");

      var done =
          new Worker(witan, "mail", grant(witan), CompletableFuture::completedFuture)
              .jobs(system)
              .take(50)
              .runWith(Sink.seq(), system);
      var count = witan.entity(JobQueue.TYPE, "mail");
      cluster.await(
          "an empty queue", () -> join(count.query(new JobQueue.Count())).orThrow().ready() == 0);
      join(witan.<Ack>ask(replyTo -> new Leases.Revoke(dying, replyTo)));

      List<Job> jobs = join(done);
      assertThat(jobs.subList(0, 49)).map(Job::number).isSorted();
      assertThat(jobs.get(49)).isEqualTo(new Job(1, "letter 1", 2));
    }
  }

  private static long grant(Witan witan) {
    Leases.LeaseReply reply =
        join(witan.ask(replyTo -> new Leases.Grant(Duration.ofMinutes(5), replyTo)));
    return ((Leases.Granted) reply).lease();
  }

  private static <T> T join(CompletionStage<T> stage) {
    return stage.toCompletableFuture().orTimeout(40, TimeUnit.SECONDS).join();
  }
}
