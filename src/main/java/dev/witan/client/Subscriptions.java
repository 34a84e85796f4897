package dev.witan.client;

import com.google.common.collect.LinkedHashMultimap;
import com.google.common.collect.Multimap;
import dev.witan.api.Watches;
import dev.witan.client.grpc.Backend;
import org.apache.pekko.actor.typed.ActorRef;
import org.apache.pekko.actor.typed.ActorSystem;
import org.apache.pekko.stream.KillSwitches;
import org.apache.pekko.stream.SharedKillSwitch;
import org.apache.pekko.stream.javadsl.Source;

/** The watches that tell actors. */
final class Subscriptions {
  private final Backend backend;
  private final ActorSystem<?> system;
  private final ActorWatcher owners;
  private final Multimap<ActorRef<Watches.Event>, SharedKillSwitch> open =
      LinkedHashMultimap.create();

  Subscriptions(Backend backend, ActorSystem<?> system, ActorWatcher owners) {
    this.backend = backend;
    this.system = system;
    this.owners = owners;
  }

  void add(Watches.Subscribe subscribe) {
    ActorRef<Watches.Event> subscriber = subscribe.subscriber();
    Source<Watches.Event, ?> events;
    try {
      events = WatchCursor.events(backend, subscribe.keys(), subscribe.fromRevision());
    } catch (RuntimeException e) {
      subscriber.tell(Failures.malformed(e));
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
                (done, failure) -> {
                  if (failure != null)
                    tell(subscriber, subscription, Failures.reply(failure, false));
                  forget(subscriber, subscription);
                });
    owners.until(over, subscriber, subscription::shutdown);
  }

  synchronized void removeAll(ActorRef<Watches.Event> subscriber) {
    open.removeAll(subscriber).forEach(SharedKillSwitch::shutdown);
  }

  private synchronized void tell(
      ActorRef<Watches.Event> subscriber, SharedKillSwitch subscription, Watches.Event event) {
    if (open.containsEntry(subscriber, subscription)) subscriber.tell(event);
  }

  private synchronized void forget(
      ActorRef<Watches.Event> subscriber, SharedKillSwitch subscription) {
    open.remove(subscriber, subscription);
  }
}
