package dev.witan.client;

import com.google.common.collect.LinkedHashMultimap;
import com.google.common.collect.Multimap;
import dev.witan.api.Failed;
import dev.witan.client.grpc.Failures;
import java.util.function.Function;
import java.util.function.Supplier;
import org.apache.pekko.actor.typed.ActorRef;
import org.apache.pekko.actor.typed.ActorSystem;
import org.apache.pekko.stream.KillSwitches;
import org.apache.pekko.stream.SharedKillSwitch;
import org.apache.pekko.stream.javadsl.Source;

/** The watches that tell actors. */
final class Subscriptions {
  private final ActorSystem<?> system;
  private final ActorWatcher owners;
  private final Multimap<ActorRef<?>, SharedKillSwitch> open = LinkedHashMultimap.create();

  Subscriptions(ActorSystem<?> system, ActorWatcher owners) {
    this.system = system;
    this.owners = owners;
  }

  /** {@code failure} gives a {@link Failed} the type of the events, of which it is one. */
  <T> void add(ActorRef<T> subscriber, Supplier<Source<T, ?>> watch, Function<Failed, T> failure) {
    Source<T, ?> events;
    try {
      events = watch.get();
    } catch (RuntimeException e) {
      subscriber.tell(failure.apply(Failures.malformed(e)));
      return;
    }
    SharedKillSwitch subscription = KillSwitches.shared("subscription");
    synchronized (this) {
      open.put(subscriber, subscription);
    }
    var over =
        events
            .via(subscription.flow())
            .runForeach(event -> tell(subscriber, subscription, event), system)
            .whenComplete(
                (done, cause) -> {
                  if (cause != null)
                    tell(subscriber, subscription, failure.apply(Failures.reply(cause, false)));
                  forget(subscriber, subscription);
                });
    owners.until(over, subscriber, subscription::shutdown);
  }

  synchronized void removeAll(ActorRef<?> subscriber) {
    open.removeAll(subscriber).forEach(SharedKillSwitch::shutdown);
  }

  private synchronized <T> void tell(
      ActorRef<T> subscriber, SharedKillSwitch subscription, T event) {
    if (open.containsEntry(subscriber, subscription)) subscriber.tell(event);
  }

  private synchronized void forget(ActorRef<?> subscriber, SharedKillSwitch subscription) {
    open.remove(subscriber, subscription);
  }
}
