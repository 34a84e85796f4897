package dev.witan.member;

import com.google.protobuf.ByteString;
import com.google.protobuf.Message;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.BiConsumer;

/**
 * Writes that wait for compaction to make room. They have passed the {@link Intake}, which bounds
 * them.
 */
final class HeldWrites {
  private record Write(ByteString command, Call<Message> call) {}

  private final Queue<Write> writes = new ConcurrentLinkedQueue<>();

  void add(ByteString command, Call<Message> call) {
    writes.add(new Write(command, call));
  }

  /** Refuses those whose time is up as overload, which tells the caller that nothing changed. */
  void expire(long now) {
    for (var each = writes.iterator(); each.hasNext(); ) {
      Call<Message> call = each.next().call();
      if (call.deadline() > now) continue;
      each.remove();
      call.fail(MemberErrors.OVERLOADED).run();
    }
  }

  void releaseTo(BiConsumer<ByteString, Call<Message>> propose) {
    for (Write write; (write = writes.poll()) != null; )
      propose.accept(write.command(), write.call());
  }

  void close() {
    releaseTo((command, call) -> call.fail(MemberErrors.STOPPED).run());
  }
}
