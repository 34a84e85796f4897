package dev.witan.bootstrap.discovery;

import com.google.common.base.Throwables;
import dev.witan.bootstrap.pekko.PeerDirectory;
import dev.witan.bootstrap.rules.ReportRound;
import dev.witan.peer.Transport;
import dev.witan.wire.log.Configuration;
import dev.witan.wire.peer.Enquiry;
import dev.witan.wire.peer.Envelope;
import dev.witan.wire.peer.Report;
import java.net.URI;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.stream.Collectors;

/** Asks every process that is known of what it is, on its peer port. Gossip could be stale. */
public final class ReportCollector {
  /** One process may answer at several URLs, and several may have copies of one directory. */
  private record ProcessId(String name, long incarnation) {
    static ProcessId of(Report report) {
      return new ProcessId(report.getName(), report.getIncarnation());
    }
  }

  private static final Duration TIMEOUT = Duration.ofSeconds(2);

  private final PeerDirectory directory;
  private final Transport transport;

  /** From the last round's answers. Discovery may omit the leader, as DNS may a terminating pod. */
  private Set<URI> reportedUrls = Set.of();

  public ReportCollector(PeerDirectory directory, Transport transport) {
    this.directory = directory;
    this.transport = transport;
  }

  /** Blocks until all have answered or timed out. */
  public ReportRound collect(Report own, long wantedCluster) {
    Envelope question =
        Envelope.newBuilder()
            .setEnquiry(
                Enquiry.newBuilder()
                    .setAsker(own.toBuilder().clearConfiguration().clearUncommitted())
                    .setWantedClusterId(wantedCluster))
            .build();
    PeerDirectory.KnownPeers knownPeers = directory.knownPeers();
    var urls = new ArrayList<>(reportedUrls);
    urls.addAll(urlsIn(own.getConfiguration()));
    knownPeers.announcements().forEach(announcement -> urls.addAll(announcement.peerUrls()));
    Map<URI, CompletableFuture<Envelope>> asked = new HashMap<>();
    for (URI url : urls) {
      if (own.getPeerUrlsList().contains(url.toString())) continue;
      asked.computeIfAbsent(url, at -> transport.ask(at, question, TIMEOUT).toCompletableFuture());
    }

    Map<ProcessId, Report> reports = new LinkedHashMap<>();
    Map<URI, String> failures = new HashMap<>();
    asked.forEach(
        (url, answer) -> {
          try {
            Report report = answer.join().getReport();
            if (report.getIncarnation() == 0) failures.put(url, "it runs without discovery");
            else reports.put(ProcessId.of(report), report);
          } catch (CompletionException e) {
            failures.put(url, String.valueOf(Throwables.getRootCause(e).getMessage()));
          }
        });
    reports.remove(ProcessId.of(own));
    reportedUrls =
        reports.values().stream()
            .filter(report -> report.getToken() == own.getToken())
            .flatMap(report -> urlsIn(report.getConfiguration()).stream())
            .collect(Collectors.toSet());

    var doubts = new ArrayList<>(knownPeers.doubts());
    for (PeerDirectory.Announcement announcement : knownPeers.announcements()) {
      if (failures.keySet().containsAll(announcement.peerUrls())) {
        URI url = announcement.peerUrls().get(0);
        doubts.add(
            "%s does not answer at %s (%s)."
                .formatted(announcement.name(), url, failures.get(url)));
      }
    }
    return new ReportRound(List.copyOf(reports.values()), doubts);
  }

  private static List<URI> urlsIn(Configuration configuration) {
    return configuration.getMembersList().stream()
        .flatMap(member -> member.getPeerUrlsList().stream())
        .map(URI::create)
        .toList();
  }
}
