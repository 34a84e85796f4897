package dev.witan.member.lease;

import com.google.protobuf.ByteString;
import com.google.protobuf.InvalidProtocolBufferException;
import dev.witan.member.apply.Applied;
import dev.witan.member.clock.TickKeeper;
import dev.witan.member.replica.Call;
import dev.witan.member.replica.Replica;
import dev.witan.member.replica.StateDuties;
import dev.witan.raft.Effect;
import dev.witan.raft.Raft;
import dev.witan.store.auth.Rights;
import dev.witan.store.kv.Answer;
import dev.witan.wire.store.Caller;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.LongSupplier;
import java.util.random.RandomGenerator;

/** What the store asks of its replica: that leases and entities are timed, and who is root. */
public record StoreDuties(LeaseKeeper keeper, LeaseCalls leases, TickKeeper ticks)
    implements StateDuties<Applied, Answer> {
  /** {@code answers} runs the tasks that complete callers' futures. */
  public static StoreDuties of(
      Replica.Start start,
      RandomGenerator random,
      Consumer<Runnable> answers,
      LongSupplier wallMicros) {
    long leaseOrigin = random.nextLong() | 1;
    return new StoreDuties(
        new LeaseKeeper(start.self().id(), leaseOrigin, start.tuning(), start.checkpointMillis()),
        new LeaseCalls(answers),
        new TickKeeper(start.self().id(), leaseOrigin ^ 2, () -> wallMicros.getAsLong() / 1000));
  }

  @Override
  public boolean mayChangeMembers(Applied state, ByteString caller) {
    try {
      return state.view().refusal(Caller.parseFrom(caller), Rights::isRoot).isEmpty();
    } catch (InvalidProtocolBufferException e) {
      return false;
    }
  }

  @Override
  public void advance(Raft raft, long elapsedMillis) {
    keeper.advance(raft, elapsedMillis);
    ticks.advance(raft, elapsedMillis);
  }

  @Override
  public void tick(Raft raft, Applied state, long now) {
    keeper.tick(raft, state);
    ticks.tick(raft, state);
    leases.expire(now);
  }

  @Override
  public void applied(Raft raft, Applied state) {
    keeper.applied(raft, state);
    ticks.applied(raft, state);
  }

  @Override
  public void asked(Raft raft, Applied state, Effect.Asked question) {
    keeper.asked(raft, question, state);
  }

  @Override
  public void flush(BiConsumer<ByteString, Call<Answer>> write) {
    leases.flush(write);
  }
}
