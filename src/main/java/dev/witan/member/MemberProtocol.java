package dev.witan.member;

import dev.witan.api.MembershipOutcome;
import dev.witan.journal.LogWriter;
import dev.witan.member.apply.Applied;
import dev.witan.member.apply.LogApplier;
import dev.witan.member.replica.MembershipCall;
import dev.witan.member.replica.Replica;
import dev.witan.member.upkeep.SnapshotSchedule;
import dev.witan.peer.Transport.Link;
import dev.witan.raft.Effect;
import dev.witan.raft.log.DurableState;
import dev.witan.store.Store;
import dev.witan.wire.log.Entry;
import dev.witan.wire.log.LogWrite;
import dev.witan.wire.peer.Envelope;
import dev.witan.wire.peer.Report;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.apache.pekko.actor.typed.ActorRef;

/** The member actor's messages. */
public interface MemberProtocol {
  sealed interface Command {}

  /** How every membership call reaches the member. It is answered once, by its deadline. */
  record ChangeMembership(MembershipCall call, ActorRef<MembershipOutcome> replyTo)
      implements Command {}

  /** Asks what the member is, for discovery and for those who join. */
  record GetReport(ActorRef<Report> replyTo) implements Command {}

  /** What only this package sends. */
  final class Internal {
    private Internal() {}

    /** Writes to the journal before the member begins. */
    record Prepend(LogWrite write) implements Command {}

    /** Follows the journal's recovery. */
    record Begin(
        Replica.Start start, DurableState state, LogApplier machine, SnapshotSchedule snapshots)
        implements Command {}

    /** The ports are open, so the start can no longer fail and the member may act. */
    record Go() implements Command {}

    record Stop(String message) implements Command {}

    record Fail(String message) implements Command {}

    record Tick() implements Command {}

    /** Queued behind whatever has arrived, so that all of it goes into one batch. */
    record Flush() implements Command {}

    /** There are {@link QueuedCall}s, which come in numbers too great for a message each. */
    record CallsArrived() implements Command {}

    record FromJournal(LogWriter.Report report) implements Command {}

    record FromApplier(Applied applied) implements Command {}

    record FromPeer(List<Envelope> envelopes, Link link, CompletableFuture<?> taken)
        implements Command {}

    record Arriving(Envelope sender) implements Command {}

    record Connected(long peer) implements Command {}

    record PeerGone(long peer) implements Command {}

    record SnapshotOffered(Envelope offer, CompletableFuture<Boolean> wanted) implements Command {}

    record SnapshotReceived(Envelope offer, Store store) implements Command {}

    record SnapshotSent(Envelope offer) implements Command {}

    record SnapshotEnded(long index, boolean saved) implements Command {}

    /** A snapshot is on disk that does not fit the heap beside the present store. */
    record Reload() implements Command {}

    record LogRead(Effect.ReadLog request, List<Entry> entries) implements Command {}
  }
}
