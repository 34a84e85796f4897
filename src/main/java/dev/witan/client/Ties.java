package dev.witan.client;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.LinkedHashMultimap;
import com.google.common.collect.Multimap;
import java.util.concurrent.CompletionStage;
import org.apache.pekko.actor.typed.ActorRef;
import org.apache.pekko.actor.typed.ActorSystem;
import org.apache.pekko.actor.typed.Behavior;
import org.apache.pekko.actor.typed.Props;
import org.apache.pekko.actor.typed.Terminated;
import org.apache.pekko.actor.typed.javadsl.ActorContext;
import org.apache.pekko.actor.typed.javadsl.Behaviors;

/**
 * Ends what lasts, such as a subscription or a place in a queue, when the actor that it is for
 * stops.
 */
final class Ties {
  private record Tie(ActorRef<?> owner, Runnable end, boolean tied) {}

  private final ActorRef<Tie> watcher;

  Ties(ActorSystem<?> system, String name) {
    watcher =
        system.systemActorOf(
            Behaviors.<Tie>setup(context -> watching(context, LinkedHashMultimap.create())),
            name,
            Props.empty());
  }

  /** Runs {@code end} if the owner stops before the stage completes. */
  void until(CompletionStage<?> over, ActorRef<?> owner, Runnable end) {
    // A null would stop the watcher, and with it every other tie.
    watcher.tell(new Tie(requireNonNull(owner), end, true));
    var unused = over.whenComplete((result, failure) -> watcher.tell(new Tie(owner, end, false)));
  }

  private static Behavior<Tie> watching(
      ActorContext<Tie> context, Multimap<ActorRef<?>, Runnable> ends) {
    return Behaviors.receive(Tie.class)
        .onAnyMessage(
            tie -> {
              if (tie.tied()) ends.put(tie.owner(), tie.end());
              else ends.remove(tie.owner(), tie.end());
              if (ends.containsKey(tie.owner())) context.watch(tie.owner());
              else context.unwatch(tie.owner());
              return Behaviors.same();
            })
        .onSignal(
            Terminated.class,
            stopped -> {
              ends.removeAll(stopped.getRef()).forEach(Runnable::run);
              return Behaviors.same();
            })
        .build();
  }
}
