package dev.witan.client;

import com.google.common.base.Throwables;
import dev.witan.api.Failed;
import dev.witan.api.Failed.Reason;
import dev.witan.api.WitanException;
import dev.witan.client.Backend.CallException;
import dev.witan.wire.RpcError;
import io.grpc.Status.Code;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;

/**
 * Reads what an error means for the caller. Unless one is known to be a refusal, the write is in
 * doubt.
 */
final class Failures {
  static final Failed STOPPED = new Failed(Reason.STOPPED, false, "Witan has stopped");

  private Failures() {}

  static CallException of(Throwable failure) {
    return Throwables.getCausalChain(failure).stream()
        .filter(CallException.class::isInstance)
        .map(CallException.class::cast)
        .findFirst()
        .orElseGet(
            () ->
                new CallException(
                    new RpcError(Code.INTERNAL, Throwables.getRootCause(failure).toString()),
                    true));
  }

  static Failed reply(Throwable failure, boolean writes) {
    CallException call = of(failure);
    return new Failed(reason(call.error), writes && isInDoubt(call), call.error.message());
  }

  /** Completes normally whatever the call does, since a command without a reply is a hang. */
  static <T> CompletionStage<T> guarded(
      Supplier<CompletionStage<T>> call, Function<Failed, T> ifFailed) {
    try {
      return call.get().exceptionally(failure -> ifFailed.apply(reply(failure, true)));
    } catch (RuntimeException | StackOverflowError e) {
      return CompletableFuture.completedFuture(ifFailed.apply(malformed(e)));
    }
  }

  static Failed malformed(Throwable cause) {
    return new Failed(
        Reason.INVALID, false, "The command has a part that is null or out of range: " + cause);
  }

  static WitanException exception(Throwable failure) {
    Failed failed = reply(failure, false);
    return new WitanException(failed.reason(), failed.message());
  }

  static boolean isInDoubt(CallException call) {
    String message = call.error.message();
    if (call.earlierInDoubt) return true;
    return call.sent
        && switch (call.error.code()) {
          case INVALID_ARGUMENT,
              FAILED_PRECONDITION,
              NOT_FOUND,
              OUT_OF_RANGE,
              PERMISSION_DENIED,
              UNAUTHENTICATED,
              UNIMPLEMENTED,
              DATA_LOSS ->
              false;
          // The client's own limit on an answer has this code too.
          case RESOURCE_EXHAUSTED ->
              !(message.startsWith("etcdserver:")
                      || message.startsWith("grpc: received message")
                      || message.startsWith("witan:"))
                  || message.contains("was carried out");
          default -> !message.equals("etcdserver: no leader");
        };
  }

  /** Whether the same call might succeed at another member, or a little later. */
  static boolean isPassing(CallException call) {
    return reason(call.error) == Reason.UNAVAILABLE;
  }

  static boolean asksForLogin(RpcError error) {
    return !isOfMachine(error)
        && Stream.of("invalid auth token", "user name is empty", "revision of auth store is old")
            .anyMatch(error.message()::contains);
  }

  /** Such an error goes on in the machine's own words, which could be any. */
  private static boolean isOfMachine(RpcError error) {
    return error.message().startsWith("witan: the state machine");
  }

  /** By the text, because locks and watches pass on no code. */
  static Reason reason(RpcError error) {
    String message = error.message();
    if (isOfMachine(error)) return Reason.MACHINE;
    if (message.equals(STOPPED.message())) return Reason.STOPPED;
    if (message.contains("has been compacted")) return Reason.COMPACTED;
    if (message.contains("lease not found")) return Reason.LEASE_GONE;
    if (message.contains("database space exceeded") || message.contains("corrupt cluster"))
      return Reason.ALARM;
    if (asksForLogin(error)
        || message.contains("permission denied")
        || message.contains("authentication failed")) return Reason.DENIED;
    // A contender's place can go while its lease lives. Entering again tells which it was.
    if (message.contains("session is expired")) return Reason.UNAVAILABLE;
    if (message.contains("not supported for learner") || message.contains("deadline exceeded"))
      return Reason.UNAVAILABLE;
    if (message.contains("too many requests") || message.contains("reached the limit"))
      return Reason.OVERLOADED;
    return switch (error.code()) {
      case UNAVAILABLE, DEADLINE_EXCEEDED, CANCELLED, INTERNAL -> Reason.UNAVAILABLE;
      case RESOURCE_EXHAUSTED -> Reason.OVERLOADED;
      case UNKNOWN -> message.startsWith("etcdserver:") ? Reason.INVALID : Reason.UNAVAILABLE;
      default -> Reason.INVALID;
    };
  }
}
