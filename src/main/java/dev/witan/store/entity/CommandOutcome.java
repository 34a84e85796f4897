package dev.witan.store.entity;

import com.google.protobuf.ByteString;
import dev.witan.store.machine.MachineErrors;
import dev.witan.store.machine.MachineStates;
import dev.witan.wire.Result;
import dev.witan.wire.RpcError;
import java.util.stream.Stream;

/** How one command ended. Only one that ran has changed anything. */
sealed interface CommandOutcome {
  record Ran(MachineStates next, ByteString reply) implements CommandOutcome {}

  /** Its text may differ between members, so no hash or size may rest on it. */
  record Threw(RpcError error) implements CommandOutcome {
    static Threw of(String machine, Throwable thrown) {
      return new Threw(MachineErrors.failure(machine + " threw " + textOf(thrown)));
    }

    /** Nothing logs the trace, which a busy caller could make every member do without end. */
    private static String placeOf(Throwable thrown) {
      return Stream.of(thrown.getStackTrace())
          .filter(
              frame ->
                  !frame
                      .getClassName()
                      .matches("(java|jdk|com\\.google|dev\\.witan\\.(api|store))\\..*"))
          .findFirst()
          .filter(frame -> !frame.getClassName().startsWith("dev.witan.member."))
          .map(frame -> " (at %s:%d)".formatted(frame.getFileName(), frame.getLineNumber()))
          .orElse("");
    }

    private static String textOf(Throwable thrown) {
      try {
        return thrown + placeOf(thrown);
      } catch (RuntimeException | StackOverflowError alsoUsersCode) {
        return thrown.getClass().getName();
      }
    }
  }

  record NoSpace(RpcError error) implements CommandOutcome {}

  /** The reply, or the error. */
  default Result<ByteString> result() {
    if (this instanceof Ran ran) return Result.ok(ran.reply());
    return Result.failed(this instanceof Threw threw ? threw.error() : ((NoSpace) this).error());
  }
}
