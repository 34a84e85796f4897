package dev.witan.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.io.Resources;
import com.google.common.math.Quantiles;
import com.google.common.util.concurrent.Uninterruptibles;
import dev.witan.Witan;
import dev.witan.api.Kv;
import dev.witan.api.Machine;
import dev.witan.api.Machines;
import dev.witan.api.entity.EntityRef;
import dev.witan.bench.BenchTypes.Counter;
import dev.witan.bench.BenchTypes.Queue;
import dev.witan.bench.BenchTypes.Reminder;
import dev.witan.cli.Main;
import dev.witan.support.Ports;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BiFunction;
import java.util.function.ToDoubleFunction;
import java.util.jar.JarOutputStream;
import java.util.stream.Stream;
import java.util.zip.ZipEntry;
import org.apache.pekko.actor.typed.ActorSystem;
import org.apache.pekko.actor.typed.javadsl.Behaviors;
import org.apache.pekko.stream.KillSwitches;
import org.apache.pekko.stream.javadsl.Keep;
import org.apache.pekko.stream.javadsl.Sink;
import org.apache.pekko.stream.javadsl.Source;
import org.apache.ratis.client.RaftClient;

/**
 * Measures entities on three members that it starts, through {@code Witan.connect}. Its arguments
 * name the parts to run: {@code counter}, {@code queue}, {@code beside}, {@code kill} and {@code
 * million}.
 */
public final class EntityBench {
  private static final int TURNS = 5;
  private static final Duration TURN = Duration.ofSeconds(3);
  private static final Duration WARM_UP = Duration.ofSeconds(Long.getLong("bench.warm-up", 25));
  private static final int MILLION = 1_000_000;

  private final ActorSystem<Void> system;
  private final BenchProcesses members;
  private final List<String> endpoints;
  private final Witan witan;

  private EntityBench(ActorSystem<Void> system, BenchProcesses members, List<String> endpoints) {
    this.system = system;
    this.members = members;
    this.endpoints = endpoints;
    witan = Witan.connect(system, endpoints.toArray(String[]::new));
    join(witan.ready());
  }

  public static void main(String[] parts) throws Exception {
    List<String> clients = freeUrls();
    List<String> peers = freeUrls();
    ActorSystem<Void> system = ActorSystem.create(Behaviors.empty(), "bench");
    try (var members =
        new BenchProcesses(Main.class, (directory, i) -> flags(directory, i, clients, peers))) {
      writeJar(members.directory.resolve("types.jar"));
      members.startAll();
      var bench = new EntityBench(system, members, clients);
      for (String part : parts) {
        switch (part) {
          case "counter" -> bench.counter();
          case "queue" -> bench.queue();
          case "beside" -> bench.beside();
          case "kill" -> bench.kill();
          case "million" -> bench.million();
          default -> throw new IllegalArgumentException("There is no part " + part);
        }
      }
    } finally {
      system.terminate();
    }
  }

  private void counter() throws IOException {
    List<Integer> ports = Stream.generate(Ports::free).limit(BenchProcesses.COUNT).toList();
    BiFunction<Path, Integer, List<String>> arguments =
        (directory, i) ->
            Stream.concat(Stream.of(i, directory.resolve("m" + i)), ports.stream())
                .map(String::valueOf)
                .toList();
    try (var servers = new BenchProcesses(RatisCounter.class, arguments);
        RaftClient ratis = RatisCounter.connect(ports)) {
      servers.startAll();
      EntityRef<Long, Long> counter = witan.entity(new Counter(), "pipelined");
      compare(
          Map.of(
              "counter, pipelined",
                  time ->
                      rate(
                          Source.repeat(1L).via(counter.pipeline()).map(Machines.Reply::orThrow),
                          time),
              "counter, 256 submits at once",
                  time ->
                      rate(
                          Source.repeat(1L)
                              .mapAsyncUnordered(256, counter::submit)
                              .map(Machines.Reply::orThrow),
                          time),
              "counter, Ratis", time -> RatisCounter.measure(ratis, time)));
    }
  }

  private void queue() {
    fill("short", 100);
    fill("long", MILLION);
    compare(
        Map.of(
            "queue at 100 jobs, pipelined", time -> rate(pipelinedJobs("short"), time),
            "queue at 1,000,000 jobs, pipelined", time -> rate(pipelinedJobs("long"), time),
            "queue at 100 jobs, 64 callers", time -> 3 * rate(jobs("short", 64), time),
            "queue at 1,000,000 jobs, 64 callers", time -> 3 * rate(jobs("long", 64), time)));
  }

