package dev.witan.store.machine;

import com.google.common.base.Ascii;
import dev.witan.wire.Result;
import dev.witan.wire.RpcError;
import io.grpc.Status.Code;
import java.util.ArrayList;
import java.util.concurrent.Callable;
import java.util.function.Consumer;

/**
 * Runs a state machine's code. What it throws on every member alike must fail only the command, or
 * it would stop them all at each replay. What depends on this JVM must stop this member.
 */
record MachineGuard(Consumer<Runnable> onDeepStack) {
  private static final int MAX_MESSAGE_CHARS = 400;

  /** The code may be run twice. */
  <T> Result<T> run(String name, Callable<T> usersCode) {
    try {
      return Result.ok(usersCode.call());
    } catch (StackOverflowError e) {
      return runDeep(name, usersCode);
    } catch (Throwable e) {
      return thrown(name, e);
    }
  }

  static <T> Result<T> failure(String name, String what) {
    return Result.failed(
        new RpcError(
                Code.FAILED_PRECONDITION,
                Ascii.truncate(
                    "witan: the state machine %s %s".formatted(name, what),
                    MAX_MESSAGE_CHARS,
                    "..."))
            .because(RpcError.Reason.MACHINE));
  }

  /** Where a stack ends varies with -Xss and the JIT, so another member may have got through. */
  private <T> Result<T> runDeep(String name, Callable<T> usersCode) {
    var returned = new ArrayList<T>(1);
    var threw = new ArrayList<Throwable>(1);
    onDeepStack.accept(
        () -> {
          try {
            returned.add(usersCode.call());
          } catch (Throwable e) {
            threw.add(e);
          }
        });
    return threw.isEmpty() ? Result.ok(returned.get(0)) : thrown(name, threw.get(0));
  }

  private static <T> Result<T> thrown(String name, Throwable e) {
    boolean ofThisJvm =
        e instanceof LinkageError
            || (e instanceof VirtualMachineError && !(e instanceof StackOverflowError));
    if (!ofThisJvm) return failure(name, "threw " + e);
    throw new MachineException(
        ("The state machine %s threw %s, which other members may not. "
                + "Mend this member's class path or heap, and start it again. The data is intact.")
            .formatted(name, e),
        e);
  }
}
