package dev.witan.store.machine;

import dev.witan.api.Machine;
import dev.witan.store.values.EngineException;
import java.util.ArrayList;
import java.util.concurrent.Callable;
import java.util.function.Consumer;
import java.util.function.Function;

/**
 * Runs users' code. What it throws on every member alike must fail only the command, or it would
 * stop them all at each replay. What depends on this JVM or its disk must stop this member.
 */
public record MachineGuard(Consumer<Runnable> onDeepStack) {
  /** The code may be run twice. */
  public <T> T run(Machine machine, Callable<T> usersCode, Function<Throwable, T> ifThrown) {
    try {
      return usersCode.call();
    } catch (StackOverflowError e) {
      return runDeep(machine, usersCode, ifThrown);
    } catch (Throwable e) {
      return ifThrown.apply(ofEveryMember(machine, e));
    }
  }

  /** Where a stack ends varies with -Xss and the JIT, so another member may have got through. */
  private <T> T runDeep(Machine machine, Callable<T> usersCode, Function<Throwable, T> ifThrown) {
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
    return threw.isEmpty() ? returned.get(0) : ifThrown.apply(ofEveryMember(machine, threw.get(0)));
  }

  private static Throwable ofEveryMember(Machine machine, Throwable e) {
    if (e instanceof EngineException unreadable) throw unreadable;
    boolean ofThisJvm =
        e instanceof LinkageError
            || (e instanceof VirtualMachineError && !(e instanceof StackOverflowError));
    if (!ofThisJvm) return e;
    throw new MachineException(
        ("Here %s threw %s, which other members may not. "
                + "Mend this member's class path or heap, and start it again. The data is intact.")
            .formatted(MachineErrors.describe(machine), e),
        e);
  }
}
