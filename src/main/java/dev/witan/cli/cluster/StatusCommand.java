package dev.witan.cli.cluster;

import dev.witan.cli.shell.ConnectionFlags;
import dev.witan.cli.shell.Exit;
import dev.witan.cli.shell.Json;
import dev.witan.cli.shell.Terminal;
import dev.witan.cli.shell.Usage;
import dev.witan.client.grpc.Connections;
import picocli.CommandLine;
import picocli.CommandLine.ParseResult;

/** {@code witan status}. */
public final class StatusCommand {
  private StatusCommand() {}

  public static CommandLine syntax() {
    return new Usage("status")
        .about(
            "Show each member and machine, the alarms, and how many more failures the cluster can take.",
            "One endpoint is enough: the others are asked at the URLs that they advertise.",
            "It works without a quorum, and then says what to do.",
            "",
            "LAG counts the committed entries that a member had not applied a second later.",
            "For the machines' columns, see witan machine list --help.")
        .asClient()
        .examples("witan status", "witan status --endpoints 10.0.0.1:2379,10.0.0.2:2379 --json")
        .exit(Exit.OK, "Healthy")
        .exit(Exit.FAILED, "No member answers, or the login failed")
        .exit(Exit.FOUND_FAULTS, "There is a leader, but a member is not up, or an alarm is raised")
        .exit(Exit.NO_LEADER, "There is no leader")
        .syntax();
  }

  public static int run(ParseResult arguments, Terminal terminal) {
    boolean json = Json.isWanted(arguments, terminal);
    try (Connections connections = new ConnectionFlags(arguments, terminal).connections()) {
      terminal.progress("Asking the members");
      var probe = new EndpointProbe(connections);
      ClusterSurvey survey = StatusCollector.survey(probe);
      for (EndpointProbe.Reply other : probe.ofOtherClusters())
        terminal.note(
            "Leaving out %s, which is not of this cluster.".formatted(other.connection()));
      var report = new StatusReport(survey, StatusCollector.machines(probe, survey));
      terminal.result(json ? report.json() : report.text());
      return switch (survey.diagnosis().condition()) {
        case HEALTHY, NEAR_QUOTA -> Exit.OK;
        case DEGRADED, STALLED, ALARM -> Exit.FOUND_FAULTS;
        case REMOVED, FORMING, NO_QUORUM, NO_LEADER -> Exit.NO_LEADER;
      };
    }
  }
}
