package dev.witan.journal;

import java.util.function.Consumer;
import org.apache.pekko.actor.Props;
import org.apache.pekko.actor.typed.javadsl.Receive;
import org.apache.pekko.persistence.AbstractPersistentActor;
import org.apache.pekko.persistence.DeleteMessagesFailure;
import org.apache.pekko.persistence.DeleteMessagesSuccess;
import org.apache.pekko.persistence.Recovery;
import org.apache.pekko.persistence.RecoveryCompleted;

/**
 * Deletes the log writer's oldest events, then stops. The typed API deletes only behind Pekko's own
 * snapshots, so this is a classic actor.
 */
final class EventDeleter extends AbstractPersistentActor {
  private final long through;
  private final Consumer<Throwable> onFailure;

  private EventDeleter(long through, Consumer<Throwable> onFailure) {
    this.through = through;
    this.onFailure = onFailure;
  }

  static Props props(long through, Consumer<Throwable> onFailure) {
    return Props.create(EventDeleter.class, () -> new EventDeleter(through, onFailure));
  }

  @Override
  public String persistenceId() {
    return LogWriter.PERSISTENCE_ID;
  }

  @Override
  public Recovery recovery() {
    return Recovery.none();
  }

  @Override
  public Receive createReceiveRecover() {
    return receiveBuilder().match(RecoveryCompleted.class, done -> deleteMessages(through)).build();
  }

  @Override
  public Receive createReceive() {
    return receiveBuilder()
        .match(DeleteMessagesSuccess.class, done -> getContext().stop(getSelf()))
        .match(DeleteMessagesFailure.class, failure -> onFailure.accept(failure.cause()))
        .build();
  }
}
