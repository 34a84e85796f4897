package dev.witan.support;

import static org.awaitility.Awaitility.await;

import dev.witan.wire.Result;
import java.time.Duration;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.TimeUnit;
import org.awaitility.core.ConditionFactory;

/** Waits that end, however wrong the code under test. */
public final class Waits {
  /** Only ever used up by a test that fails. */
  public static final Duration PATIENCE = Duration.ofSeconds(40);

  private Waits() {}

  public static ConditionFactory eventually(String what) {
    return await(what).atMost(PATIENCE).pollInterval(Duration.ofMillis(5)).pollInSameThread();
  }

  public static <T> T get(CompletionStage<T> stage) {
    return stage
        .toCompletableFuture()
        .copy()
        .orTimeout(2 * PATIENCE.toSeconds(), TimeUnit.SECONDS)
        .join();
  }

  /** The value of a call that must succeed. */
  public static <T> T ok(CompletionStage<Result<T>> call) {
    Result<T> result = get(call);
    if (result instanceof Result.Ok<T> ok) return ok.value();
    throw new AssertionError("The call failed: " + result);
  }
}
