package dev.witan.journal;

import dev.witan.wire.log.LogWrite;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.channels.FileChannel;
import java.time.Duration;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.apache.pekko.Done;
import org.apache.pekko.actor.typed.ActorRef;
import org.apache.pekko.actor.typed.Behavior;
import org.apache.pekko.actor.typed.PostStop;
import org.apache.pekko.actor.typed.Props;
import org.apache.pekko.actor.typed.SupervisorStrategy;
import org.apache.pekko.actor.typed.javadsl.ActorContext;
import org.apache.pekko.actor.typed.javadsl.Adapter;
import org.apache.pekko.actor.typed.javadsl.Behaviors;
import org.apache.pekko.persistence.typed.JournalPersistFailed;
import org.apache.pekko.persistence.typed.JournalPersistRejected;
import org.apache.pekko.persistence.typed.PersistenceId;
import org.apache.pekko.persistence.typed.RecoveryCompleted;
import org.apache.pekko.persistence.typed.RecoveryFailed;
import org.apache.pekko.persistence.typed.javadsl.CommandHandler;
import org.apache.pekko.persistence.typed.javadsl.Effect;
import org.apache.pekko.persistence.typed.javadsl.EventHandler;
import org.apache.pekko.persistence.typed.javadsl.EventSourcedBehavior;
import org.apache.pekko.persistence.typed.javadsl.SignalHandler;

/**
 * Makes a member's Raft state durable, one event per write. The member holds that state, so the
 * writer has none for Pekko to keep.
 */
public final class LogWriter extends EventSourcedBehavior<LogWriter.Command, byte[], Done> {
  public sealed interface Command {}

  /** Answered by {@link Written} with the same sequence number. */
  public record Write(long sequence, LogWrite write) implements Command {}

  /** A synced snapshot covers the entries through this index, so their events may go. */
  public record Release(long index) implements Command {}

  /** Asks for a reader that begins no later than the entry, or for none if that is released. */
  public record Locate(long index, CompletableFuture<Optional<JournalReader>> reply)
      implements Command {}

  private record DeletionFailed(Throwable cause) implements Command {}

  public sealed interface Report {}

  /** The first report, unless the start fails. Every retained write has been passed on. */
  public record Recovered() implements Report {}

  /** The write is synced. */
  public record Written(long sequence) implements Report {}

  /** The last report. The message names cause and remedy. */
  public record Failed(String message) implements Report {}

  static final String PERSISTENCE_ID = "log";

  private final ActorContext<Command> context;
  private final DataDirectory directory;
  private final ActorRef<Report> parent;
  private final EventChain chain;
  private final FileChannel noteFile;
  private final Consumer<LogWrite> replayed;
  private SyncNote note;
  private boolean recovered;
  private boolean failed;

  /**
   * Spawn it with {@link #props()}, in a system that has the directory's journal settings.
   *
   * @param replayed is given each retained write, oldest first, and may block to slow the replay
   */
  public static Behavior<Command> create(
      DataDirectory directory, Consumer<LogWrite> replayed, ActorRef<Report> parent) {
    return Behaviors.setup(
        context -> {
          try {
            directory.journalSpace().require(0);
            return new LogWriter(context, directory, replayed, parent);
          } catch (StorageException e) {
            parent.tell(report(e));
          } catch (IOException e) {
            parent.tell(report(StorageException.cannot("open the journal", directory.path(), e)));
          }
          return Behaviors.stopped();
        });
  }

  /** Puts the writer on the journal's thread, where it may block and a write changes no threads. */
  public static Props props() {
    return Props.empty().withDispatcherFromConfig("witan-journal.dispatcher");
  }

  private LogWriter(
      ActorContext<Command> context,
      DataDirectory directory,
      Consumer<LogWrite> replayed,
      ActorRef<Report> parent)
      throws IOException, StorageException {
    // With no restarts this is a plain stop, but without the default's stack trace.
    super(
        PersistenceId.ofUniqueId(PERSISTENCE_ID),
        SupervisorStrategy.restartWithBackoff(Duration.ofDays(1), Duration.ofDays(1), 0)
            .withMaxRestarts(0)
            .withLoggingEnabled(false));
    this.context = context;
    this.directory = directory;
    this.replayed = replayed;
    this.parent = parent;
    this.note = SyncNote.read(directory.path());
    this.chain = new EventChain(directory.incarnation(), note.first());
    this.noteFile = Disk.openForWriting(directory.path().resolve(SyncNote.FILE));
  }

