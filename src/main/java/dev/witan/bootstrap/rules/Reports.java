package dev.witan.bootstrap.rules;

import dev.witan.wire.log.Configuration;
import dev.witan.wire.log.Peer;
import dev.witan.wire.peer.Report;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** Picks from the reports of one round. */
public final class Reports {
  /** By the logs' ends, as in an election. A commit index lags behind what was acknowledged. */
  public static final Comparator<Report> BY_LOG =
      Comparator.<Report>comparingLong(report -> report.getLast().getTerm())
          .thenComparingLong(report -> report.getLast().getIndex())
          .thenComparingLong(Report::getCommit);

  private Reports() {}

  /** The configuration whose quorum the member needs. */
  public static Configuration inEffect(Report member) {
    return member.hasUncommitted() ? member.getUncommitted() : member.getConfiguration();
  }

  public static boolean leads(Report report) {
    return report.getLeader() != 0 && report.getLeader() == report.getMemberId();
  }

  public static List<Report> with(Report own, List<Report> others) {
    return Stream.concat(Stream.of(own), others.stream()).toList();
  }

  public static boolean hasPeerUrlsOf(Report process, Peer member) {
    return Set.copyOf(member.getPeerUrlsList()).equals(Set.copyOf(process.getPeerUrlsList()));
  }

  public static Optional<Peer> withSameIncarnation(Report process, Configuration cluster) {
    return find(cluster, member -> member.getIncarnation() == process.getIncarnation());
  }

  public static Optional<Peer> withSameName(Report process, Configuration cluster) {
    return find(cluster, member -> member.getProfile().getName().equals(process.getName()));
  }

  public static Optional<Peer> withSharedPeerUrl(Report process, Configuration cluster) {
    List<String> urls = process.getPeerUrlsList();
    return find(cluster, member -> !Collections.disjoint(member.getPeerUrlsList(), urls));
  }

  /** A member that has only just joined knows its cluster's id, and has none of its data. */
  static boolean holdsData(Report member) {
    Configuration known = member.getConfiguration();
    return known.getClusterId() == member.getClusterId() && member.getLast().getTerm() > 0;
  }

  static List<Report> of(Configuration cluster, List<Report> reports) {
    return reports.stream().filter(each -> each.getClusterId() == cluster.getClusterId()).toList();
  }

  private static Optional<Peer> find(Configuration cluster, Predicate<Peer> which) {
    return cluster.getMembersList().stream().filter(which).findFirst();
  }
}
