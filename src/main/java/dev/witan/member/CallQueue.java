package dev.witan.member;

import dev.witan.member.replica.Call;
import dev.witan.member.replica.MemberErrors;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;

/**
 * Where callers' threads hand calls to the member actor. It is bounded, so overload is refused
 * before it is proposed, and one message wakes the actor for any number of calls.
 */
final class CallQueue {
  static final int MAX_CALLS = 1 << 16;
  static final long MAX_BYTES = 32 << 20;

  private final Queue<QueuedCall> arrivals = new ConcurrentLinkedQueue<>();
  private final AtomicBoolean awake = new AtomicBoolean();
  private final AtomicInteger calls = new AtomicInteger();
  private final AtomicLong bytes = new AtomicLong();
  private volatile boolean closed;

  /** Returns whether the actor must be woken. */
  boolean offer(QueuedCall arrival, int size) {
    Call<?> call = arrival.call();
    boolean tooMany = calls.incrementAndGet() > MAX_CALLS;
    // The size itself is left out, so that the largest request allowed fits an idle member.
    boolean tooLarge = size > 0 && bytes.getAndAdd(size) >= MAX_BYTES;
    var unused =
        call.answer()
            .thenRun(
                () -> {
                  calls.decrementAndGet();
                  if (size > 0) bytes.addAndGet(-size);
                });
    if (tooMany || tooLarge) {
      call.fail(MemberErrors.OVERLOADED).run();
      return false;
    }
    arrivals.add(arrival);
    if (closed) close();
    return !awake.getAndSet(true);
  }

  void drainTo(Consumer<QueuedCall> taker) {
    awake.set(false);
    for (QueuedCall arrival; (arrival = arrivals.poll()) != null; ) taker.accept(arrival);
  }

  void close() {
    closed = true;
    for (QueuedCall arrival; (arrival = arrivals.poll()) != null; )
      arrival.call().fail(MemberErrors.STOPPED).run();
  }
}
