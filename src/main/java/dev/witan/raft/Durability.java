package dev.witan.raft;

import static com.google.common.base.Preconditions.checkState;

import dev.witan.raft.log.DurableState;
import dev.witan.wire.log.Entry;
import dev.witan.wire.log.LogWrite;
import dev.witan.wire.log.Position;
import dev.witan.wire.peer.Envelope;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Tracks how far the disk has caught up with memory, and holds messages back until it has. */
final class Durability {
  private record Held(long index, Envelope envelope) {}

  private final List<Held> held = new ArrayList<>();
  private long issued;
  private long confirmed;
  private long issuedAt;

  /** The write that carries, or will carry, the present term and vote. */
  private long voteSequence;

  private long issuedIndex;
  private long issuedCommit;

  /** What the write in flight will vouch for: less than it holds if entries were replaced since. */
  private long inFlightIndex;

  private long durableIndex;
  private @Nullable Position restartAfter;

  Durability(DurableState state) {
    issuedIndex = state.lastIndex();
    durableIndex = state.lastIndex();
    issuedCommit = state.commit();
    if (state.journalIsStale()) restartAfter = state.base();
  }

  long durableIndex() {
    return durableIndex;
  }

  /** For how long the write in flight has been so, or 0. */
  long busyFor(long now) {
    return issued > confirmed ? now - issuedAt : 0;
  }

  void voteChanged() {
    voteSequence = issued + 1;
  }

  void termChanged() {
    voteChanged();
    // An acknowledgement for the old leader would otherwise be released by the new one's entries.
    held.clear();
  }

  void replacedFrom(long index) {
    issuedIndex = Math.min(issuedIndex, index - 1);
    inFlightIndex = Math.min(inFlightIndex, index - 1);
    durableIndex = Math.min(durableIndex, index - 1);
  }

  void restartedAfter(Position snapshot) {
    restartAfter = snapshot;
    issuedIndex = snapshot.getIndex();
  }

  /** Sends the envelope once the term, the vote and the entries through the index are durable. */
  void send(long index, Envelope envelope, List<Effect> effects) {
    if (isDurable(index)) {
      effects.add(new Effect.Send(envelope));
      return;
    }
    // Repeats of one message, as a stalled disk would collect them, say nothing new.
    var message = new Held(index, envelope);
    if (held.isEmpty() || !held.get(held.size() - 1).equals(message)) held.add(message);
  }

  /** One write is in flight at a time, so that all that happens meanwhile shares the next sync. */
  Optional<Effect.Write> nextWrite(RaftState node) {
    // A lull is used to save the commit index, so that a restart without a quorum can serve it all.
    boolean idle = node.now - issuedAt >= node.tuning.heartbeatMillis();
    boolean due =
        voteSequence > issued
            || restartAfter != null
            || node.log.lastIndex() > issuedIndex
            || (idle && node.commit() > issuedCommit);
    if (!due || issued > confirmed) return Optional.empty();

    List<Entry> entries =
        node.log.slice(issuedIndex, node.log.lastIndex(), node.tuning.windowBytes());
    issuedIndex += entries.size();
    inFlightIndex = issuedIndex;
    issuedCommit = Math.min(node.commit(), issuedIndex);
    var write =
        LogWrite.newBuilder()
            .setTerm(node.term())
            .setVote(node.vote())
            .setCommit(issuedCommit)
            .addAllEntries(entries);
    if (restartAfter != null) write.setRestartAfter(restartAfter);
    restartAfter = null;
    issuedAt = node.now;
    return Optional.of(new Effect.Write(++issued, write.build()));
  }

  void written(long sequence, List<Effect> effects) {
    checkState(sequence == issued, "Write %s confirmed while %s is in flight", sequence, issued);
    confirmed = sequence;
    durableIndex = inFlightIndex;
    for (Held message : held) {
      if (isDurable(message.index())) effects.add(new Effect.Send(message.envelope()));
    }
    held.removeIf(message -> isDurable(message.index()));
  }

  private boolean isDurable(long index) {
    return confirmed >= voteSequence && durableIndex >= index;
  }
}
