package dev.witan.cli.shell;

import com.google.protobuf.ByteString;
import dev.witan.member.observe.MemberLog;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.PrintStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;

/** A command's user, who gets results on standard output and all else on standard error. */
public final class Terminal {
  /** A line that wraps cannot be overwritten. */
  private static final int WIDTH = 79;

  /** Which of the standard streams lead to a person, and not to a file or a pipe. */
  public record Attended(boolean in, boolean out, boolean err) {}

  private final InputStream in;
  private final OutputStream out;
  private final PrintStream err;
  private final Attended attended;
  private final Map<String, String> environment;
  private final Consumer<Runnable> signals;
  private int shown;

  public Terminal(
      InputStream in,
      OutputStream out,
      PrintStream err,
      Attended attended,
      Map<String, String> environment,
      Consumer<Runnable> signals) {
    this.in = in;
    this.out = out;
    this.err = err;
    this.attended = attended;
    this.environment = environment;
    this.signals = signals;
  }

  public static Terminal ofProcess() {
    var attended = new Attended(isTerminal(0), isTerminal(1), isTerminal(2));
    // System.out would swallow a failed write.
    var out = new FileOutputStream(FileDescriptor.out);
    return new Terminal(System.in, out, System.err, attended, System.getenv(), Signals::onStop);
  }

  public InputStream in() {
    return in;
  }

  Optional<String> variable(String name) {
    return Optional.ofNullable(environment.get(name));
  }

  public Attended attended() {
    return attended;
  }

  public void result(String text) {
    write(ByteString.copyFromUtf8(text + "\n"));
  }

  /**
   * Writes to standard output.
   *
   * @throws OutputException if the reader has gone, or the disk is full
   */
  public synchronized void write(ByteString bytes) {
    progress("");
    try {
      out.write(bytes.toByteArray());
    } catch (IOException e) {
      throw new OutputException(e);
    }
  }

  public synchronized void note(String text) {
    progress("");
    err.println("witan: " + MemberLog.escape(text));
  }

  /** Replaces the last such line, and shows nothing in a file or a pipe. */
  public synchronized void progress(String text) {
    if (!attended.err() || (text.isEmpty() && shown == 0)) return;
    String plain = MemberLog.escape(text);
    String line = plain.substring(0, Math.min(plain.length(), WIDTH));
    // Padding also wipes the ^C that a terminal echoes.
    err.print("\r" + line + " ".repeat(Math.max(0, Math.min(shown + 2, WIDTH) - line.length())));
    if (line.isEmpty()) err.print("\r");
    err.flush();
    shown = line.length();
  }

  /** The first signal runs the action. A second ends the process, after the given last words. */
  public void onStop(Runnable action, String ifForced) {
    var asked = new AtomicBoolean();
    signals.accept(
        () -> {
          if (asked.getAndSet(true)) {
            note(ifForced);
            System.exit(Exit.INTERRUPTED);
          }
          action.run();
        });
  }

  /** The JDK's console tells only of standard input and output, so it is the second choice. */
  private static boolean isTerminal(int descriptor) {
    try {
      String device = Files.readSymbolicLink(Path.of("/proc/self/fd/" + descriptor)).toString();
      return device.startsWith("/dev/pts/") || device.startsWith("/dev/tty");
    } catch (IOException notLinux) {
      return hasConsole();
    }
  }

  @SuppressWarnings("SystemConsoleNull") // Only JDKs 22 to 24 have one without a terminal.
  private static boolean hasConsole() {
    return System.console() != null;
  }
}
