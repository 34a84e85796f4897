package dev.witan.store.machine;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.Iterables;
import com.google.common.hash.Hashing;
import com.google.protobuf.ByteString;
import com.google.protobuf.MessageLite;
import dev.witan.store.index.SortedTree;
import dev.witan.store.rows.RowView;
import dev.witan.wire.Result;
import dev.witan.wire.store.EntityTypeStateOrBuilder;
import dev.witan.wire.store.MachineState;
import dev.witan.wire.store.MachinesHead;
import dev.witan.wire.store.PersistenceState;
import dev.witan.wire.store.TopicState;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.LongUnaryOperator;

/**
 * Every state machine, entity type and topic at one moment. Immutable. Because every command starts
 * from bytes, a member that was restored from a snapshot cannot differ from one that was not.
 */
public record MachineStates(
    MachinesHead head,
    SortedTree<String, MachineState> byName,
    SortedTree<String, TopicState> topics,
    RowView rows) {

  public static MachineStates over(RowView rows) {
    return new MachineStates(
        MachinesHead.getDefaultInstance(),
        SortedTree.empty(String::compareTo),
        SortedTree.empty(String::compareTo),
        rows);
  }

  /** The key whose permissions stand for a machine's. It need not exist. */
  public static ByteString keyOf(String name) {
    return ByteString.copyFromUtf8("/witan/machines/" + name);
  }

  /** Likewise for a topic. */
  public static ByteString keyOfTopic(String name) {
    return ByteString.copyFromUtf8("/witan/topics/" + name);
  }

  /** Likewise for a persistence id of Pekko's. */
  public static ByteString keyOfPersistenceId(String id) {
    return ByteString.copyFromUtf8("/witan/persistence/" + id);
  }

  /** The log's time, in milliseconds since 1970. */
  public long time() {
    return head.getTimeMillis();
  }

  /** In order of name, with those that are retired. */
  public List<MachineState> all() {
    return byName.values();
  }

  public boolean hasEntityType() {
    return Iterables.any(all(), MachineState::hasEntities);
  }

  /** The machine, if it is in effect. */
  public Result<MachineState> find(String name) {
    MachineState state = byName.get(name);
    if (state == null) return Result.failed(MachineErrors.notInEffect(name));
    return state.getRetired() ? Result.failed(MachineErrors.retired(name)) : Result.ok(state);
  }

  /** The entity type, if it is in effect and can be told the time. */
  public Result<MachineState> findEntityType(String name) {
    return find(name)
        .flatMap(
            state -> {
              if (!state.hasEntities()) return Result.failed(MachineErrors.noEntityType(name));
              return head.getClockSet()
                  ? Result.ok(state)
                  : Result.failed(MachineErrors.notInEffect(name));
            });
  }

  public Result<TopicState> findTopic(String name) {
    TopicState topic = topics.get(name);
    return topic == null ? Result.failed(MachineErrors.noTopic(name)) : Result.ok(topic);
  }

  /** For one that is known to be there. */
  public MachineState get(String name) {
    return requireNonNull(byName.get(name), name);
  }

  public MachineStates with(MachineState state) {
    return new MachineStates(head, byName.with(state.getName(), state), topics, rows);
  }

  public MachineStates with(TopicState topic) {
    return new MachineStates(head, byName, topics.with(topic.getName(), topic), rows);
  }

  public MachineStates with(MachinesHead.Builder other) {
    return new MachineStates(other.build(), byName, topics, rows);
  }

  public MachineStates with(RowView other) {
    return new MachineStates(head, byName, topics, other);
  }

  public MachineStates without(String name) {
    return new MachineStates(head, byName.without(name), topics, rows);
  }

  public MachineStates withoutTopic(String name) {
    return new MachineStates(head, byName, topics.without(name), rows);
  }

  /**
   * For a new cluster from this data, whose topics pass over the offsets that the old one may have
   * used.
   */
  public MachineStates refounded(LongUnaryOperator nextOffset) {
    MachineStates states = this;
    for (TopicState topic : topics.values())
      states =
          states.with(
              topic.toBuilder()
                  .setNextOffset(nextOffset.applyAsLong(topic.getNextOffset()))
                  .build());
    // Even if it is unused so far: a projection may have read events that this data never had.
    long last =
        nextOffset.applyAsLong(
            Math.max(head.getPersistence().getLastOffset(), head.getOffsetFloor()));
    return states.with(head.toBuilder().setOffsetFloor(last));
  }

  /** What the state machines' values take. They alone are on the heap. */
  public long heapBytes() {
    long bytes = 0;
    for (MachineState state : all()) bytes += state.getState().size();
    return bytes;
  }

  /** What all rows take when they are saved. */
  public long rowBytes() {
    PersistenceState persistence = head.getPersistence();
    long bytes =
        persistence.getEventRows().getBytes()
            + persistence.getSavedRows().getBytes()
            + persistence.getDiscardedRows().getBytes();
    for (MachineState state : all())
      bytes += state.getEntities().getData().getBytes() + rememberedBytes(state.getEntities());
    for (TopicState topic : topics.values()) bytes += topic.getEvents().getBytes();
    return bytes;
  }

  public static long rememberedBytes(EntityTypeStateOrBuilder type) {
    return type.getRecentRequests().getBytes() + type.getOlderRequests().getBytes();
  }

  /** The latest change of code from after which this member is yet to have a snapshot, or 0. */
  public long codeChangeAwaiting(long member) {
    long latest = 0;
    for (MachineState state : all()) {
      if (!state.getSavedByList().contains(member))
        latest = Math.max(latest, state.getCodeChange());
    }
    return latest;
  }

  /** A hash of each machine and topic, under words that name it. It reads no row. */
  public Map<String, Long> hashes() {
    var hashes = new TreeMap<String, Long>();
    for (MachineState state : all()) hashes.put(MachineErrors.describe(state), hashOf(state));
    for (TopicState topic : topics.values())
      hashes.put("the topic " + topic.getName(), hashOf(topic));
    if (head.hasPersistence())
      hashes.put("the data of Pekko Persistence", hashOf(head.getPersistence()));
    return hashes;
  }

  private static long hashOf(MessageLite state) {
    return Hashing.farmHashFingerprint64().hashBytes(state.toByteArray()).asLong();
  }
}
