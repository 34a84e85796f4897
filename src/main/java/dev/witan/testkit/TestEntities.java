package dev.witan.testkit;

import static com.google.common.base.Preconditions.checkArgument;

import com.google.common.collect.Maps;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import com.google.protobuf.ByteString;
import com.google.protobuf.Message;
import dev.witan.api.Failed;
import dev.witan.api.WitanException;
import dev.witan.api.entity.EntityType;
import dev.witan.api.entity.Topic;
import dev.witan.api.entity.TopicEvent;
import dev.witan.client.TopicEvents;
import dev.witan.store.entity.Inspection;
import dev.witan.store.entity.MachineReads;
import dev.witan.store.entity.MachineWriter;
import dev.witan.store.entity.StoreFacts;
import dev.witan.store.entity.Ticks;
import dev.witan.store.entity.TopicReads;
import dev.witan.store.machine.MachineCatalog;
import dev.witan.store.machine.MachineStates;
import dev.witan.store.values.MemoryRows;
import dev.witan.wire.Result;
import dev.witan.wire.RpcError;
import dev.witan.wire.log.Configuration;
import dev.witan.wire.store.Command;
import dev.witan.wire.store.MachineState;
import dev.witan.wire.store.MachineTick;
import dev.witan.wire.store.TopicState;
import dev.witan.wire.v1.CommandResult;
import dev.witan.wire.v1.EntityQueryRequest;
import dev.witan.wire.v1.EntityQueryResponse;
import dev.witan.wire.v1.EntitySubmitRequest;
import dev.witan.wire.v1.EntitySubmitResponse;
import dev.witan.wire.v1.InspectRequest;
import dev.witan.wire.v1.InspectResponse;
import dev.witan.wire.v1.KeptFailure;
import dev.witan.wire.v1.SubscribeResponse;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/**
 * Runs entity types with no cluster, thread or file, under a clock that only the test moves. It is
 * a member's own mechanism, with the same limits and quotas. Each call returns once all that is due
 * has been delivered. One thread at a time may use it.
 *
 * <p>Everything runs on two replicas, and an {@link AssertionError} tells if they come to differ.
 */
public final class TestEntities {
  public static final Instant START = Instant.parse("2030-01-01T00:00:00Z");

  /** A timer, message or monitor whose handler threw, and the entity that it was for. */
  public record TestFailure(String type, String id, String error) {}

  private static final int MAX_TICKS_AT_ONE_TIME = 500;
  private static final long BUFFER_BYTES = 1 << 20;

  private final List<MachineWriter> replicas =
      List.of(
          new MachineWriter(new MemoryRows(), BUFFER_BYTES),
          new MachineWriter(new MemoryRows(), BUFFER_BYTES));
  private final Set<Long> leases = new HashSet<>();
  private final StoreFacts store =
      new StoreFacts() {
        @Override
        public boolean hasLease(long id) {
          return leases.contains(id);
        }

        @Override
        public boolean isFull() {
          return false;
        }
      };
  private MachineCatalog catalog = MachineCatalog.EMPTY;
  private long lastLease;
  private String user = "";

  private TestEntities() {}

  /** Give every type that these send to as well. The clock begins at {@link #START}. */
  public static TestEntities of(EntityType<?, ?>... types) {
    var entities = new TestEntities();
    entities.deploy(types);
    return entities;
  }

  /** Puts more types into effect, or higher versions. Each entity migrates at its next use. */
  public void deploy(EntityType<?, ?>... types) {
    catalog = catalog.and(List.of(types));
    var members = Configuration.newBuilder();
    members.addMembersBuilder().getProfileBuilder().addAllMachines(catalog.versions());
    for (MachineWriter replica : replicas) {
      replica.use(catalog);
      replica.upgrade(members.build(), news -> {});
    }
    tick(START.toEpochMilli());
  }

  /** Later commands and queries come from this user, or from none if the name is empty. */
  public void actAs(String name) {
    user = name;
  }

  /**
   * Runs a command, and returns its reply.
   *
   * @throws WitanException if it throws or finds no space
   */
  @CanIgnoreReturnValue
  public <C, R> R submit(EntityType<C, R> type, String id, C command) {
    var request =
        EntitySubmitRequest.newBuilder()
            .setType(type.name())
            .setId(id)
            .addCommands(ByteString.copyFrom(type.commandCodec().encode(command)));
    CommandResult result =
        ((EntitySubmitResponse) apply(Command.newBuilder().setEntity(request))).getResults(0);
    if (result.hasFull()) throw new WitanException(Failed.Reason.FULL, result.getFull());
    if (!result.hasReply()) throw new WitanException(Failed.Reason.MACHINE, result.getThrew());
    advance(Duration.ZERO);
    return type.replyCodec().decode(result.getReply().toByteArray());
  }

