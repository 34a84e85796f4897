package dev.witan.persistence;

import static dev.witan.support.Waits.get;

import dev.witan.support.Waits;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.function.Consumer;
import org.apache.pekko.actor.ActorRef;
import org.apache.pekko.actor.Props;
import org.apache.pekko.actor.typed.ActorSystem;
import org.apache.pekko.pattern.Patterns;
import org.apache.pekko.persistence.AbstractPersistentActor;
import org.apache.pekko.persistence.SnapshotOffer;
import org.apache.pekko.persistence.SnapshotSelectionCriteria;

/** A classic persistent actor that does what a test says, and tells how Pekko answered. */
record Diary(ActorRef actor) {
  private record Step(Consumer<Writer> action) {}

  private static final class Writer extends AbstractPersistentActor {
    final String id;
    final List<Object> recovered = new ArrayList<>();
    final CompletableFuture<Diary> recovery;
    ActorRef asker;

    Writer(String id, CompletableFuture<Diary> recovery) {
      this.id = id;
      this.recovery = recovery;
    }

    @Override
    public String persistenceId() {
      return id;
    }

    @Override
    public Receive createReceiveRecover() {
      return receiveBuilder()
          .match(SnapshotOffer.class, offer -> recovered.add(offer.snapshot()))
          .match(
              org.apache.pekko.persistence.RecoveryCompleted.class,
              done -> recovery.complete(new Diary(getSelf())))
          .matchAny(recovered::add)
          .build();
    }

    @Override
    public Receive createReceive() {
      return receiveBuilder()
          .match(
              Step.class,
              step -> {
                asker = getSender();
                step.action().accept(this);
              })
          .matchAny(this::tell)
          .build();
    }

    @Override
    public void onPersistFailure(Throwable cause, Object event, long number) {
      tell("failed: " + cause);
    }

    @Override
    public void onPersistRejected(Throwable cause, Object event, long number) {
      tell("rejected");
    }

    @Override
    public void onRecoveryFailure(Throwable cause, scala.Option<Object> event) {
      recovery.completeExceptionally(cause);
    }

    void tell(Object outcome) {
      asker.tell(outcome, getSelf());
    }
  }

  /** Returns once it has recovered. */
  static Diary open(ActorSystem<?> system, String id) {
    var extended = (org.apache.pekko.actor.ExtendedActorSystem) system.classicSystem();
    var recovery = new CompletableFuture<Diary>();
    extended.systemActorOf(
        Props.create(Writer.class, () -> new Writer(id, recovery)), UUID.randomUUID().toString());
    return get(recovery);
  }

  @SuppressWarnings("unchecked")
  List<Object> recovered() {
    return (List<Object>) get(run(writer -> writer.tell(List.copyOf(writer.recovered))));
  }

  /** In one atomic write. */
  String persist(Object... events) {
    return (String) get(beginPersist(events));
  }

  CompletionStage<Object> beginPersist(Object... events) {
    return run(
        writer -> {
          writer.persistAll(List.of(events), event -> {});
          writer.defer("ok", writer::tell);
        });
  }

  /** Each in an atomic write of its own, without waiting for the one before. */
  String persistEach(List<?> events) {
    return (String)
        get(
            run(
                writer -> {
                  events.forEach(event -> writer.persistAsync(event, stored -> {}));
                  writer.deferAsync("ok", writer::tell);
                }));
  }

  String saveSnapshot(Object snapshot) {
    return get(run(writer -> writer.saveSnapshot(snapshot))).toString();
  }

  String deleteSnapshots() {
    return get(run(writer -> writer.deleteSnapshots(SnapshotSelectionCriteria.latest())))
        .toString();
  }

  String deleteEvents() {
    return get(run(writer -> writer.deleteMessages(Long.MAX_VALUE))).toString();
  }

  private CompletionStage<Object> run(Consumer<Writer> action) {
    return Patterns.ask(actor, new Step(action), Waits.PATIENCE);
  }
}
