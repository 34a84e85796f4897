package dev.witan.member.replica;

import static dev.witan.member.replica.SimulatedCluster.ELECTION;

import com.google.common.collect.Lists;
import com.google.common.collect.Maps;
import com.google.protobuf.ByteString;
import com.google.protobuf.Message;
import dev.witan.bank.BankAudit;
import dev.witan.bank.Order;
import dev.witan.bank.Orders;
import dev.witan.bank.TestBank;
import dev.witan.store.entity.Inspection;
import dev.witan.store.entity.MachineReads;
import dev.witan.store.entity.TopicReads;
import dev.witan.store.kv.OpenView;
import dev.witan.store.kv.StoreView;
import dev.witan.store.machine.MachineErrors;
import dev.witan.store.machine.MachineStates;
import dev.witan.support.Timeline;
import dev.witan.wire.Result;
import dev.witan.wire.store.Command;
import dev.witan.wire.store.EntityTypeState;
import dev.witan.wire.store.TopicState;
import dev.witan.wire.v1.AcknowledgeRequest;
import dev.witan.wire.v1.CommandResult;
import dev.witan.wire.v1.EntityQueryRequest;
import dev.witan.wire.v1.EntityQueryResponse;
import dev.witan.wire.v1.EntitySubmitRequest;
import dev.witan.wire.v1.EntitySubmitResponse;
import dev.witan.wire.v1.InspectRequest;
import dev.witan.wire.v1.InspectResponse;
import dev.witan.wire.v1.KeptFailure;
import dev.witan.wire.v1.PublishedEvent;
import dev.witan.wire.v1.ResolveRequest;
import dev.witan.wire.v1.ResolveResponse;
import dev.witan.wire.v1.SubscribeRequest;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.stream.Stream;

/** The bank's callers, its named subscriber, and an operator who retries kept failures. */
final class SimulatedBankClients {
  private static final TestBank CODECS = new TestBank.First();
  private static final String LEDGER = TestBank.LEDGER.name();
  private static final String SUBSCRIBER = "auditor";
  private static final int CALLERS = 3;

  /** Requests that were sent again, to any member. */
  int retries;

  /** Kept failures that ran when they were retried. */
  int failuresResolved;

  private final SimulatedCluster cluster;
  private final Timeline time;
  private final Checker checker;
  private final BankAudit audit;
  private final int longestThought;
  private boolean subscribed;
  private boolean stopping;
  private int busyCallers;
  private long readThrough;

  /** The latest that is known to have been granted. At first, one that never is. */
  private long lease = 100;

  private long lastLease = lease;

  SimulatedBankClients(SimulatedCluster cluster) {
    this.cluster = cluster;
    time = cluster.time;
    checker = cluster.checker;
    audit = checker.entities.audit;
    longestThought = time.pick(List.of(ELECTION / 4, ELECTION));
  }

  void start() {
    repeat(time.pick(List.of(ELECTION / 2, 3 * ELECTION)), this::follow);
    repeat(3 * ELECTION, this::retryFailures);
    repeat(6 * ELECTION, this::grantLease);
  }

  /** Each caller finishes its request, and makes no other. */
  void stop() {
    stopping = true;
  }

  /** Whether every request is answered, nothing is left to run, and every event has been read. */
  boolean areAtRest() {
    if (!subscribed) return true;
    EntityTypeState bank = checker.state().machines().get(TestBank.NAME).getEntities();
    return busyCallers == 0
        && bank.getTimers() + bank.getMessages() + bank.getMonitors() + bank.getKeptFailures() == 0
        && readThrough == audit.offset();
  }

  /** Asks a member that has applied the whole log for the balances. */
  void closeBooks(SimulatedMember member) {
    if (!subscribed) return;
    StoreView view = member.process.machine.applied().view();
    checker.entities.close(
        Maps.toMap(
            TestBank.ACCOUNTS,
            account -> {
              var query =
                  EntityQueryRequest.newBuilder()
                      .setType(TestBank.NAME)
                      .setId(account)
                      .setCommand(encode(Order.BALANCE))
                      .build();
              Message answer =
                  MachineReads.query(view.machines(), member.process.catalog, view, query, "")
                      .orThrow();
              return decode(((EntityQueryResponse) answer).getReply());
            }));
  }

  /** Uses one request id with a rising sequence, as Witan's own client does. */
  private void call(String requestId, long sequence, Orders orders) {
    if (stopping) {
      busyCallers--;
      return;
    }
    List<Order> batch =
        Stream.generate(() -> time.chance(0.2) ? orders.onLease(lease) : orders.next())
            .limit(time.pick(List.of(1, 1, 5)))
            .toList();
    audit.sending(batch);
    var request =
        EntitySubmitRequest.newBuilder()
            .setType(TestBank.NAME)
            .setId(orders.account())
            .addAllCommands(Lists.transform(batch, SimulatedBankClients::encode))
            .setRequestId(requestId)
            .setSequence(sequence)
            .setFirstSentMillis(checker.state().machines().time());
    var ended = new CompletableFuture<Void>();
    var unused =
        ended.thenRun(
            () ->
                time.after(
                    time.random.nextInt(longestThought),
                    () -> call(requestId, sequence + 1, orders)));
    send(Command.newBuilder().setEntity(request).build(), batch, ended);
  }