  /** The same for a query. */
  public <C, R> R query(EntityType<C, R> type, String id, C command) {
    var request =
        EntityQueryRequest.newBuilder()
            .setType(type.name())
            .setId(id)
            .setCommand(ByteString.copyFrom(type.commandCodec().encode(command)));
    var response =
        (EntityQueryResponse)
            orThrow(MachineReads.query(states(), catalog, store, request.build(), user));
    return type.replyCodec().decode(response.getReply().toByteArray());
  }

  public Instant time() {
    return Instant.ofEpochMilli(states().time());
  }

  /** Moves the clock. Each timer on the way fires at its own time. */
  public void advance(Duration duration) {
    checkArgument(
        !duration.isNegative(), "The log's time never falls, so it cannot move by %s.", duration);
    long end = states().time() + duration.toMillis();
    for (int ticks = 0; Ticks.nextDue(states()) <= end; ticks++) {
      long due = Ticks.nextDue(states());
      if (due > states().time()) ticks = 0;
      if (ticks == MAX_TICKS_AT_ONE_TIME)
        throw new AssertionError(
            "The entities keep sending messages or setting timers without any delay.");
      tick(Math.max(due, states().time()));
    }
    replicas.forEach(replica -> replica.advanceTime(end));
  }

  /** A lease that lives until {@link #endLease}. */
  public long grantLease() {
    leases.add(++lastLease);
    return lastLease;
  }

  public void endLease(long lease) {
    leases.remove(lease);
    replicas.forEach(replica -> replica.leaseEnded(lease));
    advance(Duration.ZERO);
  }

  /** All that the topic keeps, the oldest first. */
  public <E> List<TopicEvent<E>> events(Topic<E> topic) {
    var events = new ArrayList<TopicEvent<E>>();
    TopicState state = orThrow(states().findTopic(topic.name()));
    for (long from = state.getFirstOffset(); from < state.getNextOffset(); ) {
      SubscribeResponse page = orThrow(TopicReads.page(states(), topic.name(), from));
      page.getEventsList().forEach(event -> events.add(TopicEvents.decode(topic, event)));
      from = page.getNextOffset();
    }
    return events;
  }

  /** How many entities of the type exist. */
  public long count(EntityType<?, ?> type) {
    return orThrow(states().findEntityType(type.name())).getEntities().getEntities();
  }

  /** What a cluster would keep for its operator. */
  public List<TestFailure> failures() {
    var failures = new ArrayList<TestFailure>();
    for (MachineState type : states().all()) {
      var request = InspectRequest.newBuilder().setType(type.getName());
      InspectResponse page;
      do {
        page = (InspectResponse) orThrow(Inspection.of(states(), request.build()));
        for (KeptFailure kept : page.getFailuresList()) {
          failures.add(
              new TestFailure(
                  kept.getDelivery().getType(), kept.getDelivery().getId(), kept.getError()));
          request.setAfterFailure(kept.getNumber());
        }
      } while (page.getMoreFailures());
    }
    return failures;
  }

  private void tick(long millis) {
    var unused =
        apply(Command.newBuilder().setMachineTick(MachineTick.newBuilder().setSetMillis(millis)));
  }

  private Message apply(Command.Builder command) {
    List<Result<Message>> results =
        replicas.stream()
            .map(replica -> replica.apply(command.build(), user, store, fence -> true))
            .toList();
    replicas.forEach(MachineWriter::collect);
    Set<String> differing =
        Maps.difference(states().hashes(), replicas.get(1).states().hashes())
            .entriesDiffering()
            .keySet();
    if (!differing.isEmpty())
      throw new AssertionError(
          "Two replicas differ in %s. Is each handler deterministic?"
              .formatted(String.join(", and in ", differing)));
    return orThrow(results.get(0));
  }

  private MachineStates states() {
    return replicas.get(0).states();
  }

  private static <T> T orThrow(Result<T> result) {
    return result.fold(
        value -> value,
        error -> {
          throw new WitanException(
              error.reason() == RpcError.Reason.INVALID
                  ? Failed.Reason.INVALID
                  : Failed.Reason.MACHINE,
              error.message());
        });
  }
}
