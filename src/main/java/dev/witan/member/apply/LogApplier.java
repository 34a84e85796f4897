package dev.witan.member.apply;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import com.google.protobuf.InvalidProtocolBufferException;
import dev.witan.engine.StoreFiles;
import dev.witan.member.replica.Call;
import dev.witan.member.replica.Committed;
import dev.witan.member.replica.MemberErrors;
import dev.witan.memory.HeapShares;
import dev.witan.raft.config.ProtocolVersion;
import dev.witan.store.FirstRevision;
import dev.witan.store.Store;
import dev.witan.store.kv.Answer;
import dev.witan.store.kv.StoreView;
import dev.witan.store.machine.MachineErrors;
import dev.witan.wire.Result;
import dev.witan.wire.log.Configuration;
import dev.witan.wire.log.Entry;
import dev.witan.wire.log.Position;
import dev.witan.wire.log.SnapshotMeta;
import dev.witan.wire.store.Command;
import dev.witan.wire.v1.PersistRequest;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.BiConsumer;
import java.util.function.Consumer;

/** Applies committed entries to the store. */
public final class LogApplier {

  /** The replies of entities that one batch may hold for their callers. */
  private static final long MAX_REPLY_BYTES = 8 << 20;

  private final Store store;
  private final List<String> news = new ArrayList<>();
  private List<PersistRequest> persisted = new ArrayList<>();
  private Applied applied;
  private long replyBytes;

  public LogApplier(SnapshotMeta snapshot, Store store) {
    this.store = store;
    store.follow(ProtocolVersion.inEffect(snapshot.getConfiguration()));
    applied = new Applied(snapshot.getPosition(), snapshot.getConfiguration(), store.view(), null);
  }

  public Applied applied() {
    return applied;
  }

  /**
   * The answers are to be given only after {@link #applied} is published, so that callers read
   * their writes.
   *
   * @param observer is shown the state just before each compaction, hash check and hash report
   * @param done is told of each command once it is applied
   */
  public void apply(
      List<Committed<Answer>> batch,
      Consumer<Runnable> answers,
      BiConsumer<Command, StoreView> observer,
      Consumer<Command> done) {
    Configuration configuration = applied.configuration();
    replyBytes = 0;
    // A replay takes none of them.
    persisted.clear();

    for (Committed<Answer> committed : batch) {
      Entry entry = committed.entry();
      if (entry.getUnknownFields().getSerializedSize() > 0)
        throw new UnknownEntryException(entry.getIndex());
      if (entry.hasConfiguration()) {
        reconfigure(configuration, entry.getConfiguration());
        configuration = entry.getConfiguration();
      }
      if (!entry.hasProposal()) continue;
      Command command = commandOf(entry);
      store.advanceTime(entry.getTimeMillis());
      if (command.hasCompact() || command.hasHashCheck() || command.hasHashReport())
        observer.accept(command, store.view());
      if (command.hasPersist()) persisted.add(command.getPersist());
      Call<Answer> caller = committed.caller();
      if (caller == null) store.applyUnanswered(command);
      else answers.accept(handOver(withinBound(command, store.apply(command)), caller));
      // A member that is catching up always has entries queued ahead of its next sweep.
      store.keepPace();
      done.accept(command);
    }
    Entry last = batch.get(batch.size() - 1).entry();
    var position = Position.newBuilder().setIndex(last.getIndex()).setTerm(last.getTerm()).build();
    applied = new Applied(position, configuration, store.view(), store.takeTouchedLeases());
  }

  private void reconfigure(Configuration before, Configuration next) {
    if (next.getClusterId() != before.getClusterId()) {
      if (next.getFoundedAtMicros() != 0) beginAt(next.getFoundedAtMicros());
    } else if (ProtocolVersion.inEffect(next) != ProtocolVersion.inEffect(before)) {
      news.add(
          "Protocol version %d is in effect, and older programs are refused"
              .formatted(ProtocolVersion.inEffect(next)));
    }
    store.follow(ProtocolVersion.inEffect(next));
    store.upgradeMachines(next, news::add);
  }

  /** Small commands may have large replies. A retry gets one that is dropped from the store. */
  private Result<Answer> withinBound(Command command, Result<Answer> result) {
    if (!(command.hasEntity() || command.hasPersist()) || !(result instanceof Result.Ok<Answer> ok))
      return result;
    if (replyBytes > MAX_REPLY_BYTES) return Result.failed(MachineErrors.REPLY_DROPPED);
    replyBytes += ok.value().toMessage().getSerializedSize();
    return result;
  }

  /** Only the member with the caller keeps what the answer names. */
  private static Runnable handOver(Result<Answer> result, Call<Answer> caller) {
    if (!(result instanceof Result.Ok<Answer> ok)) return caller.end(result);
    if (!ok.value().open()) return caller.fail(MemberErrors.STOPPED);
    return () -> {
      // The caller may have timed out.
      if (!caller.answer().complete(result)) ok.value().close();
    };
  }

  private void beginAt(long clockMicros) {
    boolean behind = FirstRevision.isClockBehind(store.view().revision(), clockMicros);
    store.beginAt(clockMicros);
    news.add(
        "The new cluster began at revision %d, with history compacted%s"
            .formatted(
                store.view().revision(),
                behind
                    ? ". The clock was behind the data, so another cluster from the same data may have used these revisions: check the clock, and restart the clients"
                    : ""));
  }

  /** What the log should say of versions and revisions, since the last call. */
  public List<String> takeNews() {
    List<String> taken = List.copyOf(news);
    news.clear();
    return taken;
  }

  /** The last batch's requests of Pekko Persistence, for which live queries may be waiting. */
  public List<PersistRequest> takePersisted() {
    List<PersistRequest> taken = persisted;
    persisted = new ArrayList<>();
    return taken;
  }

  public long takeFreedVersions() {
    return store.takeFreedVersions();
  }

  /** Frees one slice of compacted history, and tells whether more remains. */
  @CanIgnoreReturnValue
  public boolean sweep() {
    boolean more = store.sweep();
    applied = new Applied(applied.position(), applied.configuration(), store.view(), List.of());
    return more;
  }

  /**
   * Deletes a slice of the values that sweeping freed, and tells whether more are due. To follow a
   * publication.
   */
  @CanIgnoreReturnValue
  public boolean collect() {
    return store.collect();
  }

  /**
   * The cause and remedy, if the index is too large for this heap even without compacted history.
   */
  public Optional<String> outgrows(HeapShares heap) {
    if (applied.view().indexBytes() <= heap.largestIndex()) return Optional.empty();
    List<Long> touched = applied.touchedLeases();
    while (store.sweep()) {}
    applied = new Applied(applied.position(), applied.configuration(), store.view(), touched);
    long needed = applied.view().indexBytes();
    return needed <= heap.largestIndex()
        ? Optional.empty()
        : Optional.of(StoreFiles.heapTooSmall(heap, needed));
  }

  /** The state as a member starts from it, when every lease is news. */
  public Applied atStart() {
    return new Applied(applied.position(), applied.configuration(), applied.view(), null);
  }

  public void close() {
    store.close();
  }

  private static Command commandOf(Entry entry) {
    try {
      Command command = Command.parseFrom(entry.getProposal().getCommand());
      if (!Store.knows(command)) throw new UnknownEntryException(entry.getIndex());
      return command;
    } catch (InvalidProtocolBufferException e) {
      throw new UnknownEntryException(entry.getIndex());
    }
  }
}