  /** One caller's puts, while 64 others work on a queue or put. */
  private void beside() {
    fill("busy", 1000);
    var keys = new AtomicLong();
    Source<?, ?> puts =
        Source.repeat(1)
            .mapAsyncUnordered(64, unused -> put("load/" + keys.incrementAndGet() % 10_000));
    compare(
        Map.of(
            "one caller's puts beside 64 of a queue", time -> putsBeside(jobs("busy", 64), time),
            "one caller's puts beside a queue's pipeline",
                time -> putsBeside(pipelinedJobs("busy"), time),
            "one caller's puts beside 64 of puts", time -> putsBeside(puts, time)));
  }

  /** The client is connected to the leader, which is the worst case. */
  private void kill() throws IOException {
    for (int turn = 0; turn < TURNS; turn++) {
      int leader = leader();
      var order = new ArrayList<>(endpoints);
      Collections.rotate(order, -leader);
      Witan client = Witan.connect(system, order.toArray(String[]::new));
      EntityRef<Long, Long> counter = client.entity(new Counter(), "killed " + turn);
      var unusedWarm =
          rate(
              Source.repeat(1L).mapAsyncUnordered(64, witan.entity(new Counter(), "warm")::submit),
              TURN);
      join(counter.submit(0L));
      var failed = new AtomicLong();
      var last = new AtomicLong(System.nanoTime());
      var longest = new AtomicLong();
      var done =
          Source.tick(Duration.ZERO, Duration.ofMillis(10), 1L)
              .take(300)
              .mapAsyncUnordered(300, counter::submit)
              .runForeach(
                  reply -> {
                    if (reply instanceof Machines.Failure) failed.incrementAndGet();
                    long now = System.nanoTime();
                    longest.accumulateAndGet(now - last.getAndSet(now), Math::max);
                  },
                  system);
      Uninterruptibles.sleepUninterruptibly(Duration.ofSeconds(1));
      members.kill(leader);
      join(done);
      System.out.printf(
          "leader killed: longest gap %d ms, %d failed, %d of 300 ran%n",
          longest.get() / MILLION, failed.get(), join(counter.query(0L)).orThrow());
      join(client.stop());
      members.start(leader);
      awaitServing(leader);
    }
  }

  private void million() throws IOException {
    var type = new Reminder();
    long began = System.nanoTime();
    join(
        Source.range(1, MILLION)
            .mapAsyncUnordered(512, i -> witan.entity(type, "id" + i).submit((long) i))
            .runForeach(Machines.Reply::orThrow, system));
    System.out.printf(
        "1,000,000 entities with timers made in %d s; resident %d MiB%n",
        (System.nanoTime() - began) / 1_000_000_000, members.figure(0, "status", "VmRSS") >> 10);
    var random = new Random(1);
    Source<?, ?> commands =
        Source.fromIterator(() -> random.ints(1, MILLION).iterator())
            .mapAsyncUnordered(256, i -> witan.entity(type, "id" + i).submit((long) i))
            .map(Machines.Reply::orThrow);
    System.out.printf("random commands over them: %,.0f/s%n", rate(commands, TURN.multipliedBy(3)));

    // A restart replays the log since the last snapshot, whatever that touches. These push the
    // entities out of it.
    join(
        Source.range(1, 250_000)
            .mapAsyncUnordered(512, i -> witan.entity(new Counter(), "filler").submit(1L))
            .run(system));
    int follower = (leader() + 1) % BenchProcesses.COUNT;
    members.kill(follower);
    began = System.nanoTime();
    members.start(follower);
    awaitServing(follower);
    System.out.printf(
        "restart: %d ms, %d MiB read from any file or socket, resident %d MiB%n",
        (System.nanoTime() - began) / MILLION,
        members.figure(follower, "io", "rchar") >> 20,
        members.figure(follower, "status", "VmRSS") >> 10);
  }

