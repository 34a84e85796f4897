package dev.witan.bootstrap.rules;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.witan.raft.config.Configurations;
import dev.witan.wire.peer.Report;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.IntFunction;
import java.util.function.ToLongFunction;

/** The founding rule, for a blank process that has heard of no cluster. */
final class FoundingRule {
  private final IntFunction<List<String>> foundersFrom;
  private final String token;
  private final long settlingMillis;

  /** The founders' data directories, and since when they have been the ones. */
  private Set<Long> present = Set.of();

  private long presentSince;

  /** The function gives the founders' names, from the first ordinal. */
  FoundingRule(IntFunction<List<String>> foundersFrom, String token, long electionMillis) {
    this.foundersFrom = foundersFrom;
    this.token = token;
    settlingMillis = settlingMillis(electionMillis);
  }

  /**
   * Discovery may be stale, and omit a member. But a member calls on its peers at least every two
   * election timeouts, and redials within a second, so one that can reach a founder is heard.
   */
  static long settlingMillis(long electionMillis) {
    return 3 * electionMillis + 1000;
  }

  void forget() {
    present = Set.of();
  }

  BootstrapAction judge(Report own, ReportRound round, long now) {
    // A guess at the founders would send the owner looking for a pod that may never exist.
    if (round.firstOrdinal().isEmpty()) return notYet(round.doubts());
    List<String> founders = foundersFrom.apply(round.firstOrdinal().getAsInt());
    List<Report> all = Reports.with(own, round.reports());
    List<String> obstacles = obstacles(founders, own, all, round.doubts());
    if (!obstacles.isEmpty()) return notYet(obstacles);
    List<Report> reports = all.stream().filter(each -> founders.contains(each.getName())).toList();
    // A blank directory cannot vote beside a restored one, so it joins afterwards.
    long backup =
        reports.stream()
            .mapToLong(Report::getRestoredFrom)
            .filter(digest -> digest != 0)
            .findAny()
            .orElse(0);
    Map<String, List<String>> urls = new TreeMap<>();
    Set<Long> directories = new TreeSet<>();
    for (Report report : reports) {
      if (report.getRestoredFrom() != backup) continue;
      urls.put(report.getName(), report.getPeerUrlsList());
      directories.add(report.getIncarnation());
    }
    // With the directories in it, an id tells whether a vote was cast among these very ones.
    ToLongFunction<String> idOfName =
        name -> Configurations.digest((name + "," + token + directories).getBytes(UTF_8));
    Optional<String> earlierVoter = voterWithLostMajority(reports, urls.keySet(), idOfName);
    if (earlierVoter.isPresent())
      return new BootstrapAction.Wait(Advice.majorityLost(earlierVoter.get()));
    if (!urls.containsKey(own.getName()))
      return new BootstrapAction.Wait(
          "Waiting for %s to found a cluster%s"
              .formatted(String.join(", ", urls.keySet()), backup == 0 ? "" : " from a backup"));
    // A round in doubt does not start the time anew, since each founder's ports close for a moment
    // as it goes on to the election.
    if (!directories.equals(present)) {
      present = directories;
      presentSince = now;
    }
    return now - presentSince < settlingMillis
        ? new BootstrapAction.Stay()
        : new BootstrapAction.Found(Configurations.founders(urls, idOfName));
  }

  private static BootstrapAction notYet(List<String> obstacles) {
    return new BootstrapAction.Wait("Not founding a cluster yet. " + String.join(" ", obstacles));
  }

  /**
   * A founder can vote and never get entry 1. If a majority has lost its directories since, those
   * may have held a cluster that served.
   */
  private static Optional<String> voterWithLostMajority(
      List<Report> founders, Set<String> electors, ToLongFunction<String> idOfName) {
    List<Report> voted = founders.stream().filter(each -> each.getVotedAs() != 0).toList();
    long intact = voted.stream().filter(each -> electors.contains(each.getName())).count();
    if (2 * intact >= founders.size()) return Optional.empty();
    return voted.stream()
        .filter(each -> each.getVotedAs() != idOfName.applyAsLong(each.getName()))
        .map(Report::getName)
        .min(Comparator.naturalOrder());
  }

  private static List<String> obstacles(
      List<String> founders, Report own, List<Report> all, List<String> doubts) {
    var obstacles = new ArrayList<String>();
    var absent = new ArrayList<String>();
    for (String founder : founders) {
      long count = all.stream().filter(report -> report.getName().equals(founder)).count();
      if (count == 0) absent.add(founder);
      if (count > 1)
        obstacles.add(
            "%d processes are named %s. Give each its own --name.".formatted(count, founder));
    }
    if (!absent.isEmpty()) obstacles.add("Waiting for " + String.join(", ", absent) + ".");
    Map<Long, String> holders = new HashMap<>();
    for (Report report : all) {
      String holder = holders.putIfAbsent(report.getIncarnation(), report.getName());
      if (holder != null) obstacles.add(Advice.copies(holder, report.getName()));
      if (report.getToken() != own.getToken())
        obstacles.add(
            "Discovery finds %s, which has another --initial-cluster-token. Make it the same, or keep that process out of discovery."
                .formatted(report.getName()));
      else if (report.getKnownClusterId() != 0)
        obstacles.add(
            "%s knows of cluster %s: see its log."
                .formatted(report.getName(), Configurations.hex(report.getKnownClusterId())));
    }
    obstacles.addAll(misplacedBackups(founders, all));
    obstacles.addAll(doubts);
    return obstacles.stream().sorted().toList();
  }

  private static List<String> misplacedBackups(List<String> founders, List<Report> all) {
    List<Report> restored = all.stream().filter(each -> each.getRestoredFrom() != 0).toList();
    List<String> names = restored.stream().map(Report::getName).sorted().toList();
    if (restored.stream().map(Report::getRestoredFrom).distinct().count() > 1)
      return List.of(
          "%s were restored from different backups. Empty the data directories of all but one."
              .formatted(String.join(", ", names)));
    return names.stream()
        .filter(name -> !founders.contains(name))
        .map(
            name ->
                "%s holds a restored backup, and is no founder. Empty its data directory, and restore into that of %s."
                    .formatted(name, founders.get(0)))
        .toList();
  }
}
