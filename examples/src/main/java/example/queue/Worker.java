package example.queue;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.witan.Witan;
import dev.witan.api.Machines.Reply;
import dev.witan.api.entity.TopicEvent;
import example.queue.JobQueue.Job;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletionStage;
import java.util.function.Function;
import org.apache.pekko.actor.typed.ActorSystem;
import org.apache.pekko.japi.Pair;
import org.apache.pekko.stream.javadsl.Source;

/**
 * Does a queue's jobs, one at a time. It asks only when it starts, has finished a job, or is told
 * that one is waiting.
 *
 * @param lease whose end gives this worker's job to another
 * @param work fails its stage to give the job back
 */
public record Worker(
    Witan witan, String queue, long lease, Function<Job, CompletionStage<?>> work) {
  private static final Duration TIMEOUT = Duration.ofSeconds(30);

  /** Gives each job once it is finished or given back. It can be run once. */
  public Source<Job, ?> jobs(ActorSystem<?> system) {
    var notices =
        witan
            .topic(JobQueue.WAITING)
            .newEvents()
            .filter(notice -> notice.id().equals(queue))
            .map(TopicEvent::offset)
            .conflate((earlier, later) -> later)
            .preMaterialize(system);
    // It first asks once it is subscribed, so that no job can come unnoticed in between.
    return Source.completionStage(notices.first())
        .concat(notices.second())
        .flatMapConcat(notice -> untilEmpty());
  }

  private Source<Job, ?> untilEmpty() {
    return Source.unfoldAsync(
        0, same -> doOne().thenApply(job -> job.map(done -> Pair.create(same, done))));
  }

  private CompletionStage<Optional<Job>> doOne() {
    return submit(new JobQueue.Take(lease, TIMEOUT))
        .thenCompose(taken -> taken.map(this::run).orElse(completedFuture(taken)));
  }

  private CompletionStage<Optional<Job>> run(Job job) {
    var ticket = new JobQueue.Ticket(lease, job.number());
    return work.apply(job)
        .handle(
            (done, failure) ->
                failure == null ? new JobQueue.Finish(ticket) : new JobQueue.GiveBack(ticket))
        .thenCompose(this::submit)
        .thenApply(stillOurs -> Optional.of(job));
  }

  private CompletionStage<Optional<Job>> submit(JobQueue.Command command) {
    return witan
        .entity(JobQueue.TYPE, queue)
        .submit(command)
        .thenApply(Reply::orThrow)
        .thenApply(JobQueue.Answer::job);
  }
}
