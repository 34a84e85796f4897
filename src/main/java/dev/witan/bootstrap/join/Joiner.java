package dev.witan.bootstrap.join;

import static dev.witan.raft.config.Configurations.hex;

import com.google.common.base.Stopwatch;
import com.google.common.util.concurrent.Uninterruptibles;
import dev.witan.api.Settings;
import dev.witan.bootstrap.DiscoveryTransport;
import dev.witan.bootstrap.JoinStrategy;
import dev.witan.bootstrap.RepeatedWarnings;
import dev.witan.bootstrap.rules.BootstrapAction;
import dev.witan.member.Member;
import dev.witan.member.observe.MemberLog;
import dev.witan.member.replica.MemberStatus;
import dev.witan.peer.Transport;
import dev.witan.raft.config.Configurations;
import dev.witan.tls.Tls;
import dev.witan.wire.log.Peer;
import dev.witan.wire.peer.Enquiry;
import dev.witan.wire.peer.Envelope;
import dev.witan.wire.peer.Report;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CountDownLatch;

/**
 * A run without discovery. It lets others join, and with {@code --join} gets its own member added
 * and says how that goes. The cluster records the data directory with the addition, so a process
 * that crashed at any point finds its place again.
 */
public final class Joiner implements JoinStrategy {
  private static final Duration ROUND = Duration.ofMillis(200);
  private static final Duration RETRY = Duration.ofMillis(500);

  private static final int ROUNDS_BEFORE_ADVICE = 25;

  private final Settings settings;
  private final Tls clients;
  private final DiscoveryTransport transport;
  private final RepeatedWarnings notices;
  private final CountDownLatch ended = new CountDownLatch(1);

  public Joiner(Settings settings, Transport inner, Tls clients, MemberLog log) {
    this.settings = settings;
    this.clients = clients;
    transport = new DiscoveryTransport(inner);
    notices = new RepeatedWarnings(log);
  }

  @Override
  public Transport transport() {
    return transport;
  }

  @Override
  public void attach(Member member) {
    transport.open(new JoinResponder(member, notices));
    var unused = member.ended().thenRun(ended::countDown);
  }

  @Override
  public Optional<BootstrapAction> steer(Member member) {
    if (member.status().isBlank()) return askToJoin(member);
    awaitVote(member);
    return Optional.empty();
  }

  private Optional<BootstrapAction> askToJoin(Member member) {
    var joinReports = new JoinReports(settings, transport, clients);
    Optional<Report> leader = Optional.empty();
    var failing = Stopwatch.createUnstarted();
    warnIfUnreachable(joinReports);
    for (Duration pause = Duration.ZERO; !endsWithin(pause); ) {
      Report own = member.discovery().report().toCompletableFuture().join().orElse(null);
      pause = RETRY;
      if (own == null) continue;
      JoinReports.Findings findings = joinReports.ask(enquiry(own, leader), leader);
      if (findings.patience().equals(JoinFailure.ENDLESS)) failing.reset();
      else if (!failing.isRunning()) failing.start();
      BootstrapAction action = JoinDecision.judge(own, findings, failing.elapsed());
      if (action instanceof BootstrapAction.Join || action instanceof BootstrapAction.GiveUp)
        return Optional.of(action);
      if (action instanceof BootstrapAction.Wait wait) notices.info(wait.reason());
      leader = Optional.empty();
      if (action instanceof BootstrapAction.Apply apply) {
        announce(apply.leader());
        leader = Optional.of(apply.leader());
        pause = ROUND;
      }
    }
    return Optional.empty();
  }

  /**
   * Such a member is promoted through the connections that it dials, and can never be sent a
   * snapshot. It is not refused, since behind NAT only the others may be able to reach it.
   */
  private void warnIfUnreachable(JoinReports joinReports) {
    for (JoinFailure failure :
        joinReports.dialSelf(enquiry(Report.getDefaultInstance(), Optional.empty())))
      notices.warn(
          "This member cannot dial its own peer URL, %s If the others cannot either, correct --initial-advertise-peer-urls."
              .formatted(failure.text()));
  }

  /** It asks to be added only once a leader has shown that nothing clashes. */
  private static Envelope enquiry(Report own, Optional<Report> leader) {
    var enquiry = Enquiry.newBuilder().setAsker(own);
    if (leader.isPresent()) {
      enquiry.setWantedClusterId(leader.get().getClusterId());
      // The token keeps apart clusters that discovery finds together. This one was named.
      enquiry.getAskerBuilder().setToken(leader.get().getToken());
    }
    return Envelope.newBuilder().setEnquiry(enquiry).build();
  }

  private void announce(Report leader) {
    String cluster = hex(leader.getClusterId());
    notices.info(
        leader.getObstacle().isEmpty()
            ? "Asking %s, the leader of cluster %s, to add this member"
                .formatted(leader.getName(), cluster)
            : "Waiting to join cluster %s: %s".formatted(cluster, leader.getObstacle()));
  }

  private void awaitVote(Member member) {
    for (int round = 0; !endsWithin(ROUND); round++) {
      MemberStatus status = member.status();
      Optional<Peer> self = Configurations.find(status.configuration(), status.id());
      if (self.filter(Peer::getVoter).isPresent()) {
        announceVote(status);
        return;
      }
      if (round >= ROUNDS_BEFORE_ADVICE && !status.isRemoved()) notices.info(awaited(status));
    }
  }

  private void announceVote(MemberStatus status) {
    String cluster = hex(status.configuration().getClusterId());
    if (status.configuration().getMembersCount() > 1) {
      notices.info("This member is a voter in cluster " + cluster);
    } else {
      notices.warn(
          "Ignoring --join, because %s holds a cluster of this member alone. To join another, start on an empty --data-dir."
              .formatted(settings.dataDir()));
    }
  }

  private String awaited(MemberStatus status) {
    if (status.isPlainLearner())
      return "This member was added as a learner, and stays one until 'witan member promote %s'"
          .formatted(hex(status.id()));
    if (status.leader() != 0)
      return "Waiting for a vote, which the leader gives once this member has caught up, if --max-voters allows";
    return ("Waiting for a leader to reach this member at %s. If that lasts, check that the others can dial it, "
            + "and their logs for TLS failures. To give up, run 'witan member remove %s'.")
        .formatted(settings.initialAdvertisePeerUrls().get(0), hex(status.id()));
  }

  private boolean endsWithin(Duration time) {
    return Uninterruptibles.awaitUninterruptibly(ended, time);
  }
}
