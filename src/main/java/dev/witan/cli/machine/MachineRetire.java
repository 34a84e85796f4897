package dev.witan.cli.machine;

import static java.util.stream.Collectors.joining;

import com.google.common.base.Stopwatch;
import com.google.common.util.concurrent.Uninterruptibles;
import dev.witan.cli.shell.Exit;
import dev.witan.cli.shell.OptionValue;
import dev.witan.cli.shell.Remedies;
import dev.witan.cli.shell.Syntax;
import dev.witan.cli.shell.UsageException;
import dev.witan.cli.shell.Words;
import dev.witan.client.grpc.Rpc;
import dev.witan.client.grpc.StepException;
import dev.witan.member.observe.MemberLog;
import dev.witan.wire.v1.ListMachinesResponse;
import dev.witan.wire.v1.MachineSummary;
import dev.witan.wire.v1.RetireRequest;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BooleanSupplier;

/** {@code witan machine retire}. */
record MachineRetire(MachineCommands command) {
  private static final Duration BETWEEN_LOOKS = Duration.ofMillis(100);

  private record Retired(String name, boolean codeNeeded, List<String> awaitedMembers) {}

  int run() {
    OptionValue wait = OptionValue.ofFlag("--wait", command.arguments(), MachineFlags.WAIT);
    Duration patience = wait.duration();
    ListMachinesResponse listing = command.listing();
    MachineSummary machine = command.machineIn(listing);
    String name = machine.getName();
    if (!machine.getRetired()) {
      if (!Syntax.isOn(command.arguments(), "--delete-data"))
        throw new UsageException(
            "Nothing changed. Retiring %s deletes %s, for good. Save a backup, and pass --delete-data."
                .formatted(name, holdings(machine, listing)));
      boolean drop = Syntax.isOn(command.arguments(), "--drop-messages");
      var request = RetireRequest.newBuilder().setName(name).setDropMessages(drop).build();
      command.cluster().write("retire " + name, Rpc.RETIRE, request);
    }

    String unfinished =
        "Retired %s, but keep its code until witan machine retire %s says that it may go."
            .formatted(name, name);
    var interrupted = new AtomicBoolean();
    command.terminal().onStop(() -> interrupted.set(true), unfinished);
    Stopwatch waited = Stopwatch.createStarted();
    Retired retired;
    try {
      retired =
          awaitSnapshots(
              name, wait, () -> !interrupted.get() && waited.elapsed().compareTo(patience) < 0);
    } catch (StepException e) {
      // The status for a failed call would say that nothing has changed.
      command.terminal().note(Remedies.explain(e));
      retired = new Retired(name, true, List.of());
    }

    if (!retired.codeNeeded()) {
      command.print(
          retired, "Retired %s. Its code may now be removed from every member.".formatted(name));
      return Exit.OK;
    }
    String awaited =
        retired.awaitedMembers().isEmpty()
            ? ""
            : " These members have yet to save a snapshot: %s. Start any that are down, or remove them."
                .formatted(String.join(", ", retired.awaitedMembers()));
    command.print(retired, MemberLog.escape(unfinished + awaited));
    return interrupted.get() ? Exit.INTERRUPTED : Exit.FOUND_FAULTS;
  }

  /** Until a member has saved a snapshot, a restart replays the machine's commands. */
  private Retired awaitSnapshots(String name, OptionValue wait, BooleanSupplier goOn) {
    List<String> told = List.of();
    while (true) {
      Retired retired = look(name);
      if (!retired.codeNeeded() || !goOn.getAsBoolean()) return retired;
      if (!retired.awaitedMembers().isEmpty() && !retired.awaitedMembers().equals(told)) {
        told = retired.awaitedMembers();
        command
            .terminal()
            .note(
                "Waiting, for up to %s, for a snapshot at %s."
                    .formatted(wait.text(), String.join(", ", told)));
      }
      Uninterruptibles.sleepUninterruptibly(BETWEEN_LOOKS);
    }
  }

  /** A name is forgotten once no member has its code. */
  private Retired look(String name) {
    for (MachineSummary machine : command.listing().getMachinesList()) {
      if (!machine.getName().equals(name)) continue;
      // After a failover, the member that answers may not yet have applied the retirement.
      boolean needed = !machine.getRetired() || machine.getAwaitedMembersCount() > 0;
      return new Retired(name, needed, machine.getAwaitedMembersList());
    }
    return new Retired(name, false, List.of());
  }

  private static String holdings(MachineSummary machine, ListMachinesResponse listing) {
    String size = Words.bytes(machine.getBytes());
    if (machine.getKind() == MachineSummary.Kind.STATE_MACHINE) return "its state of " + size;
    String topics =
        listing.getTopicsList().stream()
            .filter(topic -> topic.getPublishersList().equals(List.of(machine.getName())))
            .map(
                topic ->
                    " and the topic %s (%s, %s)"
                        .formatted(
                            topic.getName(),
                            Words.count(topic.getEvents(), "event"),
                            Words.count(topic.getSubscribersCount(), "subscriber")))
            .collect(joining());
    return "its entities (%s, in %s)%s"
        .formatted(MachineReport.number(machine.getEntities()), size, topics);
  }
}
