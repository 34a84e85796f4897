package dev.witan.faults;

import static com.google.protobuf.ByteString.copyFromUtf8;

import com.google.protobuf.Message;
import dev.witan.faults.History.Hold;
import dev.witan.faults.History.Lease;
import dev.witan.faults.History.Watch;
import dev.witan.faults.Op.Answer;
import dev.witan.faults.Op.Done;
import dev.witan.faults.Op.Request;
import dev.witan.faults.Recorder.Work;
import dev.witan.wire.etcd.CompactionRequest;
import dev.witan.wire.etcd.LeaseGrantRequest;
import dev.witan.wire.etcd.LeaseGrantResponse;
import dev.witan.wire.etcd.LeaseKeepAliveRequest;
import dev.witan.wire.etcd.LeaseKeepAliveResponse;
import dev.witan.wire.etcd.LeaseRevokeRequest;
import dev.witan.wire.etcd.LockRequest;
import dev.witan.wire.etcd.LockResponse;
import dev.witan.wire.etcd.UnlockRequest;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SplittableRandom;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.stream.Stream;

/**
 * The clients of a run, a thread each. Most keep to one member, so that those of the others carry
 * on while it is cut off.
 */
final class Workloads {
  static final String WITNESS = "the witness";
  static final String LEASED = "leased/";

  /** The least that a member grants. */
  private static final long TTL_SECONDS = 2;

  interface Step {
    void take(int seat, SplittableRandom random);
  }

  private final Nodes nodes;
  private final Recorder recorder;
  private final KvClient kv;
  private final Executor threads;
  private final SplittableRandom seeds;
  private final List<Watcher> watchers;
  private final List<CompletableFuture<Void>> callers = new ArrayList<>();
  private final List<CompletableFuture<Void>> watching = new ArrayList<>();
  private volatile boolean stopping;

  Workloads(
      Nodes nodes, Recorder recorder, Boundary boundary, Executor threads, SplittableRandom seeds) {
    this.nodes = nodes;
    this.recorder = recorder;
    this.threads = threads;
    this.seeds = seeds;
    kv = new KvClient(recorder, boundary);
    watchers =
        List.of(
            new Watcher(WITNESS, "", nodes, recorder, boundary, seeds.split()),
            new Watcher("the second watcher", "", nodes, recorder, boundary, seeds.split()),
            new Watcher(
                "the registers' watcher",
                KvClient.REGISTER,
                nodes,
                recorder,
                boundary,
                seeds.split()));
  }

  void start() {
    watchers.forEach(watcher -> watching.add(CompletableFuture.runAsync(watcher, threads)));
    repeat(2 * Nodes.SIZE, 20, this::write);
    repeat(Nodes.SIZE + 1, 20, this::read);
    repeat(Nodes.SIZE, 100, this::holdLease);
    repeat(Nodes.SIZE, 100, this::holdLock);
    repeat(1, 6000, this::compact);
  }

  /** Throws what has ended a client. */
  void requireAlive() {
    Stream.concat(callers.stream(), watching.stream())
        .filter(CompletableFuture::isCompletedExceptionally)
        .forEach(CompletableFuture::join);
  }

  /** Makes the members' files grow faster. */
  void writeBallast(Node node) {
    kv.call(node, Request.put("ballast", kv.freshValue() + "-".repeat(100_000), 0));
  }

  void stopCalling() {
    stopping = true;
    callers.forEach(CompletableFuture::join);
  }

  /** Makes a last write, and returns its revision once every watcher has got that far. */
  long finish() {
    Answer written =
        Pace.eventually("a last write succeeds")
            .until(
                () ->
                    kv.call(
                        nodes.at(0), Request.put(KvClient.REGISTERS.get(0), kv.freshValue(), 0)),
                Done.class::isInstance);
    long last = ((Done) written).revision();
    watchers.forEach(watcher -> watcher.endAt(last));
    Pace.eventually("every watcher reaches revision " + last)
        .failFast(this::requireAlive)
        .until(() -> seenByAll() >= last);
    return last;
  }

  List<Watch> watches() {
    return watchers.stream()
        .map(watcher -> watcher.watch)
        .map(watch -> new Watch(watch.name(), watch.prefix(), List.copyOf(watch.deliveries())))
        .toList();
  }

  /** Starts so many clients, each of which takes the step again and again until they stop. */
  void repeat(int clients, int longestThought, Step step) {
    for (int i = 0; i < clients; i++) {
      int seat = i;
      SplittableRandom random = seeds.split();
      Runnable client =
          () -> {
            while (!stopping) {
              Pace.pause(random.nextInt(longestThought));
              yieldToAStart(random);
              step.take(seat, random);
            }
          };
      callers.add(CompletableFuture.runAsync(client, threads));
    }
  }

  /** Busy clients leave a starting JVM little of a small host, so they slow down, and then wait. */
  private void yieldToAStart(SplittableRandom random) {
    if (isStartingFor(Duration.ZERO)) Pace.pause(random.nextInt(400));
    while (isStartingFor(Duration.ofSeconds(6))) Pace.pause(100);
  }

  private boolean isStartingFor(Duration time) {
    return nodes.ever().stream().anyMatch(node -> node.hasBeenStartingFor(time));
  }

  private void read(int seat, SplittableRandom random) {
    List<String> keys =
        switch (random.nextInt(4)) {
          case 0 -> KvClient.REGISTERS;
          case 1 -> registers(2, random);
          default -> registers(1, random);
        };
    if (kv.call(nodes.at(seat), Request.read(keys)) instanceof Done) recorder.work.add(Work.READ);
  }

