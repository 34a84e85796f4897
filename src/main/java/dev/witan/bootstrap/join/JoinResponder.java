package dev.witan.bootstrap.join;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.witan.api.MembershipOutcome;
import dev.witan.bootstrap.EnvelopeInterceptor;
import dev.witan.bootstrap.RepeatedWarnings;
import dev.witan.bootstrap.rules.BootstrapDecision;
import dev.witan.bootstrap.rules.Reports;
import dev.witan.member.DiscoveryHandle;
import dev.witan.member.Member;
import dev.witan.peer.Transport;
import dev.witan.wire.log.Configuration;
import dev.witan.wire.peer.Enquiry;
import dev.witan.wire.peer.Envelope;
import dev.witan.wire.peer.Report;
import java.util.Optional;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.atomic.AtomicBoolean;

/**
 * Answers enquiries at a member without discovery, and while it leads adds those who ask. They have
 * passed the peer port's TLS check, which is all that a peer must.
 */
final class JoinResponder implements EnvelopeInterceptor {
  private record Obstacle(long incarnation, String why) {}

  private final Member member;
  private final DiscoveryHandle handle;
  private final RepeatedWarnings notices;

  /** One at a time, or two with one name could both find it free. The others ask again. */
  private final AtomicBoolean adding = new AtomicBoolean();

  private volatile Obstacle latest = new Obstacle(0, "");

  JoinResponder(Member member, RepeatedWarnings notices) {
    this.member = member;
    this.notices = notices;
    handle = member.discovery();
  }

  @Override
  public boolean passes(Envelope envelope) {
    return !member.status().isBlank();
  }

  @Override
  public CompletionStage<?> answer(Enquiry enquiry, Transport.Link link) {
    if (enquiry.getWantedClusterId() != 0 && adding.compareAndSet(false, true)) {
      var unused =
          handle
              .report()
              .thenCompose(own -> own.isPresent() ? add(enquiry, own.get()) : completedFuture(null))
              .whenComplete((done, failure) -> adding.set(false));
    }
    return handle
        .report()
        .thenAccept(own -> own.ifPresent(report -> answer(enquiry, report, link)));
  }

  private void answer(Enquiry enquiry, Report own, Transport.Link link) {
    Obstacle obstacle = latest;
    Report.Builder report = own.toBuilder();
    if (obstacle.incarnation() == enquiry.getAsker().getIncarnation())
      report.setObstacle(obstacle.why());
    link.send(Envelope.newBuilder().setReport(report).build(), Transport.Lane.CONTROL);
  }

  private CompletionStage<Void> add(Enquiry enquiry, Report own) {
    Report asker = enquiry.getAsker();
    Configuration cluster = Reports.inEffect(own);
    if (!Reports.leads(own)
        || enquiry.getWantedClusterId() != own.getClusterId()
        || asker.getMemberId() != 0
        || asker.getIncarnation() == 0
        || BootstrapDecision.placeOf(asker, cluster).isPresent()) return completedFuture(null);
    Optional<String> clash = JoinDecision.clash(asker, cluster);
    if (clash.isPresent()) {
      latest = new Obstacle(asker.getIncarnation(), clash.get());
      return completedFuture(null);
    }
    notices.info("Adding %s as a learner, since it asks to join".formatted(asker.getName()));
    return handle
        .admit(asker)
        .thenAccept(
            outcome -> {
              if (outcome instanceof MembershipOutcome.ClusterChangeNotPermitted refusal)
                latest = new Obstacle(asker.getIncarnation(), refusal.message());
            });
  }
}
