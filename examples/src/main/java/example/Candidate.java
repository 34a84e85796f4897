package example;

import dev.witan.api.Claim;
import dev.witan.api.Command;
import dev.witan.api.Elections;
import dev.witan.api.Failed;
import dev.witan.api.Leases;
import java.time.Duration;
import java.util.function.Function;
import org.apache.pekko.actor.typed.ActorRef;
import org.apache.pekko.actor.typed.Behavior;
import org.apache.pekko.actor.typed.Terminated;
import org.apache.pekko.actor.typed.javadsl.ActorContext;
import org.apache.pekko.actor.typed.javadsl.Behaviors;

/**
 * Runs a job on one node at a time: the one that wins the election.
 *
 * @param ttl how long the job stays with a node that has gone silent
 */
public record Candidate(
    ActorRef<Command> witan,
    String election,
    String node,
    Duration ttl,
    Function<Claim, Behavior<?>> job) {
  private static final Duration PAUSE = Duration.ofSeconds(1);

  private record Stand() {}

  /** Stands for election, and again whenever a candidacy ends. */
  public Behavior<Object> behavior() {
    return Behaviors.setup(
        context -> {
          context.getSelf().tell(new Stand());
          return Behaviors.receive(Object.class)
              .onMessage(Stand.class, stand -> stand(context))
              .onSignal(Terminated.class, ended -> standLater(context))
              .build();
        });
  }

  private Behavior<Object> stand(ActorContext<Object> context) {
    context.watch(context.spawnAnonymous(Behaviors.setup(this::candidacy)));
    return Behaviors.same();
  }

  private Behavior<Object> standLater(ActorContext<Object> context) {
    context.scheduleOnce(PAUSE, context.getSelf(), new Stand());
    return Behaviors.same();
  }

  /** Lives as long as one lease. When it stops, so does its job, and Witan revokes the lease. */
  private Behavior<Object> candidacy(ActorContext<Object> context) {
    ActorRef<Object> self = context.getSelf();
    witan.tell(new Leases.Hold(ttl, self.narrow(), self.narrow()));
    return Behaviors.receive(Object.class)
        .onMessage(Leases.Granted.class, granted -> campaign(self, granted.lease()))
        .onMessage(Elections.Elected.class, elected -> lead(context, elected.claim()))
        .onMessage(Leases.Lost.class, lost -> withdraw(context, "its lease is lost"))
        .onMessage(Failed.class, failed -> withdraw(context, failed.message()))
        .onSignal(Terminated.class, ended -> withdraw(context, "its job has stopped"))
        .build();
  }

  private Behavior<Object> campaign(ActorRef<Object> self, long lease) {
    witan.tell(new Elections.Campaign(election, node, lease, self.narrow()));
    return Behaviors.same();
  }

  private Behavior<Object> lead(ActorContext<Object> context, Claim claim) {
    context.getLog().info("{} is elected {}", node, election);
    context.watch(context.spawn(job.apply(claim), "job"));
    return Behaviors.same();
  }

  private Behavior<Object> withdraw(ActorContext<Object> context, String why) {
    context.getLog().info("{} withdraws as {}: {}", node, election, why);
    return Behaviors.stopped();
  }
}
