package dev.witan.cli.cluster;

import static dev.witan.raft.config.Configurations.hex;

import com.google.common.base.Stopwatch;
import com.google.common.collect.Comparators;
import dev.witan.api.MembershipChange;
import dev.witan.api.MembershipRequest;
import dev.witan.cli.shell.BlockingCluster;
import dev.witan.cli.shell.Exit;
import dev.witan.cli.shell.Json;
import dev.witan.cli.shell.OptionValue;
import dev.witan.cli.shell.Terminal;
import dev.witan.cli.shell.UsageException;
import dev.witan.cli.shell.Words;
import dev.witan.client.grpc.Connections;
import dev.witan.client.grpc.MembershipWire;
import dev.witan.wire.v1.Outcome;
import java.time.Duration;
import java.util.List;
import java.util.UUID;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.ParseResult;

/** One change of members, from asking for it to telling how it ended. */
final class MemberChange {
  /** How it ended, in JSON. */
  private record Ending(
      String outcome,
      @Nullable String reason,
      String message,
      String requestId,
      @Nullable String memberId,
      @Nullable List<MemberTable.Row> members) {}

  private static final String ID_NEEDED =
      "With --request-id, give MEMBER as the id that the earlier run printed. By now a name, an endpoint or the best placed voter may be another member.";

  private final Terminal terminal;
  private final boolean json;
  private final OptionValue wait;
  private final boolean repeated;
  private final String requestId;
  private final Duration patience;
  private final Stopwatch waited = Stopwatch.createStarted();
  private final BlockingCluster cluster;
  private volatile boolean interrupted;
  private volatile String awaited = "";

  MemberChange(ParseResult arguments, Terminal terminal, Connections connections) {
    this.terminal = terminal;
    json = Json.isWanted(arguments, terminal);
    wait = new OptionValue(arguments.matchedOptionValue("--wait", MemberFlags.WAIT), "--wait");
    String given = arguments.matchedOptionValue("--request-id", "").strip();
    repeated = !given.isEmpty();
    requestId = repeated ? given : UUID.randomUUID().toString();
    patience = wait.duration();
    cluster = new BlockingCluster(connections);
  }

  /** Whether an earlier run may have made this change already. */
  boolean isRepeated() {
    return repeated;
  }

  BlockingCluster cluster() {
    return cluster;
  }

  /** The leader's list, since an old one could give a name to the wrong member. */
  int withMembers(Function<MemberTable, Integer> change) {
    cluster.reach("connect");
    Outcome listed =
        cluster.changeMembership(
            MembershipRequest.of(new MembershipChange.ListMembers()).withTimeout(patience),
            this::waitsOut);
    if (listed.getOutcome() != Outcome.Kind.ok) return end(listed, () -> "", "");
    return change.apply(new MemberTable(listed.getMembersList()));
  }

  /** Refuses to repeat a change whose member is left to be found anew. */
  void requireFirstRun() {
    if (repeated) throw new UsageException(ID_NEEDED);
  }

  /** The id of the member that the user means. */
  long target(String typed, MemberTable table) {
    if (repeated) {
      // A member that an earlier run removed is listed no more, so any id is taken. But some names,
      // such as "ada", look like ids.
      return MemberTable.parseId(typed)
          .filter(id -> id != 0 && table.idOf(typed).orElse(id).equals(id))
          .orElseThrow(() -> new UsageException(ID_NEEDED));
    }
    return table
        .idOf(typed)
        .orElseThrow(
            () ->
                new UsageException(
                    "No member has the name or id \"%s\". The members are %s."
                        .formatted(typed, table.labels())));
  }

  /**
   * Returns the exit status.
   *
   * @param success words an {@code ok}, and has escaped what it quotes
   */
  int ask(BlockingCluster through, MembershipChange change, Function<Outcome, String> success) {
    long target = MembershipWire.targetOf(change);
    String again =
        !MembershipWire.isRepeatable(change)
            ? "See witan status for who leads."
            : "To settle it, run this again with %s--request-id %s"
                .formatted(
                    target == 0 ? "" : "the member's id, " + hex(target) + ", and ",
                    Words.forShell(requestId));
    terminal.onStop(() -> interrupted = true, "Stopped, and the change may still commit. " + again);
    // Listing the members used some of the time, but the change gets at least one whole try.
    Duration left =
        Comparators.max(
            patience.minus(waited.elapsed()),
            Comparators.min(patience, through.remote().timeout()));
    Outcome outcome =
        through.changeMembership(
            MembershipRequest.of(change).withRequestId(requestId).withTimeout(left),
            this::waitsOut);
    return end(outcome, () -> success.apply(outcome), again);
  }

  private int end(Outcome outcome, Supplier<String> success, String again) {
    Outcome.Kind kind = outcome.getOutcome();
    boolean ok = kind == Outcome.Kind.ok;
    String words =
        switch (kind) {
          case ok -> success.get();
          case cluster_change_not_permitted ->
              "Refused, and nothing changed. " + outcome.getMessage();
          case not_leader -> "No leader took the call, so it changed nothing. See witan status.";
          default -> "The outcome is unknown: the change may still commit. " + again;
        };
    if (json) terminal.result(Json.of(ending(outcome, words)));
    else if (ok) terminal.result(words);
    else terminal.note(words);
    if (ok) return Exit.OK;
    if (interrupted) return Exit.INTERRUPTED;
    return kind == Outcome.Kind.leader_gone ? Exit.IN_DOUBT : Exit.FAILED;
  }

  private Ending ending(Outcome outcome, String words) {
    Outcome.Kind kind = outcome.getOutcome();
    return new Ending(
        kind.name(),
        kind == Outcome.Kind.cluster_change_not_permitted ? outcome.getReason().name() : null,
        words,
        requestId,
        outcome.getMemberId() == 0 ? null : hex(outcome.getMemberId()),
        kind == Outcome.Kind.ok ? new MemberTable(outcome.getMembersList()).rows() : null);
  }

  /** A signal lets the try under way end, and begins no more. */
  private boolean waitsOut(Outcome outcome) {
    if (interrupted) return false;
    String what =
        outcome.getOutcome() == Outcome.Kind.cluster_change_not_permitted
            // The command does that itself.
            ? outcome.getMessage().replace(" Try again.", "")
            : "No leader answers.";
    if (!what.equals(awaited))
      terminal.note("Waiting, for up to %s: %s".formatted(wait.text(), what));
    awaited = what;
    return true;
  }
}
