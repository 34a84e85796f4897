package dev.witan.member;

import dev.witan.journal.LogWriter;
import dev.witan.member.MemberProtocol.Command;
import dev.witan.member.MemberProtocol.Internal;
import dev.witan.member.apply.Applied;
import dev.witan.member.apply.LogApplier;
import dev.witan.member.lease.LeaseCalls;
import dev.witan.member.lease.StoreDuties;
import dev.witan.member.observe.EventLogger;
import dev.witan.member.replica.MemberStatus;
import dev.witan.member.replica.Replica;
import dev.witan.member.start.Resources;
import dev.witan.member.upkeep.Upkeep;
import dev.witan.net.Clocks;
import dev.witan.peer.Transport.Lane;
import dev.witan.raft.Admission;
import dev.witan.raft.IdentityRemedies;
import dev.witan.store.Store;
import dev.witan.store.kv.Answer;
import dev.witan.store.kv.StoreView;
import dev.witan.wire.peer.Envelope;
import java.security.SecureRandom;
import java.time.Duration;
import java.util.SplittableRandom;
import org.apache.pekko.actor.typed.ActorRef;
import org.apache.pekko.actor.typed.Behavior;
import org.apache.pekko.actor.typed.PostStop;
import org.apache.pekko.actor.typed.javadsl.AbstractBehavior;
import org.apache.pekko.actor.typed.javadsl.ActorContext;
import org.apache.pekko.actor.typed.javadsl.Behaviors;
import org.apache.pekko.actor.typed.javadsl.Receive;
import org.apache.pekko.actor.typed.javadsl.TimerScheduler;

/** Feeds a {@link Replica} with what happens, one event at a time, and lets it act in batches. */
final class MemberActor extends AbstractBehavior<Command> {
  static final String FAULT =
      "The member stopped on an internal fault, logged above. Its data is intact: start it again, and report the fault.";

  private static final Duration LINGER = Duration.ofSeconds(4);

  private final TimerScheduler<Command> timers;
  private final Resources resources;
  private final MemberState shared;
  private final Peers peers;
  private final EventLogger eventLogger;
  private final ActorHost host;
  private final StoreDuties duties;
  private final Replica<Applied, Answer> replica;
  private final Upkeep upkeep;
  private final StallReporter stalls;
  private final Duration tickInterval;
  private final long patientUntil;
  private final long foundingIndex;

  /** Set from the start, which holds back every flush until the member may act. */
  private boolean flushQueued = true;

  private boolean lingering;
  private Ending ending = new Ending(true, FAULT);

  static Behavior<Command> create(
      Resources resources,
      MemberState shared,
      ActorRef<LogWriter.Command> writer,
      Internal.Begin begin) {
    return Behaviors.withTimers(
        timers ->
            Behaviors.setup(
                context -> new MemberActor(context, timers, resources, shared, writer, begin)));
  }

  private MemberActor(
      ActorContext<Command> context,
      TimerScheduler<Command> timers,
      Resources resources,
      MemberState shared,
      ActorRef<LogWriter.Command> writer,
      Internal.Begin begin) {
    super(context);
    this.timers = timers;
    this.resources = resources;
    this.shared = shared;
    long now = Clocks.millis();
    Applied applied = begin.machine().atStart();
    peers = new Peers(begin.start().self().id(), resources.transport(), shared.metrics);
    eventLogger = new EventLogger(resources.log(), shared.metrics, shared.recentEvents);
    host =
        new ActorHost(
            context,
            resources,
            shared,
            writer,
            begin,
            peers,
            warning -> eventLogger.warn(warning, Clocks.millis()));
    var random = new SplittableRandom(new SecureRandom().nextLong());
    duties = StoreDuties.of(begin.start(), random, shared.callers::execute, host::clockMicros);
    replica = new Replica<>(begin.start(), begin.state(), applied, duties, random, now, host);
    upkeep =
        new Upkeep(
            resources.settings(), shared.quota, shared.heldWrites, replica, eventLogger::warn, now);
    stalls = new StallReporter(shared, resources.log(), host.applier()::runningCode);
    tickInterval = Duration.ofMillis(begin.start().tuning().tickMillis());
    foundingIndex = begin.state().foundingIndex();
    patientUntil = now + 3 * begin.start().tuning().electionMillis();
    shared.publish(applied.view());
    shared.status = replica.status();
    shared.begun.complete(null);
  }

