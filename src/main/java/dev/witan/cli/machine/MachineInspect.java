package dev.witan.cli.machine;

import dev.witan.cli.shell.Exit;
import dev.witan.cli.shell.OptionValue;
import dev.witan.cli.shell.UsageException;
import dev.witan.cli.shell.Words;
import dev.witan.client.grpc.Rpc;
import dev.witan.member.observe.MemberLog;
import dev.witan.wire.v1.InspectRequest;
import dev.witan.wire.v1.InspectResponse;
import dev.witan.wire.v1.MachineSummary;
import picocli.CommandLine.ParseResult;

/** {@code witan machine inspect}. */
record MachineInspect(MachineCommands command) {
  int run() {
    ParseResult arguments = command.arguments();
    var request =
        InspectRequest.newBuilder()
            .setAfterFailure(
                OptionValue.ofFlag("--after-failure", arguments, 0).longIn(0, Long.MAX_VALUE));
    if (arguments.hasMatchedOption("--after-id"))
      request.setAfterId(arguments.matchedOptionValue("--after-id", ""));
    if (command.operands().size() > 1) request.setId(command.operands().get(1));
    if (request.hasId() && (request.hasAfterId() || request.getAfterFailure() > 0))
      throw new UsageException(
          "--after-id and --after-failure are for lists. Leave them out, or ID.");

    MachineSummary machine = command.machineIn(command.listing());
    String type = machine.getName();
    if (request.hasId() && machine.getKind() == MachineSummary.Kind.STATE_MACHINE)
      throw new UsageException(
          "%s is a state machine, which has no ids. Leave out ID.".formatted(type));
    InspectResponse found =
        command.cluster().read("inspect " + type, Rpc.INSPECT, request.setType(type).build());

    if (found.hasEntity()) {
      var report = EntityReport.of(found.getEntity());
      command.print(report, report.text());
    } else if (request.hasId()) {
      command.terminal().note("%s has no entity \"%s\".".formatted(type, request.getId()));
      return Exit.FOUND_FAULTS;
    } else {
      var report = EntityListReport.of(found);
      command.print(report, report.text());
      noteNextPages(found);
    }
    return Exit.OK;
  }

  private void noteNextPages(InspectResponse page) {
    if (page.getMoreIds())
      command
          .terminal()
          .note("For more ids, pass --after-id=" + forShell(page.getIds(page.getIdsCount() - 1)));
    if (page.getMoreFailures())
      command
          .terminal()
          .note(
              "For more failures, pass --after-failure="
                  + page.getFailures(page.getFailuresCount() - 1).getNumber());
  }

  /** In plain quotes an escaped control character would make it another id, and so another page. */
  private static String forShell(String id) {
    if (MemberLog.escape(id).equals(id)) return Words.forShell(id);
    return "$'" + MemberLog.escape(id.replace("\\", "\\\\").replace("'", "\\'")) + "'";
  }
}
