package dev.witan.faults;

import com.google.common.collect.Maps;
import com.google.common.collect.Multiset;
import com.google.protobuf.ByteString;
import com.google.protobuf.Message;
import com.typesafe.config.ConfigFactory;
import dev.witan.Witan;
import dev.witan.api.Ack;
import dev.witan.api.ClientSettings;
import dev.witan.api.Failed;
import dev.witan.api.Machines;
import dev.witan.api.WitanException;
import dev.witan.api.entity.EntityRef;
import dev.witan.bank.BankAudit;
import dev.witan.bank.BankAudit.Seen;
import dev.witan.bank.Order;
import dev.witan.bank.Orders;
import dev.witan.bank.TestBank;
import dev.witan.wire.etcd.LeaseGrantRequest;
import dev.witan.wire.etcd.LeaseGrantResponse;
import dev.witan.wire.etcd.RangeRequest;
import dev.witan.wire.v1.InspectRequest;
import dev.witan.wire.v1.InspectResponse;
import dev.witan.wire.v1.KeptFailure;
import dev.witan.wire.v1.ListMachinesRequest;
import dev.witan.wire.v1.ListMachinesResponse;
import dev.witan.wire.v1.MachineSummary;
import dev.witan.wire.v1.ResolveRequest;
import dev.witan.wire.v1.ResolveResponse;
import java.time.Duration;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Stream;
import org.apache.pekko.actor.typed.ActorSystem;
import org.apache.pekko.actor.typed.javadsl.Behaviors;
import org.apache.pekko.stream.KillSwitches;
import org.apache.pekko.stream.SharedKillSwitch;
import org.apache.pekko.stream.javadsl.Sink;
import org.apache.pekko.stream.javadsl.Source;

/**
 * The bank's clients, which use {@link Witan#connect}, and tell a {@link BankAudit} what they see.
 */
final class BankClients implements AutoCloseable {
  private static final TestBank BANK = new TestBank.First();
  private static final String SUBSCRIBER = "auditor";

  /** Shorter than some faults, so that some outcomes are unknown. */
  private static final Duration TIMEOUT = Duration.ofSeconds(4);

  /** How often each thing must be seen in a run. */
  private static final int SHARE = 3;

  final BankAudit audit = new BankAudit();

  private final Nodes nodes;
  private final Recorder recorder;
  private final BankRollout rollout;
  private final ActorSystem<Void> system =
      ActorSystem.create(
          Behaviors.empty(),
          "bank",
          ConfigFactory.parseString("pekko { loglevel = off, stdout-loglevel = off }"));
  private final Map<List<Node>, Witan> connections = new ConcurrentHashMap<>();

  /** Per lease, the time until which it is sure to live. */
  private final Map<Long, Long> promised = new ConcurrentHashMap<>();

  private final AtomicLong rounds = new AtomicLong();
  private final AtomicLong unknown = new AtomicLong();
  private final SharedKillSwitch end = KillSwitches.shared("end");
  private CompletableFuture<Void> subscriber = new CompletableFuture<>();
  private volatile boolean ended;

  BankClients(Nodes nodes, Recorder recorder, BankRollout rollout) {
    this.nodes = nodes;
    this.recorder = recorder;
    this.rollout = rollout;
  }

  /** Callers wait for the subscriber to exist, so that no event is dropped unread. */
  void start(Workloads workloads, Executor threads, SplittableRandom random) {
    acknowledge(0);
    subscriber = CompletableFuture.runAsync(() -> subscribe(random), threads);
    workloads.repeat(2, 200, this::submit);
    workloads.repeat(1, 1000, this::pipeline);
    workloads.repeat(1, 1000, this::pledge);
    workloads.repeat(1, 2000, (seat, own) -> retryFailures(nodes.at(own.nextInt(Nodes.SIZE))));
  }

  /** Throws what has ended the subscriber. */
  void requireAlive() {
    if (subscriber.isCompletedExceptionally()) subscriber.join();
  }

  boolean hasDoneItsShare() {
    Multiset<Seen> seen = audit.seen();
    return Stream.of(Seen.values())
        .filter(kind -> kind != Seen.UPGRADED_RUN || rollout.upgrades())
        .allMatch(kind -> seen.count(kind) >= SHARE);
  }

  /** To follow the callers' stop. Waits for all that they began, and closes the audit. */
  void finish() {
    ListMachinesResponse rest =
        Pace.eventually("the bank has nothing left to run")
            .until(() -> restingState(nodes.at(0)), Optional::isPresent)
            .orElseThrow();
    Pace.eventually("the subscriber has read every event")
        .failFast(this::requireAlive)
        .until(() -> audit.offset() + 1 >= rest.getTopics(0).getNextOffset());
    ended = true;
    end.shutdown();
    subscriber.join();
    audit.close(Maps.toMap(TestBank.ACCOUNTS, this::balance));
  }

  @Override
  public String toString() {
    return "%s, and %d calls with an unknown outcome".formatted(audit.seen(), unknown.get());
  }

  @Override
  public void close() {
    ended = true;
    system.terminate();
  }

