package dev.witan.bootstrap.discovery;

import com.google.common.cache.Cache;
import com.google.common.cache.CacheBuilder;
import com.google.common.collect.ImmutableList;
import dev.witan.bootstrap.EnvelopeInterceptor;
import dev.witan.member.DiscoveryHandle;
import dev.witan.member.Member;
import dev.witan.peer.Transport;
import dev.witan.wire.peer.Enquiry;
import dev.witan.wire.peer.Envelope;
import dev.witan.wire.peer.Report;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BiConsumer;

/**
 * Answers enquiries during one run, and notes what the discovery loop must know of those who call.
 */
final class EnquiryResponder implements EnvelopeInterceptor {
  /** A newcomer asks again every round, so an older request is from one that has gone. */
  private static final Duration FRESH = Duration.ofSeconds(3);

  private static final int MAX_ASKERS = 64;

  private final AtomicLong heardCluster;
  private final Cache<String, Report> askers =
      CacheBuilder.newBuilder().expireAfterWrite(FRESH).maximumSize(MAX_ASKERS).build();
  private final Member member;
  private final DiscoveryHandle handle;
  private final BiConsumer<Report, Report> seen;
  private volatile Map<Long, String> obstacles = Map.of();

  /**
   * @param heardCluster shared by all the runs of a process
   * @param seen is given this member's report, and that of each asker
   */
  EnquiryResponder(Member member, AtomicLong heardCluster, BiConsumer<Report, Report> seen) {
    this.seen = seen;
    this.member = member;
    this.heardCluster = heardCluster;
    handle = member.discovery();
  }

  @Override
  public boolean passes(Envelope envelope) {
    if (member.status().configuration().getClusterId() != 0) return true;
    if (envelope.getClusterId() != 0 && envelope.getToIncarnation() != handle.incarnation())
      heardCluster.set(envelope.getClusterId());
    return !member.status().isBlank();
  }

  @Override
  public CompletionStage<?> answer(Enquiry enquiry, Transport.Link link) {
    return handle
        .report()
        .thenAccept(own -> own.ifPresent(report -> answer(enquiry, report, link)));
  }

  /** The blank processes that ask this member's cluster to add them, by name. */
  List<Report> askers() {
    // Not by a stream, which trusts the cache's size although that counts expired entries.
    return ImmutableList.sortedCopyOf(
        Comparator.comparing(Report::getName), askers.asMap().values());
  }

  /** What to tell askers, by incarnation. */
  void setObstacles(Map<Long, String> byIncarnation) {
    obstacles = Map.copyOf(byIncarnation);
  }

  private void answer(Enquiry enquiry, Report own, Transport.Link link) {
    Report asker = enquiry.getAsker();
    // A leader asks nobody, and would go on talking to whoever has the asker's former address.
    seen.accept(own, asker);
    if (asker.getToken() == own.getToken()) {
      if (asker.getClusterId() != 0) heardCluster.set(asker.getClusterId());
      // Its request stays void even if its former self should fall silent in a moment.
      if (asker.getMemberId() != 0) askers.invalidate(asker.getName());
      else if (own.getClusterId() != 0
          && enquiry.getWantedClusterId() == own.getClusterId()
          && asker.getIncarnation() != 0) askers.put(asker.getName(), asker);
    }
    Report.Builder report =
        own.toBuilder().setObstacle(obstacles.getOrDefault(asker.getIncarnation(), ""));
    if (heardCluster.get() != 0) report.setKnownClusterId(heardCluster.get());
    link.send(Envelope.newBuilder().setReport(report).build(), Transport.Lane.CONTROL);
  }
}
