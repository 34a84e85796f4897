package dev.witan.member;

import com.google.protobuf.InvalidProtocolBufferException;
import com.google.protobuf.Message;
import dev.witan.raft.ProtocolVersion;
import dev.witan.store.FirstRevision;
import dev.witan.store.Store;
import dev.witan.store.StoreView;
import dev.witan.wire.AnswerSize;
import dev.witan.wire.Result;
import dev.witan.wire.log.Configuration;
import dev.witan.wire.log.Entry;
import dev.witan.wire.log.Position;
import dev.witan.wire.log.SnapshotMeta;
import dev.witan.wire.store.Command;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.function.Consumer;

/** Applies committed entries to the store. */
final class Machine {
  /** A batch's answers are all held until its end, and each may list the whole store. */
  private static final int KEYS_PER_BATCH = 250_000;

  private static final int KEYS_ALWAYS_ANSWERED = 16;

  private final Store store;
  private final List<String> news = new ArrayList<>();
  private Applied applied;

  Machine(SnapshotMeta snapshot, Store store) {
    this.store = store;
    applied = new Applied(snapshot.getPosition(), snapshot.getConfiguration(), store.view(), null);
  }

  Applied applied() {
    return applied;
  }

  /**
   * The answers are to be given only after {@link #applied} is published, so that callers read
   * their writes.
   *
   * @param witness is shown the state just before each compaction, hash check and hash report
   */
  void apply(
      List<Committed> batch, Consumer<Runnable> answers, BiConsumer<Command, StoreView> witness) {
    Configuration configuration = applied.configuration();
    long keysHeld = 0;
    for (Committed committed : batch) {
      Entry entry = committed.entry();
      if (!entry.getUnknownFields().isEmpty()) throw new UnknownEntryException(entry.getIndex());
      if (entry.hasConfiguration()) {
        reconfigure(configuration, entry.getConfiguration());
        configuration = entry.getConfiguration();
      }
      if (!entry.hasProposal()) continue;
      Command command = commandOf(entry);
      if (command.hasCompact() || command.hasHashCheck() || command.hasHashReport())
        witness.accept(command, store.view());
      Result<Message> result = store.apply(command);
      // A member that is catching up always has entries queued ahead of its next sweep.
      store.keepPace();
      Call<Message> caller = committed.caller();
      if (caller == null) continue;
      long keys = result.fold(response -> AnswerSize.of(response).keys(), error -> 0L);
      boolean dropped = keys > KEYS_ALWAYS_ANSWERED && keysHeld > KEYS_PER_BATCH;
      keysHeld += keys;
      answers.accept(dropped ? caller.fail(MemberErrors.ANSWER_DROPPED) : caller.end(result));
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
    store.upgradeMachines(next, news::add);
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
  List<String> takeNews() {
    List<String> taken = List.copyOf(news);
    news.clear();
    return taken;
  }

  long takeFreedVersions() {
    return store.takeFreedVersions();
  }

  /** Frees one slice of compacted history, and tells whether more remains. */
  boolean sweep() {
    boolean more = store.sweep();
    applied = new Applied(applied.position(), applied.configuration(), store.view(), List.of());
    return more;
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
