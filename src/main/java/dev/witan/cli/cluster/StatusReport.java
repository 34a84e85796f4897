package dev.witan.cli.cluster;

import static dev.witan.raft.config.Configurations.hex;
import static java.util.stream.Collectors.joining;

import com.google.common.base.Ascii;
import com.google.gson.JsonObject;
import dev.witan.cli.machine.MachineReport;
import dev.witan.cli.shell.Json;
import dev.witan.cli.shell.Words;
import dev.witan.health.Diagnosis;
import dev.witan.health.Verdict;
import dev.witan.member.observe.MemberLog;
import dev.witan.wire.etcd.StatusResponse;
import dev.witan.wire.v1.ClusterMember;
import dev.witan.wire.v1.ListMachinesResponse;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** A survey, for people and for programs. */
record StatusReport(ClusterSurvey survey, Diagnosis diagnosis, MachineReport machines) {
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

  StatusReport(ClusterSurvey survey, ListMachinesResponse machines) {
    this(survey, survey.diagnosis(), new MachineReport(machines));
  }

  String text() {
    var rows = new ArrayList<List<String>>();
    rows.add(List.of("NAME", "ID", "ROLE", "STATE", "VERSION", "LAG", "SIZE", "CLIENT URLS"));
    survey.table().members().forEach(member -> rows.add(row(member)));
    String summary = summary().stream().map(MemberLog::escape).collect(joining("\n"));
    if (rows.size() == 1) return summary;
    return Words.table(rows)
        + "\n\n"
        + (machines.isEmpty() ? "" : machines.machines() + "\n\n")
        + summary;
  }

  String json() {
    JsonObject json = Json.tree(cluster()).getAsJsonObject();
    if (!machines.isEmpty()) json.asMap().putAll(machines.json().asMap());
    return Json.of(json);
  }

  private Cluster cluster() {
    return new Cluster(
        word(diagnosis.condition()),
        survey.cluster() == 0 ? null : hex(survey.cluster()),
        diagnosis.leader() == 0 ? null : hex(diagnosis.leader()),
        diagnosis.term(),
        diagnosis.voters(),
        diagnosis.quorum(),
        diagnosis.spare(),
        survey.table().members().stream().map(this::member).toList(),
        diagnosis.evidence().alarms().stream()
            .map(alarm -> new Alarm(alarm.type(), hex(alarm.member())))
            .toList(),
        summary());
  }

  private List<String> row(ClusterMember member) {
    Optional<Figures> figures = figures(member);
    return List.of(
        member.getName().isEmpty() ? "-" : member.getName(),
        hex(member.getId()),
        member.getId() == diagnosis.leader() ? "leader" : member.getRole().name(),
        word(diagnosis.stateOf(member.getId())).replace('_', ' '),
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
        word(diagnosis.stateOf(member.getId())),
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
    Verdict verdict = Verdict.of(diagnosis);
    var lines = new ArrayList<>(verdict.troubles());
    lines.addAll(machines.notes());
    if (diagnosis.evidence().alarms().isEmpty() && !survey.statuses().isEmpty())
      lines.add("No alarms.");
    boolean runsOn = diagnosis.leader() != 0 && !verdict.title().contains(":");
    lines.add(verdict.title() + (runsOn ? ": " : ". ") + verdict.summary());
    lines.addAll(verdict.advice());
    if (diagnosis.leader() != 0 && !diagnosis.quorumAnswers())
      lines.add(
          "To learn how many failures it can take, pass --endpoints that reach them, or open /ui.");
    if (diagnosis.condition() == Diagnosis.Condition.NO_QUORUM) lines.addAll(recovery());
    return lines;
  }

  private List<String> recovery() {
    var survivors =
        new Survivors<>(survey.answering().stream().sorted().toList(), survey.statuses());
    Optional<String> furthest = survivors.furthestAhead().map(survey.table()::labelOf);
    var lines = new ArrayList<String>();
    lines.add(
        "Only if they are gone for good, force a new cluster, which loses what the survivor lacks:");
    if (furthest.isEmpty()) lines.addAll(howToRank(survivors.unranked()));
    String survivor =
        furthest.map(name -> name + ", which is furthest ahead here,").orElse("that survivor");
    lines.add(
        "  Stop every member, start %s with --force-new-cluster, and add members anew."
            .formatted(survivor));
    lines.add("  On Kubernetes, follow \"A lost quorum\" in docs/kubernetes.md instead.");
    return lines;
  }

  private List<String> howToRank(List<Long> unranked) {
    String doubt =
        "  Which survivor is furthest ahead is not known. These did not tell where their logs end: %s."
            .formatted(
                unranked.stream().map(survey.table()::labelOf).sorted().collect(joining(", ")));
    return List.of(
        doubt,
        "  Compare witan_log_last_term in their /metrics, and if that is equal, witan_log_last_index.",
        "  If a survivor's release has no such metrics, first restart it with this release.");
  }

  private static String word(Enum<?> constant) {
    return Ascii.toLowerCase(constant.name());
  }
}
