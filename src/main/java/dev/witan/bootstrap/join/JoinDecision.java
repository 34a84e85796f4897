package dev.witan.bootstrap.join;

import static dev.witan.raft.config.Configurations.describe;
import static dev.witan.raft.config.Configurations.hex;
import static java.util.stream.Collectors.joining;

import com.google.common.net.InetAddresses;
import dev.witan.bootstrap.join.JoinReports.Findings;
import dev.witan.bootstrap.rules.BootstrapAction;
import dev.witan.bootstrap.rules.BootstrapDecision;
import dev.witan.bootstrap.rules.Reports;
import dev.witan.net.Address;
import dev.witan.wire.log.Configuration;
import dev.witan.wire.log.Peer;
import dev.witan.wire.peer.Report;
import java.net.MalformedURLException;
import java.net.URI;
import java.time.Duration;
import java.util.List;
import java.util.Optional;

/** Decides what a blank process with {@code --join} does next. It has no clock or socket. */
final class JoinDecision {
  private JoinDecision() {}

  /** {@code failing} is for how long waiting has seemed to be in vain. */
  static BootstrapAction judge(Report own, Findings findings, Duration failing) {
    List<Report> members =
        findings.reports().stream().filter(report -> report.getClusterId() != 0).toList();
    if (members.isEmpty()) return withoutMembers(findings, failing);
    List<String> clusters =
        members.stream().map(member -> hex(member.getClusterId())).distinct().toList();
    if (clusters.size() > 1)
      return new BootstrapAction.GiveUp(
          "Cannot join: --join names members of the clusters %s. Keep the URLs of one."
              .formatted(String.join(" and ", clusters)));
    // Only the leader is believed. Another may show a place that has since been taken, or removed.
    return findings
        .leader()
        .map(leader -> withLeader(own, leader))
        .orElseGet(() -> withoutLeader(clusters.get(0), findings.failures()));
  }

  /** Why the cluster cannot take a process that has no place in it, with the remedy. */
  static Optional<String> clash(Report process, Configuration cluster) {
    Optional<Peer> original = Reports.withSameIncarnation(process, cluster);
    if (original.isPresent())
      return Optional.of(
          "this data directory was added as member %s. Start with that --name, or on an empty --data-dir."
              .formatted(describe(cluster, original.get().getId())));
    Optional<Peer> namesake = Reports.withSameName(process, cluster);
    if (namesake.isPresent())
      return Optional.of(taken(cluster, namesake.get(), "this name", "--name"));
    return Reports.withSharedPeerUrl(process, cluster)
        .map(holder -> taken(cluster, holder, "this peer URL", "--listen-peer-urls"));
  }

  private static String taken(Configuration cluster, Peer holder, String what, String flag) {
    return ("member %s at %s has %s. Choose another %s. If this is that member, give it its own "
            + "--data-dir, or if that is lost, first run 'witan member remove %s'.")
        .formatted(
            describe(cluster, holder.getId()),
            String.join(" ", holder.getPeerUrlsList()),
            what,
            flag,
            hex(holder.getId()));
  }

  private static BootstrapAction withoutMembers(Findings findings, Duration failing) {
    if (!findings.reports().isEmpty())
      return new BootstrapAction.Wait(
          "Waiting to join, since %s is in no cluster yet"
              .formatted(findings.reports().get(0).getName()));
    String reasons = reasons(findings.failures());
    if (failing.compareTo(findings.patience()) >= 0)
      return new BootstrapAction.GiveUp("Cannot join. " + reasons);
    return findings.patience().equals(JoinFailure.BRIEF)
        ? new BootstrapAction.Stay()
        : new BootstrapAction.Wait("Waiting to join, since no member answers. " + reasons);
  }

  private static BootstrapAction withoutLeader(String cluster, List<JoinFailure> failures) {
    return new BootstrapAction.Wait(
        "Waiting to join cluster %s, since no leader answers. %s"
            .formatted(cluster, reasons(failures))
            .strip());
  }

  private static BootstrapAction withLeader(Report own, Report leader) {
    Configuration cluster = leader.getConfiguration();
    String id = hex(leader.getClusterId());
    Optional<Peer> place = BootstrapDecision.placeOf(own, cluster);
    if (place.isPresent()) return new BootstrapAction.Join(cluster, place.get().getId());
    Optional<String> clash = clash(own, cluster);
    if (clash.isPresent())
      return new BootstrapAction.GiveUp("Cannot join cluster %s: %s".formatted(id, clash.get()));
    if (isLocal(own) && !isLocal(leader))
      return new BootstrapAction.GiveUp(
          "Cannot join cluster %s: its members cannot dial %s. Give --listen-peer-urls an address that they can reach."
              .formatted(id, String.join(" ", own.getPeerUrlsList())));
    return new BootstrapAction.Apply(leader);
  }

  private static boolean isLocal(Report process) {
    return process.getPeerUrlsList().stream().map(URI::create).allMatch(JoinDecision::isLocal);
  }

  private static boolean isLocal(URI url) {
    try {
      if (!(Address.of(url) instanceof Address.Tcp tcp)) return true;
      // A zone would have its interface looked up, which may be another machine's.
      String host = tcp.host().replaceFirst("%.*", "");
      return InetAddresses.isInetAddress(host)
          ? InetAddresses.forString(host).isLoopbackAddress()
          : host.equals("localhost");
    } catch (MalformedURLException e) {
      return false;
    }
  }

  private static String reasons(List<JoinFailure> failures) {
    return failures.stream().map(JoinFailure::text).distinct().collect(joining(" "));
  }
}
