package dev.witan.client.grpc;

import static java.util.concurrent.CompletableFuture.completedFuture;

import com.google.common.base.Throwables;
import dev.witan.api.Failed;
import dev.witan.api.Failed.Reason;
import dev.witan.api.WitanException;
import dev.witan.wire.RpcError;
import io.grpc.Status.Code;
import java.util.concurrent.CompletionStage;
import java.util.function.Function;
import java.util.function.Supplier;

/** Turns errors into the actor protocol's replies. */
public final class Failures {
  public static final RpcError STOPPED =
      new RpcError(Code.UNAVAILABLE, "Witan has stopped", RpcError.Reason.STOPPED, false);

  private Failures() {}

  public static Failed reply(Throwable failure, boolean writes) {
    RpcError error = RpcError.of(failure);
    return new Failed(reason(error), writes && error.inDoubt(), error.message());
  }

  /** The reply to a call's answer, or else its failure, which is one of every kind of reply. */
  public static <R, T> CompletionStage<T> replying(
      CompletionStage<R> call, boolean writes, Function<R, T> reply) {
    return call.handle(
        (answer, failure) ->
            failure == null ? reply.apply(answer) : Failures.<T>asReply(reply(failure, writes)));
  }

  @SuppressWarnings({"unchecked", "TypeParameterUnusedInFormals"}) // Failed is one of its kinds.
  public static <T> T asReply(Failed failed) {
    return (T) failed;
  }

  /** Completes normally whatever the call does, since a command without a reply is a hang. */
  public static <T> CompletionStage<T> guarded(
      Supplier<CompletionStage<T>> call, Function<Failed, T> ifFailed) {
    try {
      return call.get().exceptionally(failure -> ifFailed.apply(reply(failure, true)));
    } catch (RuntimeException | StackOverflowError e) {
      return completedFuture(ifFailed.apply(malformed(e)));
    }
  }

  public static Failed malformed(Throwable cause) {
    return new Failed(
        Reason.INVALID, false, "The command has a part that is null or out of range: " + cause);
  }

  public static WitanException exception(Throwable failure) {
    if (Throwables.getRootCause(failure) instanceof WitanException made) return made;
    return new WitanException(reply(failure, false));
  }

  private static Reason reason(RpcError error) {
    return switch (error.reason()) {
      case UNAVAILABLE, TIMED_OUT, NO_LEADER, NOT_FOR_LEARNERS, UNREACHABLE, NOT_LISTENING ->
          Reason.UNAVAILABLE;
      case OVERLOADED -> Reason.OVERLOADED;
      case NO_SPACE, CORRUPT -> Reason.ALARM;
      case LOGIN_NEEDED, STALE_TOKEN, WRONG_PASSWORD, PERMISSION_DENIED -> Reason.DENIED;
      case COMPACTED -> Reason.COMPACTED;
      case LEASE_GONE -> Reason.LEASE_GONE;
      case MACHINE, MACHINE_ABSENT -> Reason.MACHINE;
      case MACHINE_FULL -> Reason.FULL;
      case REQUEST_FORGOTTEN -> Reason.UNAVAILABLE;
      case INVALID, REQUEST_TOO_LARGE, AUTH_OFF, FUTURE_REVISION -> Reason.INVALID;
      case STOPPED -> Reason.STOPPED;
    };
  }
}