  @Override
  public Receive<Command> createReceive() {
    return new AllOrStop<>(handlers());
  }

  private Receive<Command> handlers() {
    return newReceiveBuilder()
        .onMessage(Internal.Flush.class, flush -> onFlush())
        .onMessage(Internal.FromPeer.class, this::onPeer)
        .onMessage(Internal.CallsArrived.class, arrived -> flushSoon())
        .onMessage(MemberProtocol.ChangeMembership.class, this::onChangeMembership)
        .onMessage(MemberProtocol.GetReport.class, this::onGetReport)
        .onMessage(Internal.FromJournal.class, this::onJournal)
        .onMessage(Internal.FromApplier.class, this::onApplied)
        .onMessage(Internal.Tick.class, tick -> onTick())
        .onMessage(Internal.Arriving.class, this::onArriving)
        .onMessage(Internal.Connected.class, this::onConnected)
        .onMessage(Internal.PeerGone.class, this::onPeerGone)
        .onMessage(Internal.SnapshotOffered.class, this::onSnapshotOffered)
        .onMessage(Internal.SnapshotReceived.class, this::onSnapshotReceived)
        .onMessage(Internal.SnapshotSent.class, this::onSnapshotSent)
        .onMessage(Internal.SnapshotEnded.class, this::onSnapshotEnded)
        .onMessage(Internal.LogRead.class, this::onLogRead)
        .onMessage(Internal.Reload.class, reload -> stop(Ending.RELOAD))
        .onMessage(Internal.Go.class, go -> onGo())
        .onMessage(Internal.Fail.class, fail -> stop(new Ending(true, fail.message())))
        .onMessage(Internal.Stop.class, stop -> stop(new Ending(false, stop.message())))
        .onSignal(PostStop.class, signal -> onStopped())
        .build();
  }

  private Behavior<Command> onChangeMembership(MemberProtocol.ChangeMembership message) {
    replica.changeMembership(message.call(), message.replyTo()::tell);
    return flushSoon();
  }

  private Behavior<Command> onGetReport(MemberProtocol.GetReport message) {
    message.replyTo().tell(DiscoveryHandle.describe(replica.raft(), shared.status, resources));
    return this;
  }

  private void take(QueuedCall queued) {
    if (queued instanceof QueuedCall.Write write) replica.write(write.command(), write.call());
    else if (queued instanceof QueuedCall.Read read) replica.read(read.call());
    else if (queued instanceof QueuedCall.HeldWrite held)
      shared.heldWrites.add(held.command(), held.growth(), held.call());
    else if (queued instanceof QueuedCall.RenewLease renew)
      duties.leases().renew(renew.id(), renew.caller(), renew.call());
    else if (queued instanceof QueuedCall.AskTimeLeft ask)
      LeaseCalls.askTimeLeft(replica, ask.id(), ask.call());
    else if (queued instanceof QueuedCall.AskDeadlines ask)
      LeaseCalls.askDeadlines(replica, ask.ids(), ask.call());
    else throw new AssertionError("Unhandled call: " + queued);
  }

  private Behavior<Command> onGo() {
    tickLater();
    resources.transport().start(new PeerListener(getContext().getSelf(), resources, shared));
    flushQueued = false;
    return flushSoon();
  }

  private Behavior<Command> flushSoon() {
    if (!flushQueued) getContext().getSelf().tell(new Internal.Flush());
    flushQueued = true;
    return this;
  }

  private Behavior<Command> onFlush() {
    flushQueued = false;
    replica.advance(Clocks.millis());
    shared.urgent.drainTo(this::take);
    shared.intake.drainTo(this::take);
    replica.flush();
    MemberStatus status = shared.status;
    if (status.isRemoved() && !lingering) linger(status.id());
    if (lingering) host.saveRemoval(replica.isDataUnwanted());
    peers.dial(status.configuration(), replica.raft().configuration());
    eventLogger.observe(status);
    if (status.leader() != 0 && status.commitIndex() >= foundingIndex) shared.ready.complete(null);
    Ending halted = host.ending();
    return halted == null ? this : stop(halted);
  }

