package dev.witan.cli.shell;

import java.lang.invoke.MethodHandleProxies;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.util.List;
import org.slf4j.LoggerFactory;

/**
 * Turns the signals that ask a process to stop into a callback. A shutdown hook could exit 0 only
 * by halting, which would leave the unpacked native libraries in the temp directory at every stop.
 */
public final class Signals {
  private Signals() {}

  public static void onStop(Runnable action) {
    // By reflection, because javac warns of sun.misc.Signal, though the JDK exports it.
    try {
      Class<?> signal = Class.forName("sun.misc.Signal");
      Class<?> handler = Class.forName("sun.misc.SignalHandler");
      var run =
          MethodHandles.publicLookup()
              .findVirtual(Runnable.class, "run", MethodType.methodType(void.class))
              .bindTo(action);
      Object callback =
          MethodHandleProxies.asInterfaceInstance(
              handler, MethodHandles.dropArguments(run, 0, signal));
      for (String name : List.of("TERM", "INT", "HUP")) {
        Object which = signal.getConstructor(String.class).newInstance(name);
        signal.getMethod("handle", signal, handler).invoke(null, which, callback);
      }
    } catch (ReflectiveOperationException e) {
      LoggerFactory.getLogger(Signals.class)
          .warn("This JVM withholds signals, so a stop will be abrupt. Run it without -Xrs.");
    }
  }
}
