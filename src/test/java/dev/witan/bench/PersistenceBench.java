package dev.witan.bench;

import com.typesafe.config.ConfigFactory;
import dev.witan.Witan;
import dev.witan.cli.Main;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.UUID;
import java.util.concurrent.CompletionStage;
import java.util.function.ToDoubleFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.pekko.actor.typed.ActorRef;
import org.apache.pekko.actor.typed.ActorSystem;
import org.apache.pekko.actor.typed.Props;
import org.apache.pekko.actor.typed.javadsl.AskPattern;
import org.apache.pekko.actor.typed.javadsl.Behaviors;
import org.apache.pekko.persistence.typed.PersistenceId;
import org.apache.pekko.persistence.typed.javadsl.CommandHandler;
import org.apache.pekko.persistence.typed.javadsl.EventHandler;
import org.apache.pekko.persistence.typed.javadsl.EventSourcedBehavior;

/**
 * Measures event-sourced actors on three members that it starts, in turns with Pekko's LevelDB
 * journal, which syncs each write to the same disk. Its arguments name the parts to run: {@code
 * one}, {@code many} and {@code recovery}.
 */
public final class PersistenceBench {
  private static final Map<String, String> JOURNALS =
      Map.of("Witan", "witan-persistence.journal", "LevelDB", "pekko.persistence.journal.leveldb");

  private static final String CONFIG =
      """
      witan-persistence.client.endpoints = ["%s"]
      pekko.persistence.journal.leveldb { dir = "%s", fsync = on, native = on }
      pekko.persistence.snapshot-store.plugin = pekko.persistence.no-snapshot-store
      """;

  private static final int LONG_LIFE = 100_000;

  /** It persists so many events at once, again until the time is up, and replies with its count. */
  private record Write(int atOnce, long untilNanos, ActorRef<Long> replyTo) {}

  private static final class Writer extends EventSourcedBehavior<Write, byte[], Long> {
    private final Random random = new Random();
    private final ActorRef<Write> self;
    private final String journal;

    Writer(ActorRef<Write> self, String journal, String id) {
      super(PersistenceId.of("Writer", id));
      this.self = self;
      this.journal = journal;
    }

    @Override
    public String journalPluginId() {
      return journal;
    }

    @Override
    public Long emptyState() {
      return 0L;
    }

    @Override
    public CommandHandler<Write, byte[], Long> commandHandler() {
      return (count, write) ->
          Effect()
              .persist(Stream.generate(this::event).limit(write.atOnce()).toList())
              .thenRun(
                  (Long now) -> {
                    if (System.nanoTime() - write.untilNanos() < 0) self.tell(write);
                    else write.replyTo().tell(now);
                  });
    }

    @Override
    public EventHandler<Long, byte[]> eventHandler() {
      return (count, event) -> count + 1;
    }

    private byte[] event() {
      byte[] event = new byte[100];
      random.nextBytes(event);
      return event;
    }
  }

  private final ActorSystem<Void> system;

  private PersistenceBench(ActorSystem<Void> system) {
    this.system = system;
  }

  public static void main(String[] parts) throws Exception {
    List<String> clients = EntityBench.freeUrls();
    List<String> peers = EntityBench.freeUrls();
    try (var members =
        new BenchProcesses(
            Main.class,
            (directory, i) ->
                List.of(
                    "server",
                    "--name=m" + i,
                    "--data-dir=" + directory.resolve("m" + i),
                    "--listen-client-urls=" + clients.get(i),
                    "--listen-peer-urls=" + peers.get(i),
                    "--initial-cluster=m0=%s,m1=%s,m2=%s".formatted(peers.toArray())))) {
      members.startAll();
      String config =
          CONFIG.formatted(String.join("\", \"", clients), members.directory.resolve("leveldb"));
      ActorSystem<Void> system =
          ActorSystem.create(
              Behaviors.empty(), "bench", ConfigFactory.load(ConfigFactory.parseString(config)));
      try {
        Witan.connect(system, clients.toArray(String[]::new)).ready().toCompletableFuture().join();
        var bench = new PersistenceBench(system);
        for (String part : parts) {
          switch (part) {
            case "one" -> bench.write(1);
            case "many" -> bench.write(256);
            case "recovery" -> bench.recovery();
            default -> throw new IllegalArgumentException("There is no part " + part);
          }
        }
      } finally {
        system.terminate();
        system.getWhenTerminated().toCompletableFuture().join();
      }
    }
  }

  /** Each actor persists one event, and waits for it before the next. */
  private void write(int actors) {
    var runs = new HashMap<String, ToDoubleFunction<Duration>>();
    JOURNALS.forEach(
        (name, journal) -> {
          List<ActorRef<Write>> writers =
              IntStream.range(0, actors)
                  .mapToObj(i -> start(journal, i + " of " + actors))
                  .toList();
          runs.put(
              "events of %d actors, %s".formatted(actors, name),
              time -> {
                long before = run(writers, 0, Duration.ZERO);
                long began = System.nanoTime();
                return perSecond(run(writers, 1, time) - before, began);
              });
        });
    EntityBench.compare(runs);
  }

  /** From an actor's start to its first answer. */
  private void recovery() {
    var runs = new HashMap<String, ToDoubleFunction<Duration>>();
    JOURNALS.forEach(
        (name, journal) -> {
          List<ActorRef<Write>> writer = List.of(start(journal, "long"));
          for (long count = 0; count < LONG_LIFE; ) count = run(writer, 100, Duration.ZERO);
          runs.put(
              "events recovered, 100,000 at a time, " + name,
              time -> {
                long began = System.nanoTime();
                long recovered = 0;
                while (System.nanoTime() - began < time.toNanos()) {
                  long count = run(List.of(start(journal, "long")), 0, Duration.ZERO);
                  if (count != LONG_LIFE)
                    throw new IllegalStateException(name + " recovered " + count);
                  recovered += count;
                }
                return perSecond(recovered, began);
              });
        });
    EntityBench.compare(runs);
  }

  private ActorRef<Write> start(String journal, String id) {
    return system.systemActorOf(
        Behaviors.<Write>setup(context -> new Writer(context.getSelf(), journal, id)),
        UUID.randomUUID().toString(),
        Props.empty());
  }

  /** Returns how many events they have in all. */
  private long run(List<ActorRef<Write>> writers, int atOnce, Duration time) {
    long until = System.nanoTime() + time.toNanos();
    List<CompletionStage<Long>> counts =
        writers.stream()
            .map(
                writer ->
                    AskPattern.<Write, Long>ask(
                        writer,
                        to -> new Write(atOnce, until, to),
                        time.plusSeconds(30),
                        system.scheduler()))
            .toList();
    return counts.stream().mapToLong(count -> count.toCompletableFuture().join()).sum();
  }

  private static double perSecond(long count, long beganNanos) {
    return 1e9 * (double) count / (double) (System.nanoTime() - beganNanos);
  }
}
