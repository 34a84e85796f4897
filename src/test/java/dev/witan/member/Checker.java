package dev.witan.member;

import com.google.protobuf.ByteString;
import com.google.protobuf.InvalidProtocolBufferException;
import com.google.protobuf.Message;
import dev.witan.store.Store;
import dev.witan.store.StoreView;
import dev.witan.wire.Result;
import dev.witan.wire.etcd.PutResponse;
import dev.witan.wire.log.Entry;
import dev.witan.wire.log.LogWrite;
import dev.witan.wire.peer.Envelope;
import dev.witan.wire.store.Command;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** The guarantees, checked at each step against one log and one store that know no faults. */
final class Checker {
  private final Map<Long, Long> leaderOfTerm = new HashMap<>();
  private final Map<List<Long>, Entry> entryAt = new HashMap<>();
  private final List<Entry> log = new ArrayList<>();
  private final Store store = new Store();
  private final List<Long> revisionAfter = new ArrayList<>();
  private final Map<ByteString, Result<Message>> results = new HashMap<>();
  private final Set<ByteString> disowned = new HashSet<>();

  /** The highest revision that any client has been shown. */
  private long shown;

  long shownRevision() {
    return shown;
  }

  List<Entry> log() {
    return log;
  }

  StoreView state() {
    return store.view();
  }

  void leads(long term, long incarnation) {
    require(
        leaderOfTerm.computeIfAbsent(term, unused -> incarnation) == incarnation,
        "two leaders in one term");
  }

  void sent(SimulatedDisk disk, Envelope envelope) {
    LogWrite durable = disk.lastWrite();
    if (envelope.getTerm() > durable.getTerm()) {
      require(
          envelope.getTerm() <= disk.recover().term(),
          "a message went before its term was durable");
    }
    for (Entry entry : envelope.getAppend().getEntriesList()) {
      Entry first = entryAt.putIfAbsent(List.of(entry.getIndex(), entry.getTerm()), entry);
      require(first == null || first.equals(entry), "two entries at one index and term");
    }
    if (envelope.hasAppendAccepted() && envelope.getTerm() == durable.getTerm()) {
      require(
          envelope.getAppendAccepted().getIndex() <= disk.recover().lastIndex(),
          "entries were acknowledged before they were durable");
    }
  }

  void committed(Entry entry) {
    if (entry.getIndex() <= log.size()) {
      require(log.get((int) entry.getIndex() - 1).equals(entry), "a committed entry was replaced");
      return;
    }
    require(entry.getIndex() == log.size() + 1, "an entry was skipped");
    log.add(entry);
    if (entry.hasProposal()) {
      ByteString command = entry.getProposal().getCommand();
      require(!disowned.contains(command), "a write reported as never proposed was applied");
      require(
          results.put(command, store.apply(parse(command))) == null,
          "a proposal was applied twice");
    }
    revisionAfter.add(store.view().revision());
  }

  void applied(Applied applied) {
    require(
        applied.view().revision() == revisionAfter.get((int) applied.index() - 1),
        "a replica diverged");
  }

  /** Each command must be unlike any other. */
  void wrote(ByteString command, Result<Message> result) {
    if (result instanceof Result.Ok<Message> ok) {
      require(
          result.equals(results.get(command)),
          "a write was acknowledged with a result it did not have");
      shown = Math.max(shown, ((PutResponse) ok.value()).getHeader().getRevision());
    } else if (result.equals(Result.failed(MemberErrors.NEVER_PROPOSED))) {
      require(!results.containsKey(command), "a write reported as never proposed was applied");
      disowned.add(command);
    }
  }

  void read(long shownAtStart, StoreView view) {
    require(view.revision() >= shownAtStart, "a linearizable read was stale");
    shown = Math.max(shown, view.revision());
  }

  static void require(boolean holds, String violation) {
    if (!holds) throw new AssertionError(violation);
  }

  private static Command parse(ByteString command) {
    try {
      return Command.parseFrom(command);
    } catch (InvalidProtocolBufferException e) {
      throw new AssertionError(e);
    }
  }
}
