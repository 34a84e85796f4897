package dev.witan.bench;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import com.google.common.base.Strings;
import com.google.protobuf.ByteString;
import dev.witan.wire.etcd.CompactionRequest;
import dev.witan.wire.etcd.KVClient;
import dev.witan.wire.etcd.LeaseClient;
import dev.witan.wire.etcd.LeaseGrantRequest;
import dev.witan.wire.etcd.LeaseRevokeRequest;
import dev.witan.wire.etcd.MaintenanceClient;
import dev.witan.wire.etcd.PutRequest;
import dev.witan.wire.etcd.PutResponse;
import dev.witan.wire.etcd.RangeRequest;
import dev.witan.wire.etcd.StatusRequest;
import dev.witan.wire.etcd.WatchClient;
import dev.witan.wire.etcd.WatchCreateRequest;
import dev.witan.wire.etcd.WatchRequest;
import dev.witan.wire.etcd.WatchResponse;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Semaphore;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.IntFunction;
import java.util.function.LongSupplier;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.apache.pekko.actor.ActorSystem;
import org.apache.pekko.grpc.GrpcClientSettings;
import org.apache.pekko.stream.KillSwitches;
import org.apache.pekko.stream.javadsl.Source;

/**
 * Measures what watchers and leases cost a running cluster's put rate, and what happens when many
 * leases expire together. Its argument is the client ports of members on this machine.
 */
public final class Overheads {
  private static final int CALLERS = 256;
  private static final int KEYS = 100_000;
  private static final int WATCHERS = 10_000;
  private static final int LEASES = 100_000;
  private static final int ROUNDS = 3;
  private static final Duration RUN = Duration.ofSeconds(6);
  private static final Duration WARM_UP = Duration.ofSeconds(25);
  private static final Duration UNTIL_EXPIRY = Duration.ofSeconds(60);
  private static final ByteString VALUE = ByteString.copyFrom(new byte[256]);

  private final ActorSystem system;
  private final List<KVClient> kv;
  private final List<LeaseClient> leases;
  private final List<WatchClient> watches;
  private final MaintenanceClient maintenance;

  private Overheads(ActorSystem system, List<GrpcClientSettings> members) {
    this.system = system;
    kv = members.stream().map(member -> KVClient.create(member, system)).toList();
    leases = members.stream().map(member -> LeaseClient.create(member, system)).toList();
    watches = members.stream().map(member -> WatchClient.create(member, system)).toList();
    maintenance = MaintenanceClient.create(members.get(0), system);
  }

  public static void main(String[] ports) {
    // Below 2, the JDK starts a thread for every stage that is chained to a call.
    System.setProperty("java.util.concurrent.ForkJoinPool.common.parallelism", "2");
    var system = ActorSystem.create("bench");
    try {
      new Overheads(
              system,
              Stream.of(ports)
                  .map(
                      port ->
                          GrpcClientSettings.connectToServiceAt(
                                  "127.0.0.1", Integer.parseInt(port), system)
                              .withTls(false))
                  .toList())
          .run();
    } finally {
      system.terminate();
    }
  }

  private void run() {
    Runnable unwatch = watch();
    putRate(WARM_UP);
    unwatch.run();
    compare(WATCHERS + " watchers", this::watch);
    compare(
        LEASES + " leases",
        () -> {
          grant(() -> 3600);
          return () ->
              each(
                  LEASES,
                  i ->
                      pick(leases, i)
                          .leaseRevoke(LeaseRevokeRequest.newBuilder().setID(i + 1L).build()));
        });
    expireTogether();
  }

  /** Runs alternate, because the machine's own pace drifts. The burden returns its undoing. */
  private void compare(String name, Supplier<Runnable> burden) {
    double plain = 0;
    double burdened = 0;
    for (int round = 0; round < ROUNDS; round++) {
      double without = putRate(RUN);
      Runnable undo = burden.get();
      double with = putRate(RUN);
      undo.run();
      System.out.printf("  %.0f puts/s without, %.0f with%n", without, with);
      plain += without;
      burdened += with;
    }
    System.out.printf("%s cost %.0f%% of the put rate%n", name, 100 * (1 - burdened / plain));
  }

