package example.queue;

import static example.queue.JobQueue.TYPE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.witan.testkit.TestEntities;
import example.queue.JobQueue.Job;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class JobQueueTest {
  private static final Duration TIMEOUT = Duration.ofSeconds(30);

  private final TestEntities queues = TestEntities.of(TYPE);
  private final long worker = queues.grantLease();

  @Test
  void jobsComeOutInTheOrderInWhichTheyWentIn() {
    List<String> payloads = IntStream.range(0, 300).mapToObj(i -> "job " + i).toList();
    payloads.forEach(this::enqueue);

    assertThat(payloads.stream().map(each -> take("mail", worker).payload())).isEqualTo(payloads);
    assertThat(queues.events(JobQueue.WAITING)).hasSize(1);
  }

  @Test
  void aJobThatIsNotFinishedInTimeGoesBackToItsPlace() {
    enqueue("slow");
    enqueue("quick");
    enqueue("last");
    Job slow = take("mail", worker);
    finish(take("mail", worker));

    queues.advance(TIMEOUT);

    assertThat(finish(slow)).isEmpty();
    assertThat(take("mail", worker)).isEqualTo(new Job(1, "slow", 2));
    assertThat(take("mail", worker).payload()).isEqualTo("last");
  }

  @Test
  void allJobsOfAWorkerWhoseLeaseEndsAreHandedOutAgain() {
    long other = queues.grantLease();
    for (int i = 0; i < 251; i++) enqueue("job");
    for (int i = 0; i < 250; i++) take("mail", worker);
    take("mail", other);

    queues.endLease(worker);

    assertThat(queues.query(TYPE, "mail", new JobQueue.Count()))
        .isEqualTo(new JobQueue.Answer(Optional.empty(), 250, 1));
    assertThat(queues.events(JobQueue.WAITING)).hasSize(2);
  }

  @Test
  void afterThreeTriesAJobIsADeadLetter() {
    enqueue("poison");
    for (int i = 0; i < JobQueue.MAX_TRIES; i++) {
      take("mail", worker);
      queues.advance(TIMEOUT);
    }

    assertThat(queues.query(TYPE, "mail", new JobQueue.Count()).ready()).isZero();
    assertThat(take(JobQueue.deadLettersOf("mail"), worker).payload()).isEqualTo("poison");
  }

  @Test
  void aFullQueueTakesNoMoreAndCanStillBeDrained() {
    queues.deploy(
        new JobQueue() {
          @Override
          public int version() {
            return 2;
          }

          @Override
          public long quotaBytes() {
            return 20_000;
          }
        });
    assertThatThrownBy(() -> IntStream.range(0, 1000).forEach(i -> enqueue("job")))
        .hasMessageContaining("has reached its quota");

    for (long left = queues.query(TYPE, "mail", new JobQueue.Count()).ready(); left > 0; left--)
      assertThat(finish(take("mail", worker))).isPresent();

    enqueue("room again");
    assertThat(take("mail", worker).payload()).isEqualTo("room again");
  }

  private void enqueue(String payload) {
    queues.submit(TYPE, "mail", new JobQueue.Enqueue(payload));
  }

  private Job take(String queue, long lease) {
    return queues.submit(TYPE, queue, new JobQueue.Take(lease, TIMEOUT)).job().orElseThrow();
  }

  private Optional<Job> finish(Job job) {
    return queues
        .submit(TYPE, "mail", new JobQueue.Finish(new JobQueue.Ticket(worker, job.number())))
        .job();
  }
}
