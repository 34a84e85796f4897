package dev.witan.client.grpc;

import dev.witan.wire.Result;
import dev.witan.wire.RpcError;
import java.time.Duration;
import java.util.concurrent.CompletionStage;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.apache.pekko.NotUsed;
import org.apache.pekko.japi.pf.PFBuilder;
import org.apache.pekko.stream.Attributes;
import org.apache.pekko.stream.Graph;
import org.apache.pekko.stream.RestartSettings;
import org.apache.pekko.stream.SourceShape;
import org.apache.pekko.stream.javadsl.RestartSource;
import org.apache.pekko.stream.javadsl.Source;

/** Opens a stream again whenever it fails for a reason that passes. */
public final class Resuming {
  private static final RestartSettings BACKOFF =
      RestartSettings.create(Retries.PAUSE, Duration.ofSeconds(1), 0.2)
          .withLogSettings(RestartSettings.createLogSettings(Attributes.logLevelDebug()));

  private Resuming() {}

  /** It never completes. A failure that is for good comes after the elements before it. */
  public static <T> Source<T, ?> stream(Backend backend, Supplier<Source<T, ?>> open) {
    return stream(backend, open, RpcError::isPassing);
  }

  /**
   * For a stream that begins by reading afresh, and so outlasts compaction, overload and an alarm
   * too.
   */
  public static <T> Source<T, ?> rereading(Backend backend, Supplier<Source<T, ?>> open) {
    return stream(
        backend,
        open,
        error ->
            error.isPassing()
                || error.reason() == RpcError.Reason.COMPACTED
                || error.reason() == RpcError.Reason.CORRUPT
                || error.reason() == RpcError.Reason.OVERLOADED);
  }

  /** The first answer to a call that is harmless to repeat, however long that takes. */
  public static <T> Source<T, ?> untilAnswered(Backend backend, Supplier<CompletionStage<T>> call) {
    return rereading(backend, () -> Source.completionStage(call.get())).take(1);
  }

  private static <T> Source<T, ?> stream(
      Backend backend, Supplier<Source<T, ?>> open, Predicate<RpcError> passes) {
    // The restarting source logs what fails within it, so failures pass through it as values.
    var endOrCarry =
        new PFBuilder<Throwable, Graph<SourceShape<Result<T>>, NotUsed>>()
            .matchAny(
                failure -> {
                  RpcError error = RpcError.of(failure);
                  // Credentials that are wrong fail the next try's login, for good.
                  return passes.test(error) || (backend.logsIn() && error.asksForLogin())
                      ? Source.empty()
                      : Source.single(Result.failed(error));
                })
            .build();
    return RestartSource.withBackoff(
            BACKOFF, () -> open.get().map(Result::ok).recoverWithRetries(1, endOrCarry))
        .map(Result::orThrow);
  }
}
