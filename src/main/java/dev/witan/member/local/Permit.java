package dev.witan.member.local;

import com.google.protobuf.Message;
import dev.witan.store.auth.Rights;
import dev.witan.store.kv.Answer;
import dev.witan.store.kv.StoreErrors;
import dev.witan.store.kv.StoreView;
import dev.witan.store.rows.RowView;
import dev.witan.store.values.EngineException;
import dev.witan.wire.Result;
import dev.witan.wire.store.Caller;
import dev.witan.wire.store.Command;
import java.time.Duration;
import java.util.concurrent.CompletionStage;
import java.util.function.Function;
import java.util.function.Predicate;

/**
 * A caller's way to the store. Its writes carry the caller, to be judged when they are applied, and
 * it hands out only views in which the caller still has what the call needs.
 */
public record Permit(LocalMember member, Caller caller, Predicate<Rights> need) {
  public CompletionStage<Result<Message>> write(Command.Builder command, Duration timeout) {
    return member.write(command.setCaller(caller).build(), timeout);
  }

  public CompletionStage<Result<Answer>> submit(Command.Builder command, Duration timeout) {
    return member.submit(command.setCaller(caller).build(), timeout);
  }

  /**
   * An open answer from the view, or from a later one if a compaction has overtaken that. Only for
   * a view that this has given.
   */
  @SuppressWarnings("ReferenceEquality") // Comparing two views' contents would take long.
  public Result<Answer> read(StoreView view, Function<StoreView, Result<Answer>> read) {
    Result<Answer> answer = read.apply(view);
    if (!(answer instanceof Result.Ok<Answer> ok) || ok.value().open()) return answer;
    // The latest view opens unless its store is closed.
    StoreView latest = member.localView();
    return latest == view
        ? Result.failed(StoreErrors.STORE_CLOSED)
        : check(latest).flatMap(later -> read(later, read));
  }

  /**
   * Reads entities' rows, in the view or in a later one if a flush has overtaken that. It blocks.
   * Only for a view that this has given.
   */
  public <T> Result<T> readRows(StoreView view, Function<StoreView, Result<T>> read) {
    // The rows of the latest view are always there.
    RowView rows = view.machines().rows();
    if (!rows.retain()) return localView().flatMap(later -> readRows(later, read));
    try {
      return read.apply(view);
    } catch (EngineException reportedOrClosed) {
      return Result.failed(StoreErrors.STORE_CLOSED);
    } finally {
      rows.release();
    }
  }

  public CompletionStage<Result<StoreView>> serializableView(Duration timeout) {
    return member.serializableView(timeout).thenApply(read -> read.flatMap(this::check));
  }

  /** Only for a call that has had a view already. */
  public Result<StoreView> localView() {
    return check(member.localView());
  }

  public CompletionStage<Result<StoreView>> linearizableView(Duration timeout) {
    return member.linearizableView(timeout).thenApply(read -> read.flatMap(this::check));
  }

  public Result<StoreView> check(StoreView view) {
    return view.refusal(caller, need)
        .<Result<StoreView>>map(Result::failed)
        .orElseGet(() -> Result.ok(view));
  }
}
