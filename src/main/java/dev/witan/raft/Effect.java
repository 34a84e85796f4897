package dev.witan.raft;

import dev.witan.wire.log.Configuration;
import dev.witan.wire.log.Entry;
import dev.witan.wire.log.LogWrite;
import dev.witan.wire.log.SnapshotMeta;
import dev.witan.wire.peer.Envelope;
import dev.witan.wire.peer.LeaderReply;
import java.util.List;

/** Work for the host, to be started in the order given. */
public sealed interface Effect {
  /** Whatever the message depends on is already durable. */
  record Send(Envelope envelope) implements Effect {}

  /** To be answered with {@link Raft#written} once synced. No other comes before that. */
  record Write(long sequence, LogWrite write) implements Effect {}

  /** Committed entries, to be answered with {@link Raft#applied}. */
  record Apply(List<Entry> entries) implements Effect {}

  /** The state is to be replaced by the snapshot that was just offered. */
  record Restore(SnapshotMeta meta) implements Effect {}

  /**
   * The applied state is to be sent under this envelope, which lacks only the offer, and answered
   * with {@link Raft#snapshotEnded}.
   */
  record SendSnapshot(Envelope envelope) implements Effect {}

  /**
   * Committed entries that have left the heap are to be read from the journal: the one at {@code
   * after}, then about so many bytes more. To be answered with {@link Raft#logRead}, even if there
   * are none.
   */
  record ReadLog(long term, long follower, long after, long maxBytes) implements Effect {}

  /** Reads that began before the request with this id are fresh once the index is applied. */
  record ReadReady(long id, long index) implements Effect {}

  /**
   * A call that the host is to {@link Raft#answer} from its state, once it has applied the index.
   * This member led after the call arrived.
   */
  record Asked(Envelope call, long index) implements Effect {}

  /** The answer to an attempt made with {@link Raft#call}. */
  record Answered(LeaderReply reply) implements Effect {}

  /** This member is out, as the committed configuration proves. It takes no further part. */
  record Removed(Configuration proof) implements Effect {}

  /** Something for the operator to mend, while the member carries on. */
  record Warn(String message) implements Effect {}

  /** The member must stop. The message names cause and remedy. */
  record Halt(String message) implements Effect {}
}
