package dev.witan.persistence;

import java.io.Serializable;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.pekko.actor.typed.ActorRef;
import org.apache.pekko.actor.typed.SupervisorStrategy;
import org.apache.pekko.persistence.typed.PersistenceId;
import org.apache.pekko.persistence.typed.javadsl.CommandHandler;
import org.apache.pekko.persistence.typed.javadsl.EventHandler;
import org.apache.pekko.persistence.typed.javadsl.EventSourcedBehavior;
import org.apache.pekko.persistence.typed.javadsl.RetentionCriteria;

/** An ordinary event-sourced actor, which knows nothing of Witan. Its events are its items. */
final class Cart extends EventSourcedBehavior<Cart.Add, String, List<String>> {
  /** It replies with all items. */
  record Add(List<String> items, ActorRef<List<String>> replyTo) implements Serializable {}

  Cart(String id) {
    super(
        PersistenceId.of("Cart", id),
        SupervisorStrategy.restartWithBackoff(Duration.ofMillis(100), Duration.ofSeconds(1), 0.2));
  }

  @Override
  public List<String> emptyState() {
    return List.of();
  }

  @Override
  public CommandHandler<Add, String, List<String>> commandHandler() {
    return (items, add) -> Effect().persist(add.items()).thenRun(add.replyTo()::tell);
  }

  @Override
  public EventHandler<List<String>, String> eventHandler() {
    return (items, item) -> Stream.concat(items.stream(), Stream.of(item)).toList();
  }

  @Override
  public RetentionCriteria retentionCriteria() {
    return RetentionCriteria.snapshotEvery(20, 2);
  }

  @Override
  public Set<String> tagsFor(String item) {
    return item.startsWith("gift") ? Set.of("gifts") : Set.of();
  }
}
