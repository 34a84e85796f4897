package dev.witan.member;

import static java.util.Objects.requireNonNull;

import dev.witan.store.MachineException;
import dev.witan.store.StoreView;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.pekko.actor.typed.Behavior;
import org.apache.pekko.actor.typed.javadsl.AbstractBehavior;
import org.apache.pekko.actor.typed.javadsl.ActorContext;
import org.apache.pekko.actor.typed.javadsl.Behaviors;
import org.apache.pekko.actor.typed.javadsl.Receive;
import org.jspecify.annotations.Nullable;

/** Runs the {@link Machine}, so that a long transaction holds up no heartbeat. */
final class Applier extends AbstractBehavior<Applier.Command> {
  sealed interface Command {}

  record Apply(List<Committed> batch) implements Command {}

  record Restore(Machine machine) implements Command {}

  private record Sweep() implements Command {}

  interface Listener {
    void applied(Applied state);

    void news(String line);

    /** Nothing more is applied. */
    void stuck(String causeAndRemedy);
  }

  private final Shared shared;
  private final Listener listener;
  private Machine machine;

  static Behavior<Command> create(Machine machine, Shared shared, Listener listener) {
    // The behavior outlives this state, and must not pin it once a snapshot has replaced it.
    var first = new AtomicReference<@Nullable Machine>(machine);
    return Behaviors.setup(
        context -> new Applier(context, requireNonNull(first.getAndSet(null)), shared, listener));
  }

  private Applier(
      ActorContext<Command> context, Machine machine, Shared shared, Listener listener) {
    super(context);
    this.machine = machine;
    this.shared = shared;
    this.listener = listener;
  }

  @Override
  public Receive<Command> createReceive() {
    return new AllOrStop<>(
        newReceiveBuilder()
            .onMessage(Apply.class, this::onApply)
            .onMessage(Restore.class, this::onRestore)
            .onMessage(Sweep.class, sweep -> onSweep())
            .build());
  }

  private Behavior<Command> onApply(Apply apply) {
    long compacted = machine.applied().view().compactRevision();
    var answers = new ArrayList<Runnable>();
    long start = System.nanoTime();
    try {
      machine.apply(apply.batch(), answers::add, this::witness);
    } catch (MachineException | UnknownEntryException e) {
      listener.stuck(requireNonNull(e.getMessage()));
      return Behaviors.ignore();
    }
    machine.takeNews().forEach(listener::news);
    shared.metrics.applySeconds.observe(Metrics.secondsSince(start));
    if (shared.swept.isDone() && machine.applied().view().compactRevision() != compacted) {
      shared.swept = new CompletableFuture<>();
      sweepLater();
    }
    publish();
    if (!answers.isEmpty()) shared.callers.execute(() -> answers.forEach(Runnable::run));

    return this;
  }

  private Behavior<Command> onRestore(Restore restore) {
    machine = restore.machine();
    publish();
    return this;
  }

  private Behavior<Command> onSweep() {
    boolean more = machine.sweep();
    publish();
    if (more) {
      sweepLater();
    } else {
      shared.swept.complete(true);
    }
    return this;
  }

  private void witness(dev.witan.wire.store.Command command, StoreView view) {
    if (command.hasCompact()) {
      // Watchers would otherwise lose the history that is written and compacted within one batch.
      shared.publish(view);
    } else {
      shared.auditor.accept(new Auditor.Observed(command, view));
    }
  }

  /** Each slice queues behind the entries that came meanwhile. */
  private void sweepLater() {

    getContext().getSelf().tell(new Sweep());
  }

  private void publish() {
    shared.publish(machine.applied().view());
    shared.noteProgress(machine.applied());
    listener.applied(machine.applied());
  }
}