  @Override
  public Done emptyState() {
    return Done.done();
  }

  @Override
  public EventHandler<Done, byte[]> eventHandler() {
    return (state, event) -> {
      if (!recovered) {
        replay(lastSequenceNumber(context), event);
      }
      return state;
    };
  }

  @Override
  public CommandHandler<Command, byte[], Done> commandHandler() {
    return (state, command) -> {
      try {
        return failed ? Effect().stop() : handle(command);
      } catch (StorageException e) {
        fail(e);
      } catch (IOException e) {
        failToWrite(e);
      }
      return Effect().stop();
    };
  }

  @Override
  public SignalHandler<Done> signalHandler() {
    return newSignalHandlerBuilder()
        .onSignal(RecoveryCompleted.instance(), state -> finishRecovery())
        .onSignal(RecoveryFailed.class, (state, signal) -> failToRecover(signal.failure()))
        .onSignal(JournalPersistFailed.class, (state, signal) -> failToWrite(signal.failure()))
        .onSignal(JournalPersistRejected.class, (state, signal) -> failToWrite(signal.failure()))
        .onSignal(PostStop.instance(), state -> closeNote())
        .build();
  }

  private void replay(long number, byte[] event) {
    // Deletion is lazy, so the journal may still hold released events.
    if (number < note.first()) {
      return;
    }
    try {
      replayed.accept(chain.replay(number, event));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private void finishRecovery() {
    try {
      // An event beyond the note was never acknowledged, so LevelDB was right to drop it if torn.
      chain.requireThrough(Math.max(note.last(), lastSequenceNumber(context)));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    try {
      // One that came through whole is relied on from now on.
      noteSynced();
    } catch (IOException e) {
      failToWrite(e);
      throw new UncheckedIOException(e);
    }
    recovered = true;
    parent.tell(new Recovered());
  }

  private Effect<byte[], Done> handle(Command command) throws IOException, StorageException {
    if (command instanceof Write write) {
      byte[] event = chain.append(write.write());
      directory.journalSpace().require(event.length);
      return Effect().persist(event).thenRun(() -> acknowledge(write.sequence()));
    }
    if (command instanceof Release release) {
      release(release.index());
      return Effect().none();
    }
    if (command instanceof Locate locate) {
      OptionalLong first = chain.firstReaching(locate.index());
      locate
          .reply()
          .complete(
              first.isEmpty()
                  ? Optional.empty()
                  : Optional.of(new JournalReader(directory, first.getAsLong(), chain.last())));
      return Effect().none();
    }
    if (command instanceof DeletionFailed failure) {
      throw StorageException.cannot("delete old events", directory.path(), failure.cause());
    }
    throw new AssertionError("Unhandled command: " + command);
  }

  private void acknowledge(long sequence) {
    try {
      noteSynced();
      parent.tell(new Written(sequence));
    } catch (IOException e) {
      failToWrite(e);
      // Any command now stops the writer.
      context.getSelf().tell(new Release(0));
    }
  }

  private void noteSynced() throws IOException {
    note = new SyncNote(note.first(), chain.last(), note.covered());
    note.overwrite(noteFile);
  }

  private void release(long index) throws IOException {
    long first = chain.release(index);
    if (first <= note.first()) {
      return;
    }
    // Synced before anything is deleted, or a crash would make the deletion look like damage.
    note = new SyncNote(first, note.last(), Math.max(index, note.covered()));
    note.overwrite(noteFile);
    noteFile.force(false);
    ActorRef<Command> self = context.getSelf();
    Adapter.actorOf(
        context, EventDeleter.props(first - 1, cause -> self.tell(new DeletionFailed(cause))));
  }

  private void failToRecover(Throwable cause) {
    fail(
        new StorageException(
            ("The journal in %s is damaged or unreadable: %s. If the volume is healthy and its"
                    + " files are open to this user, data is lost. %s")
                .formatted(
                    directory.path(),
                    StorageException.describe(cause),
                    StorageException.REPLACE_MEMBER)));
  }

  private void failToWrite(Throwable cause) {
    fail(StorageException.cannot("write the journal", directory.path(), cause));
  }

  private void fail(StorageException cause) {
    if (!failed) {
      failed = true;
      parent.tell(report(cause));
    }
  }

  private static Failed report(StorageException cause) {
    return new Failed(String.valueOf(cause.getMessage()));
  }

  private void closeNote() {
    try {
      noteFile.close();
    } catch (IOException e) {
      failToWrite(e);
    }
  }
}
