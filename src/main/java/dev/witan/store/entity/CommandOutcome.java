package dev.witan.store.entity;

import com.google.protobuf.ByteString;
import dev.witan.store.machine.MachineErrors;
import dev.witan.store.machine.MachineStates;
import dev.witan.wire.Result;
import dev.witan.wire.RpcError;

/** How one command ended. Only one that ran has changed anything. */
sealed interface CommandOutcome {
  record Ran(MachineStates next, ByteString reply) implements CommandOutcome {}

  /** Its text may differ between members, so no hash or size may rest on it. */
  record Threw(RpcError error) implements CommandOutcome {
    static Threw of(String machine, Throwable thrown) {
      return new Threw(MachineErrors.failure(machine + " threw " + textOf(thrown)));
    }

    private static String textOf(Throwable thrown) {
      try {
        return thrown.toString();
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