  /** Half have a request id of their own, and are repeated under it even after a success. */
  private void submit(int seat, SplittableRandom random) {
    Orders orders = orders(random);
    Order order = orders.next();
    EntityRef<Order, Long> account = witan().entity(BANK, orders.account());
    audit.sending(List.of(order));
    if (random.nextBoolean()) {
      record(order, join(account.submit(order)));
      return;
    }
    for (int tries = random.nextInt(1, 4); tries > 0; tries--)
      record(order, join(account.submit(order, order.id())));
  }

  private void pipeline(int seat, SplittableRandom random) {
    Orders orders = orders(random);
    List<Order> all = Stream.generate(orders::next).limit(random.nextInt(2, 30)).toList();
    audit.sending(all);
    Iterator<Order> unanswered = all.iterator();
    try {
      join(
          Source.from(all)
              .via(witan().entity(BANK, orders.account()).pipeline())
              .runWith(Sink.foreach(reply -> record(unanswered.next(), reply)), system));
    } catch (CompletionException e) {
      if (!(e.getCause() instanceof WitanException)) throw e;
      unknown.incrementAndGet();
    }
  }

  /** Makes pledges on a lease that it leaves to run out. */
  private void pledge(int seat, SplittableRandom random) {
    long sent = recorder.now();
    var grant = LeaseGrantRequest.newBuilder().setTTL(2).build();
    LeaseGrantResponse lease =
        nodes.at(random.nextInt(Nodes.SIZE)).ask(grant, LeaseGrantResponse.class).orElse(null);
    if (lease == null) return;
    promised.put(lease.getID(), sent + lease.getTTL() * 1_000_000);
    Orders orders = orders(random);
    for (int i = 0; i < 3; i++) {
      Order order = orders.onLease(lease.getID());
      audit.sending(List.of(order));
      record(order, join(witan().entity(BANK, orders.account()).submit(order)));
    }
  }

  private void record(Order order, Machines.Reply<Long> reply) {
    if (reply instanceof Machines.Replied<Long> replied) {
      audit.replied(order, replied.value());
      if (replied.version() > 1) rollout.tookEffect();
    } else if (reply instanceof Machines.Failure<Long> failure
        && failure.failed().reason() == Failed.Reason.MACHINE) {
      audit.refused(order);
    } else {
      unknown.incrementAndGet();
    }
  }

  private void retryFailures(Node node) {
    var all = InspectRequest.newBuilder().setType(TestBank.NAME).build();
    InspectResponse kept =
        node.ask(all, InspectResponse.class).orElse(InspectResponse.getDefaultInstance());
    for (KeptFailure failure : kept.getFailuresList()) {
      var retry = ResolveRequest.newBuilder().setType(TestBank.NAME).setNumber(failure.getNumber());
      // A member that is cut off would cost a timeout for each.
      if (node.ask(retry.build(), ResolveResponse.class).isEmpty()) return;
    }
  }

  /** Each stream lasts through some faults, and the next must resume just after its last event. */
  private void subscribe(SplittableRandom random) {
    while (!ended) {
      join(
          witan()
              .topic(TestBank.LEDGER)
              .subscribe(SUBSCRIBER)
              .via(end.flow())
              .takeWithin(Duration.ofMillis(random.nextInt(500, 15_000)))
              .runWith(
                  Sink.foreach(
                      event -> audit.published(event, id -> recorder.now() < promised.get(id))),
                  system));
      if (!ended) acknowledge(audit.offset());
    }
  }

  private void acknowledge(long offset) {
    Pace.eventually("the subscriber acknowledges offset " + offset)
        .until(
            () -> join(witan().topic(TestBank.LEDGER).acknowledge(SUBSCRIBER, offset)),
            Ack.Ok.class::isInstance);
  }

  /** A linearizable read comes first, because a member lists what it has applied. */
  private Optional<ListMachinesResponse> restingState(Node node) {
    retryFailures(node);
    return node.ask(
            RangeRequest.newBuilder().setKey(ByteString.copyFromUtf8("any")).build(), Message.class)
        .flatMap(
            read -> node.ask(ListMachinesRequest.getDefaultInstance(), ListMachinesResponse.class))
        .filter(
            list -> {
              MachineSummary bank = list.getMachines(0);
              return bank.getTimers()
                      + bank.getMessages()
                      + bank.getMonitors()
                      + bank.getKeptFailures()
                  == 0;
            });
  }

  private long balance(String account) {
    return Pace.eventually("the balance of " + account + " is known")
        .until(
            () -> join(witan().entity(BANK, account).query(Order.BALANCE)),
            Machines.Replied.class::isInstance)
        .orThrow();
  }

  private Orders orders(SplittableRandom random) {
    return new Orders("r" + rounds.incrementAndGet(), random);
  }

  /** A long run replaces every member, so there is a connection for each set of them. */
  private Witan witan() {
    return connections.computeIfAbsent(
        nodes.members(),
        members ->
            Witan.connect(
                system,
                ClientSettings.of(
                        members.stream()
                            .map(node -> node.process.endpoint())
                            .toArray(String[]::new))
                    .withTimeout(TIMEOUT)));
  }

  private static <T> T join(CompletionStage<T> stage) {
    return stage.toCompletableFuture().join();
  }
}