  /** It is impatient, so several tries are often under way at once. Each answer is judged. */
  private void send(Command request, List<Order> batch, CompletableFuture<Void> ended) {
    write(
        request,
        result -> {
          if (result instanceof Result.Ok<Message> ok) {
            record(batch, ((EntitySubmitResponse) ok.value()).getResultsList());
            ended.complete(null);
          } else if (result.equals(Result.failed(MachineErrors.TOO_OLD))) {
            ended.complete(null);
          }
        });
    time.after(
        1L + time.random.nextInt(2 * ELECTION),
        () -> {
          // Even a request that has ended comes again now and then, as if it had been delayed.
          if (ended.isDone() && (stopping || time.chance(0.85))) return;
          retries++;
          send(request, batch, ended);
        });
  }

  private void record(List<Order> batch, List<CommandResult> results) {
    Checker.require(results.size() == batch.size(), "a small request was cut short");
    for (int i = 0; i < batch.size(); i++) {
      if (results.get(i).hasReply()) audit.replied(batch.get(i), decode(results.get(i).getReply()));
      else audit.refused(batch.get(i));
    }
  }

  /** Reads from any member, slowly enough for rows to be flushed meanwhile, and acknowledges. */
  private void follow() {
    if (!subscribed) {
      acknowledge();
      return;
    }
    SimulatedMember member = anyone();
    if (!member.isUp()) return;
    SimulatedProcess process = member.process;
    StoreView view = process.machine.applied().view();
    OpenView open = view.open(OpenView.Use.READER).orElse(null);
    if (open == null) return;
    time.after(
        time.random.nextInt(30),
        () -> {
          try (open) {
            if (member.process == process && open.view().isPresent()) read(view.machines());
          }
        });
  }

  private void read(MachineStates states) {
    TopicState topic = states.topics().get(LEDGER);
    // This member is behind the subscriber, or has nothing new.
    if (topic == null || topic.getNextOffset() <= readThrough + 1) {
      acknowledge();
      return;
    }
    var resume = SubscribeRequest.newBuilder().setTopic(LEDGER).setSubscriber(SUBSCRIBER).build();
    long from = TopicReads.start(states, resume).orThrow();
    Checker.require(from <= readThrough + 1, "a subscriber resumed after an event it had not read");
    List<PublishedEvent> events = TopicReads.page(states, LEDGER, from).orThrow().getEventsList();
    checker.entities.read(from - 1, events);
    readThrough = Math.max(readThrough, from - 1 + events.size());
    acknowledge();
  }

  private long acknowledged() {
    return checker.state().machines().topics().get(LEDGER).getSubscribers(0).getAcknowledged();
  }

  /**
   * The first one makes the subscriber. Callers wait for that, so that no event is dropped unread.
   */
  private void acknowledge() {
    if (subscribed ? acknowledged() == readThrough : stopping) return;
    var request =
        AcknowledgeRequest.newBuilder()
            .setTopic(LEDGER)
            .setSubscriber(SUBSCRIBER)
            .setOffset(readThrough);
    write(
        Command.newBuilder().setAcknowledge(request).build(),
        result -> {
          if (subscribed || stopping || !(result instanceof Result.Ok)) return;
          subscribed = true;
          busyCallers = CALLERS;
          for (int i = 0; i < CALLERS; i++)
            call("caller " + i, 1, new Orders("c" + i, time.random.split()));
        });
  }

  /** The same failure is often retried twice at once. */
  private void retryFailures() {
    if (!subscribed) return;
    var all = InspectRequest.newBuilder().setType(TestBank.NAME).build();
    var kept = (InspectResponse) Inspection.of(checker.state().machines(), all).orThrow();
    for (KeptFailure failure : kept.getFailuresList()) {
      var retry = ResolveRequest.newBuilder().setType(TestBank.NAME).setNumber(failure.getNumber());
      do {
        write(
            Command.newBuilder().setResolve(retry).build(),
            result -> {
              if (result.equals(Result.ok(ResolveResponse.getDefaultInstance())))
                failuresResolved++;
            });
      } while (time.chance(0.3));
    }
  }

  /** No id is granted twice, so a lease that is gone has ended for good. */
  private void grantLease() {
    if (!subscribed || stopping) return;
    long id = ++lastLease;
    var unused =
        cluster
            .grant(anyone(), id, 1)
            .thenAccept(result -> lease = result instanceof Result.Ok ? id : lease);
  }

  private void write(Command command, Consumer<Result<Message>> then) {
    // A future would swallow the checker's error, so the rest runs as an event of its own.
    var unused =
        cluster
            .write(anyone(), command)
            .thenAccept(result -> time.after(0, () -> then.accept(result)));
  }

  private SimulatedMember anyone() {
    List<SimulatedMember> running = cluster.running();
    return time.pick(running.isEmpty() ? cluster.members() : running);
  }

  private void repeat(int maxPause, Runnable action) {
    time.after(
        1L + time.random.nextInt(maxPause),
        () -> {
          action.run();
          repeat(maxPause, action);
        });
  }

  private static ByteString encode(Order order) {
    return ByteString.copyFrom(CODECS.commandCodec().encode(order));
  }

  private static long decode(ByteString reply) {
    return CODECS.replyCodec().decode(reply.toByteArray());
  }
}
