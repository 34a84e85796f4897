package dev.witan.bootstrap.join;

import dev.witan.api.Settings;
import dev.witan.bootstrap.rules.Reports;
import dev.witan.net.Address;
import dev.witan.peer.Transport;
import dev.witan.raft.config.Configurations;
import dev.witan.tls.Tls;
import dev.witan.wire.log.Peer;
import dev.witan.wire.peer.Envelope;
import dev.witan.wire.peer.Report;
import java.io.IOException;
import java.net.URI;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;

/**
 * Gets from the URLs in {@code --join} to the reports of a cluster's members. A client URL only
 * tells where the peer ports are: every report, and every request to be added, passes their TLS
 * check. One thread drives it.
 */
final class JoinReports {
  record Findings(List<Report> reports, List<JoinFailure> failures) {
    static final Findings NONE = new Findings(List.of(), List.of());

    static Findings of(JoinFailure failure) {
      return new Findings(List.of(), List.of(failure));
    }

    static Findings lasting(URI url, String why) {
      return of(JoinFailure.lasting(url, why));
    }

    /** For how long waiting may help, if nothing changes. */
    Duration patience() {
      if (!reports.isEmpty()) return JoinFailure.ENDLESS;
      return failures.stream()
          .map(JoinFailure::patience)
          .max(Duration::compareTo)
          .orElse(JoinFailure.ENDLESS);
    }

    Findings plus(Findings more) {
      return new Findings(
          Stream.concat(reports.stream(), more.reports.stream()).toList(),
          Stream.concat(failures.stream(), more.failures.stream()).toList());
    }

    Optional<Report> leader() {
      return reports.stream().filter(Reports::leads).max(Reports.BY_LOG);
    }
  }

  private static final Duration TIMEOUT = Duration.ofSeconds(5);

  private final List<URI> given;
  private final List<URI> own;
  private final List<URI> ownForClients;
  private final Transport transport;
  private final PeerUrlLookup peerUrlLookup;

  JoinReports(Settings settings, Transport transport, Tls clients) {
    this.transport = transport;
    given = settings.join();
    own = settings.initialAdvertisePeerUrls();
    ownForClients = settings.advertiseClientUrls();
    peerUrlLookup = new PeerUrlLookup(clients, TIMEOUT);
  }

  /**
   * Blocks until a leader has answered, or all who are known have had their turn.
   *
   * @param leader of the last round. It is asked first, which spares the others and their logs
   */
  Findings ask(Envelope question, Optional<Report> leader) {
    return leader
        .map(known -> askLeader(known, question))
        .filter(again -> again.leader().isPresent())
        .orElseGet(() -> search(question));
  }

  /** Blocks. Why this process cannot be dialled at the URLs that it advertises, if it cannot. */
  List<JoinFailure> dialSelf(Envelope question) {
    return own.stream().flatMap(url -> askPeer(url, question).join().failures().stream()).toList();
  }

  private Findings search(Envelope question) {
    Findings first =
        given.stream().map(url -> askGivenUrl(url, question)).reduce(Findings.NONE, Findings::plus);
    if (first.leader().isPresent()) return first;
    return first.reports().stream()
        .filter(report -> report.getLeader() != 0)
        .max(Reports.BY_LOG)
        .map(follower -> first.plus(askLeader(follower, question)))
        .orElse(first);
  }

  private Findings askLeader(Report member, Envelope question) {
    List<String> urls =
        Configurations.find(Reports.inEffect(member), member.getLeader())
            .<List<String>>map(Peer::getPeerUrlsList)
            .orElse(List.of());
    return askMembers(member.getClusterId(), urls.stream().map(URI::create).toList(), question);
  }

  private Findings askGivenUrl(URI url, Envelope question) {
    if (own.contains(url) || ownForClients.contains(url))
      return Findings.lasting(url, "it is this member's own URL. Name another member.");
    // Either protocol at the other's port gets a warning into a log, so the likelier goes first.
    boolean likelyPeer = own.stream().anyMatch(peerUrl -> ending(peerUrl).equals(ending(url)));
    Findings early = likelyPeer ? askPeer(url, question).join() : Findings.NONE;
    if (!early.reports().isEmpty()) return early;
    try {
      Optional<PeerUrlLookup.Listing> listing = peerUrlLookup.list(url);
      if (listing.isPresent()) return askListed(url, listing.get(), question);
      return Findings.of(new JoinFailure(url, "it is in no cluster yet.", JoinFailure.ENDLESS));
    } catch (IOException e) {
      Findings asPeer = likelyPeer ? early : askPeer(url, question).join();
      return asPeer.reports().isEmpty()
          ? Findings.of(asPeer.failures().get(0).alsoAsClientUrl(e))
          : asPeer;
    }
  }

  /** The port, or the name of a socket's file that ends in none. */
  private static String ending(URI url) {
    return url.toString().replaceFirst(".*[:/]", "");
  }

  private Findings askListed(URI url, PeerUrlLookup.Listing listing, Envelope question) {
    List<URI> peerUrls = listing.peerUrls();
    if (own.containsAll(peerUrls))
      return Findings.lasting(
          url,
          "its peer URL, %s, is this member's too. Give each member a --listen-peer-urls of its own, which the others can reach."
              .formatted(peerUrls.get(0)));
    return askMembers(listing.clusterId(), peerUrls, question);
  }

  private Findings askMembers(long cluster, List<URI> urls, Envelope question) {
    List<CompletableFuture<Findings>> asked =
        urls.stream()
            .filter(url -> !own.contains(url))
            .map(
                url ->
                    askPeer(url, question).thenApply(found -> onlyFromCluster(cluster, url, found)))
            .toList();
    return asked.stream().map(CompletableFuture::join).reduce(Findings.NONE, Findings::plus);
  }

  /** An address on record, localhost above all, may lead from here to another cluster. */
  private static Findings onlyFromCluster(long cluster, URI url, Findings found) {
    return found.reports().stream().allMatch(report -> report.getClusterId() == cluster)
        ? found
        : Findings.lasting(
            url,
            "cluster %s has a member on record there, but another process answers. Correct that member's peer URL."
                .formatted(Configurations.hex(cluster)));
  }

  private CompletableFuture<Findings> askPeer(URI url, Envelope question) {
    // Or else whoever answers at a client URL could lead a member with TLS to peers without it.
    if (own.stream().noneMatch(peerUrl -> Address.isTls(peerUrl) == Address.isTls(url)))
      return CompletableFuture.completedFuture(
          Findings.lasting(
              url,
              "this member's own peer URL begins with %s://. Give it the same scheme and --peer-* TLS flags as the members have."
                  .formatted(own.get(0).getScheme())));
    return transport
        .ask(url, question, TIMEOUT)
        .handle(
            (answer, failure) ->
                failure == null ? read(url, answer) : Findings.of(JoinFailure.ofPeer(url, failure)))
        .toCompletableFuture();
  }

  private static Findings read(URI url, Envelope answer) {
    return answer.hasReport()
        ? new Findings(List.of(answer.getReport()), List.of())
        : Findings.lasting(
            url, "its release knows no --join. Upgrade it, or use 'witan member add'.");
  }
}
