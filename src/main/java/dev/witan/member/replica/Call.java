package dev.witan.member.replica;

import dev.witan.net.Clocks;
import dev.witan.wire.Result;
import dev.witan.wire.RpcError;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;

/**
 * A caller who waits for an answer.
 *
 * @param deadline on the clock that {@link Replica#tick} is given
 */
public record Call<T>(long deadline, CompletableFuture<Result<T>> answer) {
  /** Completing runs the caller's code, which belongs on no actor's thread. */
  public Runnable end(Result<T> result) {
    return () -> answer.complete(result);
  }

  public Runnable fail(RpcError error) {
    return end(Result.failed(error));
  }

  /** One that begins now. */
  public static <T> Call<T> within(Duration timeout) {
    return new Call<>(Clocks.millis() + timeout.toMillis(), new CompletableFuture<>());
  }
}
