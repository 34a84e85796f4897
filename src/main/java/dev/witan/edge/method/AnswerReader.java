package dev.witan.edge.method;

import com.google.protobuf.Message;
import dev.witan.edge.limits.LimitErrors;
import dev.witan.member.local.LocalMember;
import dev.witan.member.replica.MemberErrors;
import dev.witan.store.kv.Answer;
import dev.witan.store.kv.StoredAnswer;
import dev.witan.wire.Result;
import dev.witan.wire.RpcException;
import dev.witan.wire.Stages;
import java.util.concurrent.CompletionStage;
import java.util.function.Supplier;

/** Reads answers from the store, off the loops that all calls share. */
public final class AnswerReader {
  /** Encoding more than this would keep other calls off a loop. */
  public static final int MAX_INLINE_BYTES = 64 << 10;

  /** What a key takes as objects, beside its bytes. */
  private static final int BYTES_PER_MESSAGE = 150;

  private final LocalMember member;
  private final FairExecutor scans;
  private final FairExecutor reads;

  /** Scans take the processor, and reads wait for the disk, so neither queues behind the other. */
  public AnswerReader(LocalMember member, FairExecutor scans, FairExecutor reads) {
    this.member = member;
    this.scans = scans;
    this.reads = reads;
  }

  /** Runs work that begins by measuring the answer. If it fails, the answer is closed. */
  public <T> CompletionStage<Result<T>> begin(
      StoredAnswer answer, CallContext call, Supplier<T> work) {
    return run(answer.isScan() ? scans : reads, answer, call, work);
  }

  /** Likewise, once it is measured. */
  public <T> CompletionStage<Result<T>> proceed(
      StoredAnswer answer, CallContext call, Supplier<T> work) {
    return run(reads, answer, call, work);
  }

  /** The whole answer as objects, for a caller in this JVM. */
  public CompletionStage<Result<Message>> whole(Answer answer, CallContext call) {
    Message inMemory = answer.fromMemory(MAX_INLINE_BYTES);
    if (inMemory != null) {
      answer.close();
      return Stages.ok(inMemory);
    }
    var stored = (StoredAnswer) answer;
    return begin(
        stored,
        call,
        () -> {
          long needed = stored.measure() + BYTES_PER_MESSAGE * stored.count();
          long room = member.heap().largestIndex() - member.localView().heapBytes();
          if (needed > room)
            throw new RpcException(stored.failure(LimitErrors.answerPastHeap(needed, room)));
          return stored.toMessage();
        });
  }

  public CompletionStage<Result<Message>> whole(
      CompletionStage<Result<Answer>> answer, CallContext call) {
    return Stages.then(answer, given -> whole(given, call));
  }

  private static <T> CompletionStage<Result<T>> run(
      FairExecutor executor, StoredAnswer answer, CallContext call, Supplier<T> work) {
    return executor.submit(
        call,
        () -> {
          boolean done = false;
          try {
            Result<T> result = Result.ok(work.get());
            done = true;
            return result;
          } catch (RpcException refused) {
            return Result.<T>failed(refused.error());
          } finally {
            if (!done) answer.close();
          }
        },
        () -> {
          answer.close();
          return Result.failed(answer.passingFailure(MemberErrors.OVERLOADED));
        });
  }
}
