package example.queue;

import com.fasterxml.jackson.annotation.JsonTypeInfo;
import dev.witan.api.Codec;
import dev.witan.api.entity.EntityContext;
import dev.witan.api.entity.EntityType;
import dev.witan.api.entity.KeyCodec;
import dev.witan.api.entity.Rows;
import dev.witan.api.entity.Table;
import dev.witan.api.entity.Topic;
import dev.witan.api.entity.Value;
import example.Json;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/**
 * One queue for each id. Jobs are handed out in the order in which they came. One that its worker
 * does not finish goes back to its place, and after three tries to the queue's dead letters.
 */
public class JobQueue implements EntityType<JobQueue.Command, JobQueue.Answer> {
  public static final JobQueue TYPE = new JobQueue();
  public static final int MAX_TRIES = 3;

  /** Tells workers that a queue which was empty has a job, and gives its number. */
  public static final Topic<Long> WAITING =
      Topic.of("jobs-waiting", Codec.LONG).withRetention(Duration.ofMinutes(10));

  private static final int JOBS_PER_COMMAND = 100;

  private static final Value<Long> LAST_NUMBER = Value.of("last-number", Codec.LONG, 0L);
  private static final Table<Long, Job> READY =
      Table.of("ready", KeyCodec.LONG, Json.codec(Job.class));
  private static final Table<Ticket, Job> TAKEN =
      Table.of("taken", Ticket.BY_WORKER, Json.codec(Job.class));

  public record Job(long number, String payload, int tries) {}

  /** A job in the hands of the worker that holds this lease. */
  public record Ticket(long lease, long number) {
    static final KeyCodec<Ticket> BY_WORKER =
        KeyCodec.BYTES
            .map(ByteBuffer::wrap, ByteBuffer::array)
            .map(
                key -> new Ticket(key.getLong(), key.getLong()),
                ticket -> ByteBuffer.allocate(16).putLong(ticket.lease()).putLong(ticket.number()));
  }

  @JsonTypeInfo(use = JsonTypeInfo.Id.SIMPLE_NAME)
  public sealed interface Command {}

  public record Enqueue(String payload) implements Command {}

  /** Hides the first job from other workers, until the timeout passes or the lease ends. */
  public record Take(long lease, Duration timeout) implements Command {}

  public record Finish(Ticket ticket) implements Command {}

  /** Sent by a worker that gives up, or by the job's timer. */
  public record GiveBack(Ticket ticket) implements Command {}

  public record Count() implements Command {}

  record WorkerGone(long lease) implements Command {}

  /** The job that the command was about, if there is one, and what the queue now holds. */
  public record Answer(Optional<Job> job, long ready, long taken) {}

  public static String deadLettersOf(String queue) {
    return queue + ".dead";
  }

  @Override
  public String name() {
    return "job-queue";
  }

  @Override
  public Answer handle(EntityContext<Command> queue, Command command) {
    Optional<Job> job = run(queue, command);
    return new Answer(job, queue.table(READY).size(), queue.table(TAKEN).size());
  }

  private Optional<Job> run(EntityContext<Command> queue, Command command) {
    if (command instanceof Enqueue enqueue) return enqueue(queue, enqueue.payload());
    if (command instanceof Take take) return take(queue, take);
    if (command instanceof Finish finish) return finish(queue, finish.ticket());
    if (command instanceof GiveBack back) return giveBack(queue, back.ticket());
    if (command instanceof WorkerGone gone) return giveBackAll(queue, gone);
    if (command instanceof Count) return Optional.empty();
    throw new AssertionError("Unhandled command: " + command);
  }

  private static Optional<Job> enqueue(EntityContext<Command> queue, String payload) {
    var job = new Job(queue.get(LAST_NUMBER) + 1, payload, 0);
    queue.set(LAST_NUMBER, job.number());
    makeReady(queue, job);
    return Optional.empty();
  }

  private static void makeReady(EntityContext<Command> queue, Job job) {
    Rows<Long, Job> ready = queue.table(READY);
    ready.put(job.number(), job);
    if (ready.size() == 1) queue.publish(WAITING, job.number());
  }

  private static Optional<Job> take(EntityContext<Command> queue, Take take) {
    Rows<Long, Job> ready = queue.table(READY);
    Optional<Job> first = ready.first().flatMap(row -> ready.delete(row.key()));
    if (first.isEmpty()) return first;

    var job = new Job(first.get().number(), first.get().payload(), first.get().tries() + 1);
    var ticket = new Ticket(take.lease(), job.number());
    queue.table(TAKEN).put(ticket, job);
    queue.setTimer("job " + job.number(), take.timeout(), new GiveBack(ticket));
    queue.monitor(take.lease(), new WorkerGone(take.lease()));
    return Optional.of(job);
  }

  /** Empty if the job is no longer this worker's. */
  private static Optional<Job> finish(EntityContext<Command> queue, Ticket ticket) {
    Optional<Job> job = queue.table(TAKEN).delete(ticket);
    if (job.isPresent()) queue.cancelTimer("job " + ticket.number());
    return job;
  }

  private Optional<Job> giveBack(EntityContext<Command> queue, Ticket ticket) {
    Optional<Job> job = finish(queue, ticket);
    if (job.isEmpty()) return job;
    if (job.get().tries() < MAX_TRIES) makeReady(queue, job.get());
    else queue.send(this, deadLettersOf(queue.id()), new Enqueue(job.get().payload()));
    return job;
  }

  private Optional<Job> giveBackAll(EntityContext<Command> queue, WorkerGone gone) {
    List<Ticket> tickets =
        queue.table(TAKEN).scanFrom(new Ticket(gone.lease(), 0), JOBS_PER_COMMAND).stream()
            .map(Rows.Row::key)
            .filter(ticket -> ticket.lease() == gone.lease())
            .toList();
    tickets.forEach(ticket -> giveBack(queue, ticket));
    // The lease has ended, so this brings the command again for the rest.
    if (tickets.size() == JOBS_PER_COMMAND) queue.monitor(gone.lease(), gone);
    return Optional.empty();
  }

  @Override
  public Set<String> recipients() {
    return Set.of(name());
  }

  @Override
  public List<Topic<?>> topics() {
    return List.of(WAITING);
  }

  @Override
  public Codec<Command> commandCodec() {
    return Json.codec(Command.class);
  }

  @Override
  public Codec<Answer> replyCodec() {
    return Json.codec(Answer.class);
  }
}
