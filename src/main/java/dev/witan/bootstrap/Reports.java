package dev.witan.bootstrap;

import dev.witan.wire.log.Configuration;
import dev.witan.wire.peer.Report;
import java.util.List;
import java.util.stream.Stream;

/** Picks from the reports of one round. */
final class Reports {
  private Reports() {}

  static List<Report> with(Report own, List<Report> others) {
    return Stream.concat(Stream.of(own), others.stream()).toList();
  }

  /** A member that has only just joined knows its cluster's id, and has none of its data. */
  static boolean holdsData(Report member) {
    Configuration known = member.getConfiguration();
    return known.getClusterId() == member.getClusterId() && known.getMembersCount() > 0;
  }

  static List<Report> of(Configuration cluster, List<Report> reports) {
    return reports.stream().filter(each -> each.getClusterId() == cluster.getClusterId()).toList();
  }
}
