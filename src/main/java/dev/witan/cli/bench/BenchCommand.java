package dev.witan.cli.bench;

import dev.witan.cli.shell.ConnectionFlags;
import dev.witan.cli.shell.Exit;
import dev.witan.cli.shell.Json;
import dev.witan.cli.shell.Remedies;
import dev.witan.cli.shell.Terminal;
import dev.witan.cli.shell.Words;
import dev.witan.client.grpc.Connection;
import dev.witan.client.grpc.Connections;
import dev.witan.client.grpc.StepException;
import java.util.Optional;
import picocli.CommandLine.ParseResult;

/** {@code witan bench}: runs a plan, reports it, and cleans up whatever became of it. */
public record BenchCommand(BenchPlan plan, Bench bench, Terminal terminal, boolean json) {

  public static int run(ParseResult arguments, Terminal terminal) {
    BenchPlan plan = BenchFlags.plan(arguments);
    boolean json = Json.isWanted(arguments, terminal);
    try (Connections connections =
        new ConnectionFlags(arguments, terminal).connections(plan.connections())) {
      var bench = new Bench(plan, connections, terminal::progress);
      return new BenchCommand(plan, bench, terminal, json).run(connections.all().get(0));
    } finally {
      terminal.progress("");
    }
  }

  /** The endpoint is named, since it may have come from a variable that was long forgotten. */
  private int run(Connection first) {
    if (!prefixIsFree()) return Exit.FAILED;
    // Not before, since until now a signal may as well end the process.
    terminal.onStop(bench::interrupt, "Stopped before the clean-up had ended. " + howToDelete());
    terminal.note(
        "Writing only under %s at %s, and deleting those keys at the end. Their history counts against the cluster's quota until it is compacted."
            .formatted(plan.prefix(), first));
    int status;
    boolean clean;
    try {
      status = measure();
    } finally {
      clean = cleanUp();
    }
    return clean ? status : Exit.FAILED;
  }

  private boolean prefixIsFree() {
    try {
      long found = bench.survey();
      if (found == 0) return true;
      terminal.note(
          "The prefix %s already holds %s, so nothing was written. Pass another --prefix, or delete them if a killed run left them."
              .formatted(plan.prefix(), Words.count(found, "key")));
    } catch (StepException e) {
      terminal.note(Remedies.explain(e));
    }
    return false;
  }

  private int measure() {
    Optional<Figures> figures;
    try {
      figures = bench.run();
    } catch (StepException e) {
      terminal.note(Remedies.explain(e));
      return Exit.FAILED;
    }
    Optional<Bench.Cut> cut = bench.cut();
    figures
        .map(found -> new BenchReport(plan, found, cut.isEmpty()))
        .ifPresent(report -> terminal.result(json ? report.json() : report.text()));
    if (cut.isEmpty()) return figures.orElseThrow().isFaultless() ? Exit.OK : Exit.FOUND_FAULTS;
    if (cut.get() == Bench.Cut.INTERRUPTED) {
      terminal.note("Interrupted.");
      return Exit.INTERRUPTED;
    }
    terminal.note(
        "Stopped at the limit of %d MiB of puts, to spare the cluster's quota. Shorten the run, or raise --write-limit if there is room."
            .formatted(plan.writeLimit() >> 20));
    return Exit.FAILED;
  }

  private boolean cleanUp() {
    try {
      long left = bench.cleanUp();
      if (left == 0) return true;
      terminal.note(
          "The prefix %s still holds %s. Does another client write there?"
              .formatted(plan.prefix(), Words.count(left, "key")));
    } catch (StepException e) {
      terminal.note("The clean-up failed. " + e.getMessage() + " " + howToDelete());
    }
    return false;
  }

  private String howToDelete() {
    return "Keys may be left: delete them with witan del --prefix -- "
        + Words.forShell(plan.prefix());
  }
}
