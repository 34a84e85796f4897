package dev.witan.cli.shell;

import dev.witan.api.InvalidSettingException;
import dev.witan.client.grpc.StepException;
import java.util.function.IntSupplier;

/** The exit statuses of all commands. The JVM itself exits with 3 when it runs out of memory. */
public final class Exit {
  public static final int OK = 0;
  public static final int FAILED = 1;
  public static final int USAGE = 2;

  /** The command did its job, and what it found is not well. */
  public static final int FOUND_FAULTS = 4;

  /** A write or a change of members may have taken effect, or may yet. */
  public static final int IN_DOUBT = 5;

  /** Members answer, and have no leader. */
  public static final int NO_LEADER = 6;

  /** What a shell gives for Ctrl-C. */
  public static final int INTERRUPTED = 130;

  /** What a shell gives for a writer whose reader has gone. */
  public static final int CLOSED_PIPE = 141;

  private Exit() {}

  /** Runs a command, and words the failures that any may have. */
  public static int of(Terminal terminal, IntSupplier command) {
    try {
      return command.getAsInt();
    } catch (UsageException | InvalidSettingException e) {
      terminal.note(String.valueOf(e.getMessage()));
      return USAGE;
    } catch (StepException e) {
      terminal.note(Remedies.explain(e));
      return e.error().inDoubt() ? IN_DOUBT : FAILED;
    } catch (OutputException e) {
      if (e.isClosedPipe()) return CLOSED_PIPE;
      terminal.note("Cannot write the output: %s.".formatted(e.getMessage()));
      return FAILED;
    }
  }
}
