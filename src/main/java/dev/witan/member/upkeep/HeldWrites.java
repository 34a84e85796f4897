package dev.witan.member.upkeep;

import com.google.protobuf.ByteString;
import dev.witan.member.replica.Call;
import dev.witan.member.replica.MemberErrors;
import dev.witan.store.kv.Answer;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BiConsumer;
import java.util.function.LongPredicate;

/**
 * Writes that wait for room: for a compaction, or for earlier writes to show how much they add to
 * the index. They have passed the {@code CallQueue}, which bounds them.
 */
public final class HeldWrites {
  private record Write(ByteString command, long growth, Call<Answer> call) {}

  private final Queue<Write> writes = new ConcurrentLinkedQueue<>();
  private final AtomicLong growing = new AtomicLong();

  /** What the writes that are under way may add to the index. */
  public long growing() {
    return growing.get();
  }

  /** Counts a write as under way until its call ends. */
  public void admit(long growth, Call<Answer> call) {
    if (growth == 0) return;
    growing.addAndGet(growth);
    var unused = call.answer().thenRun(() -> growing.addAndGet(-growth));
  }

  public void add(ByteString command, long growth, Call<Answer> call) {
    writes.add(new Write(command, growth, call));
  }

  /** Refuses those whose time is up as overload, which tells the caller that nothing changed. */
  void expire(long now) {
    for (var each = writes.iterator(); each.hasNext(); ) {
      Call<Answer> call = each.next().call();
      if (call.deadline() > now) continue;
      each.remove();
      call.fail(MemberErrors.OVERLOADED).run();
    }
  }

  /** For as long as there is room beside what is under way. */
  void releaseTo(BiConsumer<ByteString, Call<Answer>> propose, LongPredicate hasRoom) {
    for (Write write; hasRoom.test(growing()) && (write = writes.poll()) != null; ) {
      admit(write.growth(), write.call());
      propose.accept(write.command(), write.call());
    }
  }

  public void close() {
    releaseTo((command, call) -> call.fail(MemberErrors.STOPPED).run(), growth -> true);
  }
}
