package dev.witan.edge.method;

import static java.util.Objects.requireNonNull;

import dev.witan.edge.limits.FairQueue;
import dev.witan.member.replica.MemberErrors;
import dev.witan.wire.Result;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Executor;
import java.util.concurrent.RejectedExecutionException;
import java.util.function.Supplier;

/**
 * Runs slow work off the loops that all calls share. Clients take turns, and when the executor has
 * no more room, it is the one with the most waiting that is refused.
 */
public final class FairExecutor {
  private record Task(Object client, Runnable run, Runnable refuse) {}

  private final Executor executor;
  private final FairQueue<Object, Task> waiting = new FairQueue<>(task -> 1);

  public FairExecutor(Executor executor) {
    this.executor = executor;
  }

  /** Work whose deadline passed in the queue is dropped, so that a backlog clears. */
  public <T> CompletionStage<Result<T>> run(CallContext call, Supplier<Result<T>> work) {
    return submit(
        call,
        () -> call.isExpired() ? Result.failed(MemberErrors.TIMED_OUT) : work.get(),
        () -> Result.failed(MemberErrors.OVERLOADED));
  }

  /** {@code refusal} gives the result if there is no room, on the thread of whoever finds that. */
  public <T> CompletionStage<T> submit(CallContext call, Supplier<T> work, Supplier<T> refusal) {
    var result = new CompletableFuture<T>();
    var task =
        new Task(
            call.client(),
            () -> result.completeAsync(work, Runnable::run),
            () -> result.completeAsync(refusal, Runnable::run));
    synchronized (this) {
      waiting.add(task.client(), task);
    }
    try {
      executor.execute(() -> next().run().run());
    } catch (RejectedExecutionException full) {
      dropOne().refuse().run();
    }
    return result;
  }

  /** Each task is matched by one call of this or of {@link #dropOne}. */
  private synchronized Task next() {
    Task task = requireNonNull(waiting.peek(any -> true));
    waiting.serve(task.client());
    return task;
  }

  private synchronized Task dropOne() {
    return waiting.dropHeaviest(client -> 0);
  }
}
