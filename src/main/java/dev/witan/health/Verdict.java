package dev.witan.health;

import static dev.witan.raft.config.Configurations.hex;

import dev.witan.health.Evidence.Alarm;
import dev.witan.health.Evidence.Member;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * A diagnosis in words. They hold members' names, which may be anyone's text.
 *
 * @param summary who leads and how many failures the cluster can take, or why none leads
 * @param troubles one for each member that is not up, then one for each alarm
 * @param advice what to do about the cluster as a whole
 */
public record Verdict(String title, String summary, List<String> troubles, List<String> advice) {
  private static final String MAKE_ROOM =
      "Delete keys and compact, or raise --quota-backend-bytes.";
  private static final String MAKE_ROOM_IN_HEAP =
      "The index of keys fills its share of the heap. Delete keys and compact, or raise the heap with -Xmx.";

  public static Verdict of(Diagnosis diagnosis) {
    Evidence evidence = diagnosis.evidence();
    return new Verdict(
        title(diagnosis),
        summary(diagnosis),
        Stream.concat(
                evidence.members().stream().flatMap(member -> trouble(diagnosis, member).stream()),
                evidence.alarms().stream().map(alarm -> describe(evidence, alarm)))
            .toList(),
        advice(diagnosis));
  }

  private static String title(Diagnosis diagnosis) {
    return switch (diagnosis.condition()) {
      case HEALTHY -> "Healthy";
      case NEAR_QUOTA ->
          remediesForSpace(diagnosis.evidence()).contains(MAKE_ROOM)
              ? "The quota is nearly used"
              : "The heap is nearly full of keys";
      case DEGRADED -> "Serving, but degraded";
      case STALLED -> "The leader has stalled";
      case ALARM -> "Alarm: writes are refused";
      case NO_LEADER -> "No leader";
      case NO_QUORUM -> "No leader: the quorum is lost";
      case FORMING -> "No leader yet";
      case REMOVED -> "This member was removed";
    };
  }

  private static String summary(Diagnosis diagnosis) {
    return switch (diagnosis.condition()) {
      case HEALTHY, NEAR_QUOTA, DEGRADED, STALLED, ALARM ->
          "%s leads in term %d. %s"
              .formatted(
                  nameOf(diagnosis.evidence(), diagnosis.leader()),
                  diagnosis.term(),
                  margin(diagnosis));
      case NO_LEADER ->
          answeringVoters(diagnosis) + ", which is enough to elect one. Writes wait until then.";
      case NO_QUORUM ->
          "%s here, and %d must. Writes and linearizable reads fail."
              .formatted(answeringVoters(diagnosis), diagnosis.quorum());
      case FORMING -> "The cluster is forming, and its first election needs every founder.";
      case REMOVED -> "It is about to stop. Ask another member.";
    };
  }

  private static List<String> advice(Diagnosis diagnosis) {
    return switch (diagnosis.condition()) {
      case HEALTHY, DEGRADED, ALARM, REMOVED -> List.of();
      case NEAR_QUOTA -> remediesForSpace(diagnosis.evidence());
      case STALLED -> List.of("It hands over as soon as another voter is ahead of it.");
      case FORMING -> List.of("Start the others. Each member's log says whom it waits for.");
      case NO_LEADER ->
          List.of("If this lasts, check that the members reach each other's peer URLs.");
      case NO_QUORUM ->
          List.of(
              "If the others run and are only out of reach from here, they may still serve: ask one of them.",
              "Start the missing members on their own data, or mend the network. That loses nothing.");
    };
  }

  private static String margin(Diagnosis diagnosis) {
    if (!diagnosis.quorumAnswers())
      return "A quorum works, so some run that are unreachable from here.";
    if (diagnosis.voters() == 1) return "With one voter, it can take no failure.";
    return diagnosis.spare() == 0
        ? "One more failure may stop the cluster."
        : "The cluster can take %s.".formatted(count(diagnosis.spare(), "more failure"));
  }

  private static String answeringVoters(Diagnosis diagnosis) {
    int answering = diagnosis.evidence().answeringVoters();
    return "Of %s, %d %s"
        .formatted(
            count(diagnosis.voters(), "voter"), answering, answering == 1 ? "answers" : "answer");
  }

  private static Optional<String> trouble(Diagnosis diagnosis, Member member) {
    Evidence evidence = diagnosis.evidence();
    String clause =
        switch (diagnosis.stateOf(member.id())) {
          case UP -> "";
          case BEHIND -> "is behind";
          case CUT_OFF -> "is cut off from the leader, so writes through it fail";
          case STALLED -> {
            long millis = evidence.reportOf(member.id()).orElseThrow().stalledMillis();
            yield "has applied nothing for %d s while committed entries wait. Take a thread dump of it: a state machine's apply must not block"
                .formatted(Math.max(1, millis / 1000));
          }
          case UNREACHABLE ->
              "is unreachable from here"
                  + (member.whySilent().isEmpty() ? "" : " (" + member.whySilent() + ")");
          case SILENT_HERE ->
              "runs, and does not answer %s. Check the network between those two"
                  .formatted(nameOf(evidence, evidence.observer()));
          case UNSTARTED ->
              "was added at %s, and has not started".formatted(String.join(",", member.peerUrls()));
        };
    return clause.isEmpty() ? Optional.empty() : Optional.of(member.name() + " " + clause + ".");
  }

  private static String describe(Evidence evidence, Alarm alarm) {
    return "%s raised %s. %s Then run etcdctl alarm disarm."
        .formatted(
            alarm.member() == 0 ? "A client" : nameOf(evidence, alarm.member()),
            alarm.type(),
            alarm.type().equals("NOSPACE")
                ? evidence.reportOf(alarm.member()).map(Verdict::remedyForSpace).orElse(MAKE_ROOM)
                : "Replace that member.");
  }

  private static List<String> remediesForSpace(Evidence evidence) {
    return evidence.reports().values().stream()
        .filter(Diagnosis::isNearQuota)
        .map(Verdict::remedyForSpace)
        .distinct()
        .sorted()
        .toList();
  }

  private static String remedyForSpace(Evidence.Report report) {
    return report.heapBound() ? MAKE_ROOM_IN_HEAP : MAKE_ROOM;
  }

  private static String nameOf(Evidence evidence, long id) {
    return evidence.members().stream()
        .filter(member -> member.id() == id)
        .map(Member::name)
        .findAny()
        .orElse(hex(id));
  }

  private static String count(int number, String noun) {
    return number + " " + noun + (number == 1 ? "" : "s");
  }
}
