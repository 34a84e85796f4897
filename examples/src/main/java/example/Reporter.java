package example;

import dev.witan.api.Claim;
import dev.witan.api.Command;
import dev.witan.api.Failed;
import dev.witan.api.Kv;
import dev.witan.api.Machines;
import dev.witan.api.Op;
import dev.witan.api.Transaction;
import java.time.Duration;
import org.apache.pekko.actor.typed.ActorRef;
import org.apache.pekko.actor.typed.Behavior;
import org.apache.pekko.actor.typed.javadsl.ActorContext;
import org.apache.pekko.actor.typed.javadsl.Behaviors;

/** The elected node's job: once a second, it writes down how many seats are free. */
public record Reporter(ActorRef<Command> witan, String node, Claim claim) {
  public static final String KEY = "/box-office/report";
  private static final Duration INTERVAL = Duration.ofSeconds(1);

  private record Tick() {}

  public Behavior<Object> behavior() {
    return Behaviors.setup(
        context -> {
          ActorRef<Object> self = context.getSelf();
          self.tell(new Tick());
          return Behaviors.receive(Object.class)
              .onMessage(Tick.class, tick -> count(self))
              .onMessage(
                  Machines.Replied.class, reply -> write(self, (BoxOffice.Answer) reply.value()))
              .onMessage(
                  Kv.Committed.class, txn -> txn.held() ? rest(context) : Behaviors.stopped())
              .onMessage(Machines.Failure.class, failure -> skip(context, failure.failed()))
              .onMessage(Failed.class, failed -> skip(context, failed))
              .build();
        });
  }

  private Behavior<Object> count(ActorRef<Object> self) {
    witan.tell(new Machines.Query<>(new BoxOffice(), new BoxOffice.Count(), self.narrow()));
    return Behaviors.same();
  }

  private Behavior<Object> write(ActorRef<Object> self, BoxOffice.Answer count) {
    String report = count.free() + " seats free, says " + node;
    // A node that was paused past its lease cannot overwrite its successor's report.
    var fenced = Transaction.when(claim.stillHeld()).then(Op.put(KEY, report));
    witan.tell(new Kv.Txn(fenced, self.narrow()));
    return Behaviors.same();
  }

  private static Behavior<Object> skip(ActorContext<Object> context, Failed failed) {
    context.getLog().warn("No report this time: {}", failed.message());
    return rest(context);
  }

  private static Behavior<Object> rest(ActorContext<Object> context) {
    context.scheduleOnce(INTERVAL, context.getSelf(), new Tick());
    return Behaviors.same();
  }
}