  /**
   * Callers whose answer was lost, or who are about to repeat their leave, still get an outcome.
   */
  private void linger(long id) {
    lingering = true;

    resources
        .log()
        .info(
            "This member was removed, and answers for %d more seconds"
                .formatted(LINGER.toSeconds()));
    timers.startSingleTimer(new Internal.Stop(IdentityRemedies.removed(id)), LINGER);
  }

  private Behavior<Command> onPeer(Internal.FromPeer message) {
    replica.advance(Clocks.millis());
    for (Envelope envelope : message.envelopes()) {
      if (envelope.hasMembersReply()) {
        shared.poll.heard(envelope);
        continue;
      }
      Admission admission = replica.receive(envelope);
      if (admission instanceof Admission.Admitted) peers.heard(envelope, message.link());
      if (admission instanceof Admission.Answered answered)
        message
            .link()
            .send(
                MemberPoll.withVitals(envelope, answered.answer(), replica.raft(), shared),
                Lane.CONTROL);
    }
    message.taken().complete(null);
    return flushSoon();
  }

  private Behavior<Command> onJournal(Internal.FromJournal message) {
    if (message.report() instanceof LogWriter.Failed failed)
      return stop(new Ending(true, failed.message()));
    host.written();
    replica.written(((LogWriter.Written) message.report()).sequence());
    return flushSoon();
  }

  private Behavior<Command> onApplied(Internal.FromApplier message) {
    replica.applied(message.applied(), Clocks.millis());
    stalls.observe(replica.stalledMillis());
    StoreView view = message.applied().view();
    eventLogger.observe(view.alarms(), shared.quota.nearest(view));
    host.save(message.applied(), replica.raft().term(), replica.raft().clusterId());
    return flushSoon();
  }

  private void tickLater() {
    ActorRef<Command> self = getContext().getSelf();
    resources.later().accept(tickInterval, () -> self.tell(new Internal.Tick()));
  }

  private Behavior<Command> onTick() {
    tickLater();
    long now = Clocks.millis();
    replica.tick(now);
    stalls.observe(replica.stalledMillis());
    upkeep.tick(now, shared.swept.isDone(), () -> shared.view);
    shared.watches.tick(now);
    shared.topics.tick(now);
    shared.appends.tick(now);
    resources.machines().counters.tick(now);
    host.tick(replica, now);
    if (replica.raft().clusterId() == 0 && now >= patientUntil)
      eventLogger.awaitFounders(replica.unreachedVoters(), now);
    return flushSoon();
  }

  private Behavior<Command> onArriving(Internal.Arriving arriving) {
    replica.advance(Clocks.millis());
    replica.raft().arriving(arriving.sender());
    return flushSoon();
  }

  private Behavior<Command> onConnected(Internal.Connected connected) {
    replica.connected(connected.peer());
    return flushSoon();
  }

  private Behavior<Command> onPeerGone(Internal.PeerGone gone) {
    replica.raft().peerGone(gone.peer());
    return flushSoon();
  }

  private Behavior<Command> onSnapshotOffered(Internal.SnapshotOffered offered) {
    offered.wanted().complete(replica.raft().wantsSnapshot(offered.offer()));
    return this;
  }

  private Behavior<Command> onSnapshotReceived(Internal.SnapshotReceived received) {
    replica.advance(Clocks.millis());
    Store store = received.store();
    if (!replica.receiveSnapshot(
        received.offer(), meta -> host.restore(new LogApplier(meta, store))))
      resources.blocking().execute(store::close);
    return flushSoon();
  }

  private Behavior<Command> onSnapshotSent(Internal.SnapshotSent sent) {
    replica.snapshotEnded(sent.offer());
    return flushSoon();
  }

  private Behavior<Command> onSnapshotEnded(Internal.SnapshotEnded ended) {
    host.snapshotEnded(ended, replica.raft());
    return this;
  }

  private Behavior<Command> onLogRead(Internal.LogRead read) {
    replica.raft().logRead(read.request(), read.entries());
    return flushSoon();
  }

  private Behavior<Command> stop(Ending why) {
    ending = why;
    return Behaviors.stopped();
  }

  private Behavior<Command> onStopped() {
    host.applier().stop();
    // Before the end is told, since an ask that is open then counts as never taken.
    replica.stop();
    shared.dataUnwanted = replica.isDataUnwanted();
    shared.end(ending);
    return this;
  }
}