  /** A blind put, or a transaction on three keys that rests on a read of two. */
  private void write(int seat, SplittableRandom random) {
    Node node = nodes.at(seat);
    List<String> keys = registers(3, random);
    if (random.nextBoolean()) {
      if (kv.call(node, Request.put(keys.get(0), kv.freshValue(), 0)) instanceof Done)
        recorder.work.add(Work.PUT);
      return;
    }
    List<String> pair = keys.subList(0, 2);
    if (!(kv.call(node, Request.read(pair)) instanceof Done read)) return;
    var guards = new TreeMap<String, Long>();
    pair.forEach(key -> guards.put(key, 0L));
    read.seen().forEach(version -> guards.put(version.key(), version.revision()));
    List<String> deletes = random.nextInt(4) == 0 ? keys.subList(2, 3) : List.of();
    if (kv.call(node, new Request(guards, keys, pair, deletes, kv.freshValue(), 0))
        instanceof Done done) recorder.work.add(done.succeeded() ? Work.TXN_WON : Work.TXN_LOST);
  }

  /** Renews at any member, at times only just soon enough, and then lets the lease run out. */
  private void holdLease(int seat, SplittableRandom random) {
    Lease lease = grant(nodes.at(seat)).orElse(null);
    if (lease == null) return;
    long promised = lease.promisedUntil();
    String value = kv.freshValue();
    kv.call(nodes.at(seat), Request.put(LEASED + value, value, lease.id()));
    long gone = History.NEVER;
    var renewal = LeaseKeepAliveRequest.newBuilder().setID(lease.id()).build();
    for (int left = random.nextInt(5); left > 0 && gone == History.NEVER && !stopping; left--) {
      Pace.pause(random.nextInt(5) == 0 ? 1900 : random.nextInt(600));
      long sent = recorder.now();
      var renewed = nodes.at(seat + left).ask(renewal, LeaseKeepAliveResponse.class).orElse(null);
      if (renewed == null) continue;
      if (renewed.getTTL() > 0) {
        promised = sent + renewed.getTTL() * 1_000_000;
        recorder.work.add(Work.RENEWAL);
      } else {
        gone = recorder.now();
      }
    }
    recorder.leases.add(new Lease(lease.id(), promised, History.NEVER, gone));
  }

  private void holdLock(int seat, SplittableRandom random) {
    Node node = nodes.at(seat);
    Lease lease = grant(node).orElse(null);
    if (lease == null) return;
    // A waiter that gives up loses its key, and the member may know that before the waiter does.
    long released = recorder.now();
    var lock =
        LockRequest.newBuilder()
            .setName(copyFromUtf8(History.LOCK.replace("/", "")))
            .setLease(lease.id());
    Optional<LockResponse> won = node.ask(lock.build(), LockResponse.class);
    if (won.isPresent()) {
      useLock(node, won.get(), random);
      released = recorder.now();
    }
    recorder.leases.add(new Lease(lease.id(), lease.promisedUntil(), released, History.NEVER));
    Message release =
        won.isPresent() && random.nextBoolean()
            ? UnlockRequest.newBuilder().setKey(won.get().getKey()).build()
            : LeaseRevokeRequest.newBuilder().setID(lease.id()).build();
    // If this fails, the lease runs out.
    node.rpc().call(release, KvClient.WRITE_DEADLINE);
  }

  private void useLock(Node node, LockResponse won, SplittableRandom random) {
    String key = won.getKey().toStringUtf8();
    if (!(kv.call(node, Request.read(List.of(key))) instanceof Done read) || read.seen().isEmpty())
      return;
    Version own = read.seen().get(0);
    recorder.holds.add(
        new Hold(node.toString(), key, won.getHeader().getRevision(), own.created()));
    recorder.work.add(Work.LOCK);
    // The holder that fencing is for: it stalls until the lock has passed on, and then writes.
    if (random.nextInt(100) == 0) Pace.pause(TTL_SECONDS * 1000 + 700);
    var write =
        new Request(
            Map.of(key, own.revision()),
            List.of(),
            List.of(History.FENCE),
            List.of(),
            own.created() + " " + kv.freshValue(),
            0);
    if (kv.call(node, write) instanceof Done done && done.succeeded())
      recorder.work.add(Work.FENCED_WRITE);
  }

  private Optional<Lease> grant(Node node) {
    long sent = recorder.now();
    return node.ask(
            LeaseGrantRequest.newBuilder().setTTL(TTL_SECONDS).build(), LeaseGrantResponse.class)
        .map(
            granted ->
                new Lease(
                    granted.getID(),
                    sent + granted.getTTL() * 1_000_000,
                    History.NEVER,
                    History.NEVER));
  }

  /** Right up to the slowest watcher, which also keeps a long run's members small. */
  private void compact(int seat, SplittableRandom random) {
    var request = CompactionRequest.newBuilder().setRevision(seenByAll()).build();
    if (nodes.at(seat + random.nextInt(Nodes.SIZE)).ask(request, Message.class).isPresent())
      recorder.work.add(Work.COMPACTION);
  }

  private long seenByAll() {
    return watchers.stream().mapToLong(Watcher::cursor).min().orElseThrow();
  }

  private static List<String> registers(int count, SplittableRandom random) {
    return random
        .ints(0, KvClient.REGISTERS.size())
        .distinct()
        .limit(count)
        .mapToObj(KvClient.REGISTERS::get)
        .toList();
  }
}
