package dev.witan.cli;

import static dev.witan.cli.Roster.label;
import static dev.witan.cli.Words.count;
import static dev.witan.raft.Configurations.hex;
import static java.util.stream.Collectors.joining;

import com.google.common.base.Ascii;
import dev.witan.member.MemberLog;
import dev.witan.wire.etcd.StatusResponse;
import dev.witan.wire.v1.ClusterMember;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A survey, for people and for programs. */
record StatusReport(Survey survey) {
  private record Cluster(
      String condition,
      @Nullable String clusterId,
      @Nullable String leader,
      long term,
      int voters,
      int quorum,
      int spare,
      List<Member> members,
      List<Alarm> alarms,
      List<String> summary) {}

  private record Member(
      String id,
      String name,
      String role,
      String state,
      List<String> peerUrls,
      List<String> clientUrls,
      @Nullable Figures figures) {}

  private record Figures(
      String version, long revision, long commit, long applied, long lag, long size, long quota) {}

  private record Alarm(String type, String member) {}

  String text() {
    var rows = new ArrayList<List<String>>();
    rows.add(List.of("NAME", "ID", "ROLE", "STATE", "VERSION", "LAG", "SIZE", "CLIENT URLS"));
    survey.roster().members().forEach(member -> rows.add(row(member)));
    String summary = summary().stream().map(MemberLog::escape).collect(joining("\n"));
    return rows.size() == 1 ? summary : Words.table(rows) + "\n\n" + summary;
  }

  String json() {
    return Json.of(
        new Cluster(
            word(survey.condition()),
            survey.cluster() == 0 ? null : hex(survey.cluster()),
            survey.leader() == 0 ? null : hex(survey.leader()),
            survey.term(),
            survey.roster().voters().size(),
            survey.quorum(),
            survey.spare(),
            survey.roster().members().stream().map(this::member).toList(),
            survey.alarms().stream()
                .map(alarm -> new Alarm(alarm.type(), hex(alarm.member())))
                .toList(),
            summary()));
  }

  private List<String> row(ClusterMember member) {
    Optional<Figures> figures = figures(member);
    return List.of(
        member.getName().isEmpty() ? "-" : member.getName(),
        hex(member.getId()),
        member.getId() == survey.leader() ? "leader" : member.getRole().name(),
        word(survey.stateOf(member)).replace('_', ' '),
        figures.map(Figures::version).orElse("-"),
        figures.map(known -> String.valueOf(known.lag())).orElse("-"),
        figures.map(known -> Words.bytes(known.size())).orElse("-"),
        String.join(",", member.getClientUrlsList()));
  }

  private Member member(ClusterMember member) {
    return new Member(
        hex(member.getId()),
        member.getName(),
        member.getRole().name(),
        word(survey.stateOf(member)),
        member.getPeerUrlsList(),
        member.getClientUrlsList(),
        figures(member).orElse(null));
  }

  private Optional<Figures> figures(ClusterMember member) {
    return survey.statusOf(member).map(this::figures);
  }

  private Figures figures(StatusResponse status) {
    return new Figures(
        status.getWitanVersion().isEmpty()
            ? "etcd-" + status.getVersion()
            : status.getWitanVersion(),
        status.getHeader().getRevision(),
        status.getRaftIndex(),
        status.getRaftAppliedIndex(),
        survey.lag(status),
        status.getDbSize(),
        status.getDbSizeQuota());
  }

  private List<String> summary() {
    var lines = new ArrayList<String>();
    survey.roster().members().forEach(member -> trouble(member).ifPresent(lines::add));
    survey.alarms().forEach(alarm -> lines.add(describe(alarm)));
    if (survey.alarms().isEmpty() && !survey.statuses().isEmpty()) lines.add("No alarms.");
    lines.addAll(verdict());
    return lines;
  }

  private Optional<String> trouble(ClusterMember member) {
    String clause =
        switch (survey.stateOf(member)) {
          case UP -> "";
          case BEHIND -> "is behind";
          case CUT_OFF -> "is cut off from the leader";
          case UNSTARTED ->
              "was added at %s, and has not started"
                  .formatted(String.join(",", member.getPeerUrlsList()));
          case UNREACHABLE ->
              "is unreachable from here (%s)".formatted(survey.silences().get(member.getId()));
        };
    return clause.isEmpty() ? Optional.empty() : Optional.of(label(member) + " " + clause + ".");
  }

  private String describe(Survey.Alarm alarm) {
    String remedy =
        alarm.type().equals("NOSPACE")
            ? "Delete keys and compact, or raise --quota-backend-bytes"
            : "Replace that member";
    String who = alarm.member() == 0 ? "A client" : survey.roster().labelOf(alarm.member());
    return "%s raised %s. %s. Then run etcdctl alarm disarm.".formatted(who, alarm.type(), remedy);
  }

  private List<String> verdict() {
    return switch (survey.condition()) {
      case HEALTHY -> List.of("Healthy: " + leadership());
      case DEGRADED -> List.of("Serving, but degraded: " + leadership());
      case ALARM -> List.of("Writes are refused: " + leadership());
      case FORMING ->
          List.of(
              "No leader yet: the cluster is forming. Its first election needs every founder.",
              "Start the others. Each member's log says whom it waits for.");
      case NO_LEADER ->
          List.of(
              "No leader. %s, which is enough to elect one.".formatted(turnout()),
              "Run this again. If it lasts, check that the members reach each other's peer URLs.");
      case NO_QUORUM ->
          Stream.concat(
                  Stream.of(
                      "No leader: the quorum is lost. %s here, and %d must."
                          .formatted(turnout(), survey.quorum())),
                  recovery().stream())
              .toList();
    };
  }

  private String leadership() {
    String leads =
        "%s leads in term %d. ".formatted(survey.roster().labelOf(survey.leader()), survey.term());
    if (survey.isPartlyHidden())
      return leads
          + "A quorum works, so some run that are unreachable from here. To learn how many failures it can take, pass --endpoints that reach them, or open /ui.";
    if (survey.roster().voters().size() == 1)
      return leads + "With one voter, it can take no failure.";
    return survey.spare() == 0
        ? leads + "One more failure may stop the cluster."
        : leads + "The cluster can take %s.".formatted(count(survey.spare(), "more failure"));
  }

  private String turnout() {
    long answering = survey.answeringVoters();
    return "Of %s, %d %s"
        .formatted(
            count(survey.roster().voters().size(), "voter"),
            answering,
            answering == 1 ? "answers" : "answer");
  }

  private List<String> recovery() {
    String survivor =
        survey
            .furthestAhead()
            .map(member -> label(member) + ", which is furthest ahead here,")
            .orElse("the one with the highest etcd_server_proposals_committed_total in /metrics");
    return List.of(
        "Start the missing members on their own data, or mend the network. That loses nothing.",
        "Only if they are gone for good, force a new cluster, which loses what the survivor lacks:",
        "  Stop every member, start %s with --force-new-cluster, and add members anew."
            .formatted(survivor),
        "  On Kubernetes, follow \"A lost quorum\" in docs/kubernetes.md instead.");
  }

  private static String word(Enum<?> constant) {
    return Ascii.toLowerCase(constant.name());
  }
}
