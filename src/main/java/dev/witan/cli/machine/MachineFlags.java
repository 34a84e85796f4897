package dev.witan.cli.machine;

import static dev.witan.cli.shell.Syntax.option;
import static dev.witan.cli.shell.Syntax.toggle;

import dev.witan.cli.shell.Exit;
import dev.witan.cli.shell.Usage;
import picocli.CommandLine;

/** The flags and help of {@code witan machine}. */
public final class MachineFlags {
  static final String WAIT = "60s";
  private static final String NUMBERS =
      "N is a failure's number, as witan machine inspect shows it.";

  private MachineFlags() {}

  public static CommandLine list() {
    return read(
        new Usage("machine list")
            .about(
                "List the entity types, state machines and topics, as one member knows them.",
                "It works without a quorum.",
                "",
                "RATE and FAILED count commands, timers and messages at that member since it started.",
                "KEPT counts the timers, messages and monitors whose handler threw.",
                "LAG counts the events that a subscriber has yet to acknowledge.",
                "An idle cluster logs its time every 30 s, so that may trail the clock by as much.")
            .examples("witan machine list", "witan machine list --json"));
  }

  public static CommandLine inspect() {
    return read(
        new Usage("machine inspect", "TYPE", "[ID]")
            .about(
                "Show a type's ids and kept failures, 100 of each at a time.",
                "With ID, show that entity's values, tables, timers and monitors, up to 100 of each.",
                "For a state machine, show its state. Values and commands are cut at 1 KiB.")
            .flags(
                option("--after-id", "ID", "List the ids that follow this one."),
                option("--after-failure", "N", "List the failures that follow this one."))
            .examples("witan machine inspect account", "witan machine inspect account ada --json")
            .exit(Exit.FOUND_FAULTS, "There is no entity with that ID"));
  }

  public static CommandLine retire() {
    return write(
        new Usage("machine retire", "NAME")
            .about(
                "Delete all data of an entity type or a state machine, and refuse its commands.",
                "Topics to which no other type publishes go with it.",
                "Then wait until every member can start without its code. Run it again to wait more.")
            .flags(
                toggle("--delete-data", "Required. Without it, only say what would be deleted."),
                toggle("--drop-messages", "Go on although its entities have undelivered messages."),
                option("--wait", "TIME", "How long to wait for the members. Default: " + WAIT))
            .examples("witan machine retire account --delete-data")
            .exit(Exit.FOUND_FAULTS, "Retired, but some members still need its code")
            .exit(Exit.INTERRUPTED, "Interrupted"));
  }

  public static CommandLine retry() {
    return resolve(
        new Usage("machine retry", "TYPE", "[N...]")
            .about("Run kept failures again, in order. One that fails again stays kept.", NUMBERS)
            .examples("witan machine retry account 17 18", "witan machine retry account --all")
            .exit(Exit.FOUND_FAULTS, "Some failed again, or were not found"));
  }

  public static CommandLine discard() {
    return resolve(
        new Usage("machine discard", "TYPE", "[N...]")
            .about("Delete kept failures, whose commands then never run.", NUMBERS)
            .examples("witan machine discard account 17", "witan machine discard account --all")
            .exit(Exit.FOUND_FAULTS, "Some were not found"));
  }

  public static CommandLine unsubscribe() {
    return write(
        new Usage("machine unsubscribe", "TOPIC", "NAME")
            .about(
                "Forget a named subscriber, so that the topic may drop what it has not acknowledged.",
                "If it subscribes again, it begins at the oldest event that is left.")
            .examples("witan machine unsubscribe transfers audit"));
  }

  public static CommandLine setClock() {
    return write(
        new Usage("machine set-clock")
            .about(
                "Move the log's time forward to the clock of the member at --endpoints, as after a long outage.",
                "Timers that are due by then fire at once. The time never goes back, so it is refused",
                "unless that clock and this machine's agree within a minute.")
            .examples("witan machine set-clock"));
  }

  private static CommandLine resolve(Usage usage) {
    return write(usage.flags(toggle("--all", "All that the type keeps when the command begins.")));
  }

  private static CommandLine read(Usage usage) {
    return usage
        .asClient()
        .exit(Exit.OK, "Shown")
        .exit(Exit.FAILED, "No member answers, or the call was refused")
        .syntax();
  }

  private static CommandLine write(Usage usage) {
    return usage
        .asClient()
        .exit(Exit.OK, "Done")
        .exit(Exit.FAILED, "No member answers, or the call was refused")
        .exit(Exit.IN_DOUBT, "It may have taken effect, or may yet")
        .syntax();
  }
}
