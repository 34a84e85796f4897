package dev.witan.cli.cluster;

import static dev.witan.cli.shell.Syntax.option;
import static dev.witan.cli.shell.Syntax.toggle;

import dev.witan.cli.shell.Exit;
import dev.witan.cli.shell.Usage;
import picocli.CommandLine;

/** The flags and help of {@code witan member}. */
public final class MemberFlags {
  static final String WAIT = "30s";

  private static final String MEMBER = "MEMBER is a name, or an id in hex.";

  private MemberFlags() {}

  public static CommandLine list() {
    return new Usage("member list")
        .about("List the members. For how they are, see witan status.")
        .asClient()
        .examples("witan member list", "witan member list --json")
        .exit(Exit.OK, "Listed")
        .exit(Exit.FAILED, "No member answers, or the login failed")
        .exit(Exit.NO_LEADER, "Listed as one member knows them, since no leader answers")
        .syntax();
  }

  public static CommandLine add() {
    return change(
        new Usage("member add", "NAME")
            .about(
                "Add a member, and print the command that starts it.",
                "It gets its vote once it has started and caught up, so it never costs the quorum.")
            .flags(
                option("--peer-urls", "URLS", "Where the other members will reach it. Required."),
                option(
                    "--client-urls",
                    "URLS",
                    "For the printed command. Default: the peer URL with :2379"),
                toggle("--learner", "Give it no vote until it is promoted."))
            .examples("witan member add m4 --peer-urls http://10.0.0.4:2380"));
  }

  public static CommandLine promote() {
    return change(
        new Usage("member promote", "MEMBER")
            .about("Make a learner a voter, once it has caught up.", MEMBER)
            .examples("witan member promote m4", "witan member promote m4 --wait 10m"));
  }

  public static CommandLine remove() {
    return change(
        new Usage("member remove", "MEMBER")
            .about("Remove a member. If it runs, it stops, and keeps its data.", MEMBER)
            .examples("witan member remove m3", "witan member remove 58db79435be36f11"));
  }

  public static CommandLine leave() {
    return change(
        new Usage("member leave", "[MEMBER]")
            .about(
                "Have a running member leave and stop. Without MEMBER, it is the one at --endpoints.",
                MEMBER)
            .flags(toggle("--delete-data", "Have it delete its data too, once it is out."))
            .examples(
                "witan member leave m4 --delete-data",
                "witan member leave --endpoints 10.0.0.4:2379"));
  }

  public static CommandLine transfer() {
    return change(
        new Usage("member transfer-leadership", "[MEMBER]")
            .about(
                "Make a voter the leader. Without MEMBER, it is the best placed follower.", MEMBER)
            .examples("witan member transfer-leadership", "witan member transfer-leadership m2"));
  }

  private static CommandLine change(Usage usage) {
    return usage
        .flags(
            option(
                "--wait", "TIME", "How long to keep trying while that may help. Default: " + WAIT),
            option(
                "--request-id",
                "ID",
                "That of an earlier run, to repeat it safely. MEMBER must be an id."))
        .asClient()
        .exit(Exit.OK, "Committed")
        .exit(Exit.FAILED, "Refused, or no leader took it. Nothing changed")
        .exit(Exit.IN_DOUBT, "It may still commit. Run it again with the printed --request-id")
        .exit(Exit.INTERRUPTED, "Interrupted")
        .syntax();
  }
}
