package dev.witan.journal;

import com.google.common.util.concurrent.MoreExecutors;
import com.google.common.util.concurrent.ThreadFactoryBuilder;
import com.typesafe.config.Config;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.Consumer;
import org.apache.pekko.actor.ActorRef;
import org.apache.pekko.dispatch.Futures;
import org.apache.pekko.persistence.AtomicWrite;
import org.apache.pekko.persistence.PersistentRepr;
import org.apache.pekko.persistence.journal.japi.AsyncWriteJournal;
import org.jspecify.annotations.Nullable;
import scala.concurrent.ExecutionContext;
import scala.concurrent.Future;
import scala.jdk.javaapi.FutureConverters;

/**
 * The Pekko journal plugin under the {@link LogWriter}: one persistent actor, whose events are byte
 * arrays, in a row of small LevelDB databases.
 *
 * <p>Deleting from a single database frees space only by compaction, which rewrites live events and
 * stalls writes. Here whole databases are removed, so deleted events that share one with a live
 * event are still replayed.
 */
final class LevelDbJournal extends AsyncWriteJournal {
  private final Config config;
  private final ExecutorService deleter =
      Executors.newSingleThreadExecutor(
          new ThreadFactoryBuilder()
              .setNameFormat("witan-journal-deleter")
              .setDaemon(true)
              .build());
  private @Nullable Segments segments;

  LevelDbJournal(Config config) {
    this.config = config;
  }

  /** Opens on first use, so that a failure reaches the writer as a failed recovery. */
  private Segments segments() throws IOException {
    if (segments == null) {
      segments =
          new Segments(
              config.getBoolean("native") ? LevelDbEngine.NATIVE : LevelDbEngine.JAVA,
              Path.of(config.getString("dir")),
              config.getBytes("segment-size"));
    }
    return segments;
  }

  @Override
  public Future<Iterable<Optional<Exception>>> doAsyncWriteMessages(Iterable<AtomicWrite> writes) {
    return attempt(
        () -> {
          List<Optional<Exception>> rejections = new ArrayList<>(1);
          for (AtomicWrite write : writes) {
            if (write.size() != 1) {
              throw new UnsupportedOperationException("An atomic write holds one event");
            }
            PersistentRepr event = write.payload().head();
            segments().append(event.sequenceNr(), (byte[]) event.payload());
            rejections.add(Optional.empty());
          }
          return rejections;
        });
  }

  @Override
  public Future<Long> doAsyncReadHighestSequenceNr(String id, long from) {
    return attempt(() -> segments().highest());
  }

  /** Called from a future, but on the journal's only thread, like every other method here. */
  @Override
  public Future<Void> doAsyncReplayMessages(
      String id, long from, long to, long max, Consumer<PersistentRepr> replay) {
    SegmentLog.Events each =
        (number, event) -> {
          if (number >= from && number <= to && number - from < max)
            replay.accept(
                PersistentRepr.apply(event, number, id, "", false, ActorRef.noSender(), ""));
          return true;
        };
    ExecutionContext thread = context().dispatcher();
    return attempt(() -> segments().all().iterator())
        .flatMap(rest -> replay(rest, each, thread), thread);
  }

  /**
   * One segment at a turn. The writer shares the thread, and takes those events in before the next
   * turn, or its mailbox would come to hold the whole journal.
   */
  private static Future<Void> replay(
      Iterator<Path> rest, SegmentLog.Events each, ExecutionContext thread) {
    if (!rest.hasNext()) return attempt(() -> null);
    var next = new CompletableFuture<Boolean>();
    Future<Boolean> read = attempt(() -> Segment.read(rest.next(), each));
    thread.execute(() -> next.complete(true));
    return FutureConverters.asScala(next)
        .flatMap(turn -> read, thread)
        .flatMap(done -> replay(rest, each, thread), thread);
  }

  @Override
  public Future<Void> doAsyncDeleteMessagesTo(String id, long to) {
    try {
      Segments open = segments();
      List<Path> detached = open.detachThrough(to);
      return Futures.future(
          () -> {
            open.delete(detached);
            return null;
          },
          ExecutionContext.fromExecutor(deleter));
    } catch (IOException e) {
      return Futures.failed(e);
    }
  }

  private static <T> Future<T> attempt(Callable<T> work) {
    try {
      return Futures.successful(work.call());
    } catch (Exception e) {
      return Futures.failed(e);
    } catch (InternalError | OutOfMemoryError e) {
      // How the port meets a failing memory map. Pekko would take that as fatal to the whole actor
      // system, and nobody would learn the remedy.
      return Futures.failed(new IOException(e.toString()));
    }
  }

  @Override
  public void postStop() throws IOException {
    MoreExecutors.shutdownAndAwaitTermination(deleter, Duration.ofMinutes(1));
    if (segments != null) {
      segments.close();
    }
  }
}
