package example;

import dev.witan.Witan;
import dev.witan.api.Claim;
import dev.witan.api.Failed;
import dev.witan.api.Kv;
import dev.witan.api.MachineRef;
import dev.witan.api.Op;
import dev.witan.api.Transaction;
import example.BoxOffice.Answer;
import example.BoxOffice.Count;
import example.BoxOffice.Request;
import java.time.Duration;
import org.apache.pekko.actor.typed.Behavior;
import org.apache.pekko.actor.typed.javadsl.ActorContext;
import org.apache.pekko.actor.typed.javadsl.Behaviors;

/** The elected node's job: once a second, it writes down how many seats are free. */
public record Reporter(Witan witan, MachineRef<Request, Answer> office, String node, Claim claim) {
  public static final String KEY = "/box-office/report";
  private static final Duration INTERVAL = Duration.ofSeconds(1);

  public sealed interface Message {}

  private record Tick() implements Message {}

  private record Counted(Answer count) implements Message {}

  private record Written() implements Message {}

  private record Skipped(Failed failed) implements Message {}

  public Behavior<Message> behavior() {
    return Behaviors.setup(
        context -> {
          context.getSelf().tell(new Tick());
          return Behaviors.receive(Message.class)
              .onMessage(Tick.class, tick -> count(context))
              .onMessage(Counted.class, counted -> write(context, counted.count()))
              .onMessage(Written.class, written -> rest(context))
              .onMessage(Skipped.class, skipped -> skip(context, skipped.failed()))
              .build();
        });
  }

  private Behavior<Message> count(ActorContext<Message> context) {
    context.pipeToSelf(
        office.query(new Count()), (reply, never) -> reply.fold(Counted::new, Skipped::new));
    return Behaviors.same();
  }

  private Behavior<Message> write(ActorContext<Message> context, Answer count) {
    String report = count.free() + " seats free, says " + node;
    // A node that was paused past its lease cannot overwrite its successor's report.
    var fenced = Transaction.when(claim.stillHeld()).then(Op.put(KEY, report));
    context.pipeToSelf(
        witan.<Kv.TxnReply>ask(replyTo -> new Kv.Txn(fenced, replyTo)),
        (reply, never) -> reply instanceof Failed failed ? new Skipped(failed) : new Written());
    return Behaviors.same();
  }

  private static Behavior<Message> skip(ActorContext<Message> context, Failed failed) {
    context.getLog().warn("No report this time: {}", failed.message());
    return rest(context);
  }

  private static Behavior<Message> rest(ActorContext<Message> context) {
    context.scheduleOnce(INTERVAL, context.getSelf(), new Tick());
    return Behaviors.same();
  }
}