  /** Warms each up, and then has them take turns. */
  static void compare(Map<String, ToDoubleFunction<Duration>> runs) {
    var rates = new TreeMap<String, List<Long>>();
    new TreeMap<>(runs)
        .forEach(
            (name, run) ->
                System.out.printf("warming up %s: %,.0f/s%n", name, run.applyAsDouble(WARM_UP)));
    for (int turn = 0; turn < TURNS; turn++)
      runs.forEach(
          (name, run) ->
              rates
                  .computeIfAbsent(name, unused -> new ArrayList<>())
                  .add(Math.round(run.applyAsDouble(TURN))));
    rates.forEach(
        (name, all) ->
            System.out.printf(
                "%s: median %,.0f/s of %s%n", name, Quantiles.median().compute(all), all));
  }

  private void fill(String queue, int jobs) {
    join(
        Source.repeat(Queue.ENQUEUE)
            .take(jobs)
            .via(witan.entity(new Queue(), queue).pipeline())
            .runForeach(Machines.Reply::orThrow, system));
  }

  /** Each job is enqueued, taken and finished, so the queue keeps its length. */
  private Source<?, ?> pipelinedJobs(String queue) {
    return Source.cycle(() -> List.of(Queue.ENQUEUE, Queue.TAKE, Queue.FINISH).iterator())
        .via(witan.entity(new Queue(), queue).pipeline())
        .map(Machines.Reply::orThrow);
  }

  private Source<?, ?> jobs(String id, int callers) {
    EntityRef<Long, Long> queue = witan.entity(new Queue(), id);
    return Source.repeat(1)
        .mapAsyncUnordered(
            callers,
            unused ->
                queue
                    .submit(Queue.ENQUEUE)
                    .thenCompose(done -> queue.submit(Queue.TAKE))
                    .thenCompose(done -> queue.submit(Queue.FINISH)))
        .map(Machines.Reply::orThrow);
  }

  private double putsBeside(Source<?, ?> load, Duration time) {
    var running =
        load.viaMat(KillSwitches.single(), Keep.right())
            .toMat(Sink.ignore(), Keep.both())
            .run(system);
    double rate = rate(Source.repeat(1).mapAsync(1, unused -> put("plain")), time);
    running.first().shutdown();
    join(running.second());
    return rate;
  }

  private CompletionStage<Kv.Stored> put(String key) {
    return witan
        .<Kv.PutReply>ask(to -> new Kv.Put(key, "x".repeat(100), to))
        .thenApply(Kv.Stored.class::cast);
  }

  private double rate(Source<?, ?> replies, Duration time) {
    long began = System.nanoTime();
    long count = join(replies.takeWithin(time).runFold(0L, (sum, reply) -> sum + 1, system));
    return 1e9 * (double) count / (double) (System.nanoTime() - began);
  }

  private int leader() throws IOException {
    for (int member = 0; ; member = (member + 1) % BenchProcesses.COUNT) {
      if (Resources.toString(URI.create(endpoints.get(member) + "/metrics").toURL(), UTF_8)
          .contains("etcd_server_is_leader 1")) return member;
    }
  }

  private void awaitServing(int member) {
    Witan direct = Witan.connect(system, endpoints.get(member));
    while (join(direct.entity(new Reminder(), "id1").query(0L)) instanceof Machines.Failure)
      System.out.println("still waiting for member " + member);
    join(direct.stop());
  }

  static List<String> freeUrls() {
    return Stream.generate(() -> "http://127.0.0.1:" + Ports.free())
        .limit(BenchProcesses.COUNT)
        .toList();
  }

  private static List<String> flags(
      Path directory, int member, List<String> clients, List<String> peers) {
    return List.of(
        "server",
        "--name=m" + member,
        "--data-dir=" + directory.resolve("m" + member),
        "--machine-jars=" + directory.resolve("types.jar"),
        "--listen-client-urls=" + clients.get(member),
        "--listen-peer-urls=" + peers.get(member),
        "--initial-cluster=m0=%s,m1=%s,m2=%s".formatted(peers.toArray()));
  }

  /** It only names the types, whose classes the members have already. */
  private static void writeJar(Path file) throws IOException {
    try (var jar = new JarOutputStream(Files.newOutputStream(file))) {
      jar.putNextEntry(new ZipEntry("META-INF/services/" + Machine.class.getName()));
      for (Class<?> type : List.of(Counter.class, Queue.class, Reminder.class))
        jar.write((type.getName() + "\n").getBytes(UTF_8));
    }
  }

  private static <T> T join(CompletionStage<T> stage) {
    return stage.toCompletableFuture().join();
  }
}