  private void expireTogether() {
    long due = System.nanoTime() + UNTIL_EXPIRY.toNanos();
    grant(() -> NANOSECONDS.toSeconds(due - System.nanoTime()) + 1);
    if (System.nanoTime() > due)
      throw new IllegalStateException("Granting took too long for the leases to expire together.");
    long term = term();
    long longestPut = 0;
    var leased =
        RangeRequest.newBuilder()
            .setKey(ByteString.copyFromUtf8("/leased/"))
            .setRangeEnd(ByteString.copyFromUtf8("/leased0"))
            .setCountOnly(true)
            .build();
    while (join(kv.get(0).range(leased)).getCount() > 0) {
      long start = System.nanoTime();
      join(put(0));
      if (System.nanoTime() > due) longestPut = Math.max(longestPut, System.nanoTime() - start);
    }
    System.out.printf(
        "%d leases due within one second were gone %.1f s after the first was due, with %d elections; the slowest put took %d ms%n",
        LEASES, (System.nanoTime() - due) / 1e9, term() - term, NANOSECONDS.toMillis(longestPut));
  }

  private double putRate(Duration duration) {
    long start = System.nanoTime();
    long puts =
        join(
            Source.repeat(true)
                .takeWithin(duration)
                .zipWithIndex()
                .mapAsyncUnordered(CALLERS, numbered -> put(numbered.second().intValue()))
                .runFold(0L, (count, put) -> count + 1, system));
    double rate = puts * 1e9 / (System.nanoTime() - start);
    // Every run then starts from a store of the same size.
    join(
        kv.get(0)
            .compact(
                CompactionRequest.newBuilder()
                    .setRevision(join(put(0)).getHeader().getRevision())
                    .setPhysical(true)
                    .build()));
    return rate;
  }

  private CompletionStage<PutResponse> put(int turn) {
    return pick(kv, turn)
        .put(
            PutRequest.newBuilder()
                .setKey(key(ThreadLocalRandom.current().nextInt(KEYS)))
                .setValue(VALUE)
                .build());
  }

  /** Watches every tenth of the keys that are written. */
  private Runnable watch() {
    var hangUp = KillSwitches.shared("watches");
    var created = new Semaphore(0);
    for (int first = 0; first < watches.size(); first++) {
      var requests =
          Source.range(first, WATCHERS - 1, watches.size())
              .map(
                  i ->
                      WatchRequest.newBuilder()
                          .setCreateRequest(
                              WatchCreateRequest.newBuilder().setKey(key(i * (KEYS / WATCHERS))))
                          .build());
      var unused =
          watches
              .get(first)
              .watch(requests)
              .via(hangUp.flow())
              .filter(WatchResponse::getCreated)
              .runForeach(response -> created.release(), system);
    }
    created.acquireUninterruptibly(WATCHERS);
    return hangUp::shutdown;
  }

  /** Each lease gets a key. */
  private void grant(LongSupplier ttl) {
    each(
        LEASES,
        i ->
            pick(leases, i)
                .leaseGrant(
                    LeaseGrantRequest.newBuilder().setID(i + 1L).setTTL(ttl.getAsLong()).build())
                .thenCompose(
                    lease ->
                        pick(kv, i)
                            .put(
                                PutRequest.newBuilder()
                                    .setKey(ByteString.copyFromUtf8("/leased/" + i))
                                    .setLease(lease.getID())
                                    .build())));
  }

  private <T> void each(int count, IntFunction<CompletionStage<T>> call) {
    join(Source.range(0, count - 1).mapAsyncUnordered(CALLERS, call::apply).run(system));
  }

  private long term() {
    return join(maintenance.status(StatusRequest.getDefaultInstance())).getRaftTerm();
  }

  private static ByteString key(int number) {
    return ByteString.copyFromUtf8("/load/" + Strings.padStart(Integer.toString(number), 8, '0'));
  }

  private static <T> T pick(List<T> clients, int turn) {
    return clients.get(turn % clients.size());
  }

  private static <T> T join(CompletionStage<T> stage) {
    return stage.toCompletableFuture().join();
  }
}
