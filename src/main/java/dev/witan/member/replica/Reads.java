package dev.witan.member.replica;

import dev.witan.raft.Raft;
import dev.witan.raft.Tuning;
import dev.witan.wire.Result;
import dev.witan.wire.RpcError;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** Holds linearizable reads until this member has applied all that was committed when they came. */
final class Reads<S extends AppliedState> {
  private record Ready<S>(long index, List<Call<S>> readers) {}

  private final Tuning tuning;
  private final Consumer<Runnable> answers;
  private final Deque<Ready<S>> ready = new ArrayDeque<>();

  /** Arrived after the open request was first sent, so its answer may be too old for them. */
  private List<Call<S>> waiting = new ArrayList<>();

  private List<Call<S>> asked = new ArrayList<>();
  private long requestId;
  private long askAgainAt;

  /** The first id is random, so that an answer meant for an earlier start matches nothing. */
  Reads(long firstId, Tuning tuning, Consumer<Runnable> answers) {
    requestId = firstId;
    this.tuning = tuning;
    this.answers = answers;
  }

  void add(Call<S> reader) {
    waiting.add(reader);
  }

  /** The open request may not have arrived. */
  void resend() {
    askAgainAt = Long.MIN_VALUE;
  }

  void flush(Raft raft, long now) {
    if (asked.isEmpty() && !waiting.isEmpty()) {
      asked = waiting;
      waiting = new ArrayList<>();
      requestId++;
      resend();
    }
    if (asked.isEmpty() || now < askAgainAt || raft.leader() == 0) return;
    askAgainAt = now + 2 * tuning.heartbeatMillis();
    raft.requestReadIndex(requestId);
  }

  void onIndex(long id, long index) {
    if (id != requestId || asked.isEmpty()) return;
    ready.add(new Ready<>(index, asked));
    asked = new ArrayList<>();
  }

  void serve(S applied) {
    for (Ready<S> batch; (batch = ready.peek()) != null && batch.index() <= applied.index(); ) {
      ready.remove();
      Result<S> state = Result.ok(applied);
      batch.readers().forEach(reader -> answers.accept(reader.end(state)));
    }
  }

  void expire(long now) {
    fail(reader -> reader.deadline() <= now, MemberErrors.TIMED_OUT);
  }

  void failAll(RpcError error) {
    fail(reader -> true, error);
  }

  private void fail(Predicate<Call<S>> which, RpcError error) {
    Stream.concat(Stream.of(waiting, asked), ready.stream().map(Ready::readers))
        .forEach(
            readers -> {
              readers.stream().filter(which).forEach(reader -> answers.accept(reader.fail(error)));
              readers.removeIf(which);
            });
    ready.removeIf(batch -> batch.readers().isEmpty());
  }
}
