package dev.witan.cli;

import static dev.witan.support.Waits.eventually;
import static dev.witan.support.Waits.get;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import dev.witan.cli.shell.Exit;
import dev.witan.cli.shell.Terminal;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.FilterOutputStream;
import java.io.IOException;
import java.io.PrintStream;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;

/** One run of a command in this process. It starts when it is first asked for something. */
public final class Cli {
  private final List<String> arguments;
  private final Map<String, String> environment = new HashMap<>();
  private final ByteArrayOutputStream out = new ByteArrayOutputStream();
  private final ByteArrayOutputStream err = new ByteArrayOutputStream();
  private final CompletableFuture<Runnable> signal = new CompletableFuture<>();
  private byte[] input = {};
  private boolean attended;
  private volatile boolean closed;
  private CompletableFuture<Integer> status;

  private Cli(List<String> arguments) {
    this.arguments = arguments;
  }

  /** The line is split at its spaces. The further arguments stay whole. */
  public static Cli witan(String line, String... more) {
    var arguments = new ArrayList<>(List.of(line.strip().split(" +")));
    arguments.addAll(List.of(more));
    return new Cli(arguments);
  }

  public Cli with(String variable, String value) {
    environment.put(variable, value);
    return this;
  }

  /** With time for a busy machine. Flags override both. */
  public Cli at(String... endpoints) {
    return with("ETCDCTL_ENDPOINTS", String.join(",", endpoints))
        .with("ETCDCTL_COMMAND_TIMEOUT", "30s");
  }

  public Cli reading(byte[] bytes) {
    input = bytes;
    return this;
  }

  public Cli onTerminal() {
    attended = true;
    return this;
  }

  public Terminal terminal() {
    return new Terminal(
        new ByteArrayInputStream(input),
        new FilterOutputStream(out) {
          @Override
          public void write(byte[] bytes, int from, int length) throws IOException {
            if (closed) throw new IOException("Broken pipe");
            out.write(bytes, from, length);
          }
        },
        new PrintStream(err, true, UTF_8),
        new Terminal.Attended(attended, attended, attended),
        environment,
        signal::complete);
  }

  public synchronized Cli start() {
    if (status == null)
      status = CompletableFuture.supplyAsync(this::run, task -> new Thread(task).start());
    return this;
  }

  public void interrupt() {
    get(start().signal).run();
  }

  public void closeOutput() {
    closed = true;
  }

  public Cli awaitOut(String part) {
    eventually("the output holds " + part).until(() -> out().contains(part));
    return this;
  }

  public Cli awaitErr(String part) {
    eventually("the notes hold " + part).until(() -> err().contains(part));
    return this;
  }

  public int status() {
    return get(start().status);
  }

  public Cli exits(int expected) {
    assertThat(status()).as(() -> out() + err()).isEqualTo(expected);
    return this;
  }

  /** The output of a run that must succeed. */
  public String ok() {
    return exits(Exit.OK).out();
  }

  public JsonObject json(int expected) {
    return JsonParser.parseString(exits(expected).out()).getAsJsonObject();
  }

  public void fails(int expected, String... parts) {
    assertThat(exits(expected).err()).contains(parts);
    assertThat(out()).isEmpty();
  }

  public byte[] bytes() {
    return start().out.toByteArray();
  }

  public String out() {
    return start().out.toString(UTF_8);
  }

  public String err() {
    return start().err.toString(UTF_8);
  }

  private int run() {
    Terminal terminal = terminal();
    return Exit.of(terminal, () -> Invocation.of(arguments).run(terminal));
  }
}
