package dev.witan.cli.machine;

import dev.witan.cli.shell.Exit;
import dev.witan.cli.shell.Json;
import dev.witan.cli.shell.OptionValue;
import dev.witan.cli.shell.Syntax;
import dev.witan.cli.shell.UsageException;
import dev.witan.cli.shell.Words;
import dev.witan.client.grpc.Rpc;
import dev.witan.client.grpc.StepException;
import dev.witan.member.observe.MemberLog;
import dev.witan.wire.RpcError;
import dev.witan.wire.v1.InspectRequest;
import dev.witan.wire.v1.InspectResponse;
import dev.witan.wire.v1.KeptFailure;
import dev.witan.wire.v1.MachineSummary;
import dev.witan.wire.v1.ResolveRequest;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** {@code witan machine retry} and {@code discard}. */
record MachineResolve(MachineCommands command, boolean discard) {
  /** The outcome is retried, discarded, failed_again or not_found. */
  private record Resolved(long number, String outcome, @Nullable String error) {
    boolean done() {
      return error == null;
    }

    String text() {
      String words = "Failure %d: %s".formatted(number, outcome.replace('_', ' '));
      return MemberLog.escape(done() ? words : "%s (%s)".formatted(words, error));
    }
  }

  private record Results(List<Resolved> failures) {}

  int run() {
    List<Long> given =
        command.operands().stream()
            .skip(1)
            .map(typed -> new OptionValue(typed, "N").longIn(1, Long.MAX_VALUE))
            .distinct()
            .toList();
    boolean all = Syntax.isOn(command.arguments(), "--all");
    if (all != given.isEmpty())
      throw new UsageException(
          "Give either the failures' numbers or --all. To see them, run witan machine inspect %s."
              .formatted(Words.forShell(command.operands().get(0))));
    MachineSummary machine = command.machineIn(command.listing());
    String type = machine.getName();
    if (machine.getKind() == MachineSummary.Kind.STATE_MACHINE)
      throw new UsageException("%s is a state machine, which keeps no failures.".formatted(type));

    List<Long> numbers = all ? keptBy(type) : given;
    if (numbers.isEmpty() && !command.json())
      command.terminal().result(type + " keeps no failures.");
    var results = new ArrayList<Resolved>();
    try {
      for (long number : numbers) {
        Resolved resolved = resolve(type, number);
        results.add(resolved);
        if (!command.json()) command.terminal().result(resolved.text());
      }
    } finally {
      // What was resolved before a call failed stays resolved.
      if (command.json()) command.terminal().result(Json.of(new Results(results)));
    }
    return results.stream().allMatch(Resolved::done) ? Exit.OK : Exit.FOUND_FAULTS;
  }

  /** All are listed before any is retried, since a retry may cause new ones without end. */
  private List<Long> keptBy(String type) {
    var numbers = new ArrayList<Long>();
    var request = InspectRequest.newBuilder().setType(type);
    InspectResponse page;
    do {
      page = command.cluster().read("list the failures of " + type, Rpc.INSPECT, request.build());
      for (KeptFailure failure : page.getFailuresList()) {
        numbers.add(failure.getNumber());
        request.setAfterFailure(failure.getNumber());
      }
    } while (page.getMoreFailures());
    return numbers;
  }

  private Resolved resolve(String type, long number) {
    var request =
        ResolveRequest.newBuilder().setType(type).setNumber(number).setDiscard(discard).build();
    String step = "%s failure %d".formatted(discard ? "discard" : "retry", number);
    try {
      String error = command.cluster().write(step, Rpc.RESOLVE, request).getError();
      if (!error.isEmpty()) return new Resolved(number, "failed_again", error);
      return new Resolved(number, discard ? "discarded" : "retried", null);
    } catch (StepException e) {
      // Another operator may have come first, which is no reason to leave the rest.
      if (e.error().reason() != RpcError.Reason.INVALID) throw e;
      return new Resolved(number, "not_found", e.error().message());
    }
  }
}
