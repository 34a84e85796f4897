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
final class ActorWatcher {
  private record Change(ActorRef<?> owner, Runnable end, boolean added) {}

  private final ActorRef<Change> watcher;

  ActorWatcher(ActorSystem<?> system, String name) {
    watcher =
        system.systemActorOf(
            Behaviors.<Change>setup(context -> watching(context, LinkedHashMultimap.create())),
            name,
            Props.empty());
  }

  /** Pekko makes the {@code replyTo} of an ask under {@code /temp}, and stops it at the reply. */
  static boolean isAsk(ActorRef<?> owner) {
    return owner.path().toStringWithoutAddress().startsWith("/temp/");
  }

  /** Runs {@code end} if the owner stops before the stage completes. */
  void until(CompletionStage<?> over, ActorRef<?> owner, Runnable end) {
    // A null would stop the watcher, and with it the watching of every other actor.
    watcher.tell(new Change(requireNonNull(owner), end, true));
    var unused =
        over.whenComplete((result, failure) -> watcher.tell(new Change(owner, end, false)));
  }

  private static Behavior<Change> watching(
      ActorContext<Change> context, Multimap<ActorRef<?>, Runnable> ends) {
    return Behaviors.receive(Change.class)
        .onAnyMessage(
            change -> {
              if (change.added()) ends.put(change.owner(), change.end());
              else ends.remove(change.owner(), change.end());
              if (ends.containsKey(change.owner())) context.watch(change.owner());
              else context.unwatch(change.owner());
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
