package dev.witan.journal;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import com.typesafe.config.ConfigFactory;
import dev.witan.wire.log.Entry;
import dev.witan.wire.log.LogWrite;
import dev.witan.wire.log.Proposal;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.LongStream;
import org.apache.pekko.actor.testkit.typed.javadsl.ActorTestKit;
import org.apache.pekko.actor.testkit.typed.javadsl.TestProbe;
import org.apache.pekko.actor.typed.ActorRef;

/** A log writer on the real journal, in an actor system of its own. */
final class RunningWriter implements AutoCloseable {
  /** Four of the writes that {@link #writes} makes fill a segment. */
  static final String SMALL_SEGMENTS = "witan-journal.segment-size = 40000\n";

  private static final Duration PATIENCE = Duration.ofSeconds(30);

  final AtomicLong freeBytes;
  private final DataDirectory directory;
  private final ActorTestKit kit;
  private final TestProbe<LogWriter.Report> reports;
  private final ActorRef<LogWriter.Command> writer;
  private final List<LogWrite> replayed = new CopyOnWriteArrayList<>();
  private long sequence = 1000;

  RunningWriter(Path path, LevelDbEngine engine) throws StorageException {
    this(path, engine, SMALL_SEGMENTS, 1L << 40);
  }

  RunningWriter(Path path, LevelDbEngine engine, String settings, long free)
      throws StorageException {
    freeBytes = new AtomicLong(free);
    // Where the native library does not load, both halves of a test run on the port.
    directory =
        DataDirectory.open(
            path,
            Optional.empty(),
            at -> engine == LevelDbEngine.JAVA ? engine : LevelDbEngine.best(at),
            freeBytes::get);
    kit =
        ActorTestKit.create(
            ConfigFactory.parseString(
                    settings + "\npekko { loglevel = WARNING, log-dead-letters = 0 }")
                .withFallback(directory.journalConfig())
                .withFallback(ConfigFactory.defaultReference()));
    reports = kit.createTestProbe();
    writer =
        kit.spawn(LogWriter.create(directory, replayed::add, reports.getRef()), LogWriter.props());
  }

  /** One write of about 10 kB for each index. */
  static List<LogWrite> writes(long from, long through) {
    return LongStream.rangeClosed(from, through).mapToObj(i -> entries(i, i, 10_000)).toList();
  }

  static LogWrite entries(long from, long through, int bytesEach) {
    LogWrite.Builder write = LogWrite.newBuilder().setTerm(3).setVote(-7);
    for (long index = from; index <= through; index++) {
      byte[] command = new byte[bytesEach];
      new Random(index).nextBytes(command);
      write.addEntries(
          Entry.newBuilder()
              .setIndex(index)
              .setProposal(Proposal.newBuilder().setCommand(ByteString.copyFrom(command))));
    }
    return write.build();
  }

  List<LogWrite> recovered() {
    LogWriter.Report report = reports.receiveMessage(PATIENCE);
    assertThat(report).isInstanceOf(LogWriter.Recovered.class);
    return List.copyOf(replayed);
  }

  void write(List<LogWrite> writes) {
    for (LogWrite write : writes) {
      tell(new LogWriter.Write(++sequence, write));
      assertThat(reports.receiveMessage(PATIENCE)).isEqualTo(new LogWriter.Written(sequence));
    }
  }

  void tell(LogWriter.Command command) {
    writer.tell(command);
  }

  /** Expects a failure, after which the writer stops and says no more. */
  String failure() {
    String message = reports.expectMessageClass(LogWriter.Failed.class, PATIENCE).message();
    reports.expectTerminated(writer, PATIENCE);
    reports.expectNoMessage(Duration.ZERO);
    return message;
  }

  @Override
  public void close() {
    kit.shutdownTestKit();
    directory.close();
  }
}
