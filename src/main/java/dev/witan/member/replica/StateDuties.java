package dev.witan.member.replica;

import com.google.protobuf.ByteString;
import dev.witan.raft.Effect;
import dev.witan.raft.Raft;
import java.util.function.BiConsumer;

/**
 * What a kind of replicated state asks of its {@link Replica} besides writes and reads, as leases
 * need a clock and a leader.
 *
 * @param <S> the state after some entry
 * @param <A> the answer to a write
 */
public interface StateDuties<S, A> {
  boolean mayChangeMembers(S state, ByteString caller);

  /** Time has passed while the member ran. */
  void advance(Raft raft, long elapsedMillis);

  void tick(Raft raft, S state, long now);

  void applied(Raft raft, S state);

  /** A question for the leader that is not about membership. */
  void asked(Raft raft, S state, Effect.Asked question);

  /** Proposes the writes that it has gathered since the last call. */
  void flush(BiConsumer<ByteString, Call<A>> write);
}
