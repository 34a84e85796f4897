package dev.witan.support;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;

/** Runs the etcdctl on PATH against the given endpoints. For tests tagged "interop". */
public record Etcdctl(List<String> endpoints) {
  /** The output of a command that must succeed. */
  public String run(String... arguments) {
    return runWithInput("", arguments);
  }

  public String runWithInput(String input, String... arguments) {
    Program.Outcome outcome = attempt(input, arguments);
    assertThat(outcome.status()).as("etcdctl %s: %s", List.of(arguments), outcome.err()).isZero();
    return outcome.out();
  }

  public Program.Outcome attempt(String input, String... arguments) {
    return Program.start(command(arguments), input).awaitExit();
  }

  /**
   * Turns auth on, with root and one user who has only the prefix. See {@link Users#passwordOf}.
   */
  public void enableAuth(String user, String prefix) {
    for (String name : List.of("root", user)) {
      run("user", "add", name + ":" + Users.passwordOf(name));
      run("role", "add", name);
      run("user", "grant-role", name, name);
    }
    run("role", "grant-permission", user, "readwrite", prefix, "--prefix");
    run("auth", "enable");
  }

  /** Starts a command that runs until it is stopped. */
  public Program start(String... arguments) {
    return Program.start(command(arguments));
  }

  public Program startInteractive(String input, String... arguments) {
    return Program.startInteractive(command(arguments), input);
  }

  private ProcessBuilder command(String... arguments) {
    var command =
        new ArrayList<>(List.of("etcdctl", "--dial-timeout=20s", "--command-timeout=20s"));
    command.add("--endpoints=" + String.join(",", endpoints));
    command.addAll(List.of(arguments));
    var builder = new ProcessBuilder(command);
    builder.environment().keySet().removeIf(name -> name.startsWith("ETCDCTL_"));
    builder.environment().put("ETCDCTL_API", "3");
    return builder;
  }
}
