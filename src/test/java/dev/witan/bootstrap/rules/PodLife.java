package dev.witan.bootstrap.rules;

import static dev.witan.bootstrap.rules.PodSet.ELECTION;
import static dev.witan.bootstrap.rules.PodSet.TICK;

import dev.witan.raft.Admission;
import dev.witan.raft.Effect;
import dev.witan.raft.MemberIdentity;
import dev.witan.raft.Raft;
import dev.witan.raft.Tuning;
import dev.witan.raft.config.ChangeRules;
import dev.witan.raft.config.Configurations;
import dev.witan.wire.log.Configuration;
import dev.witan.wire.log.LogWrite;
import dev.witan.wire.log.Profile;
import dev.witan.wire.peer.Change;
import dev.witan.wire.peer.Envelope;
import dev.witan.wire.peer.LeaderCall;
import dev.witan.wire.peer.Report;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;

/** One life of a simulated process: the product's Raft on the pod's volume, or none if blank. */
final class PodLife {
  private final PodSet set;
  private final Pod pod;
  private final Volume volume;
  private final Raft raft;
  private final Map<Long, Pod> heardFrom = new HashMap<>();
  private Configuration dialled = Configuration.getDefaultInstance();
  private boolean over;

  /** With the default instance for a seed, it is blank. */
  PodLife(PodSet set, Pod pod, Configuration seed) {
    this.set = set;
    this.pod = pod;
    volume = pod.volume;
    Profile profile = Profile.newBuilder().setName(pod.name).setProtocolVersion(1).build();
    raft =
        seed.equals(Configuration.getDefaultInstance())
            ? null
            : new Raft(
                new MemberIdentity(volume.memberId, volume.incarnation, profile),
                Tuning.of(2 * TICK, ELECTION, 48 << 20),
                new ChangeRules(1, 7, true),
                set.time.random.split(),
                volume.recover(),
                seed,
                caller -> true,
                set.time::now);
    if (raft != null) later(set.time.random.nextInt(TICK), this::tick);
  }

  boolean isBlank() {
    return raft == null;
  }

  long clusterId() {
    return isBlank() ? 0 : raft.clusterId();
  }

  long leader() {
    return isBlank() ? 0 : raft.leader();
  }

  boolean leads() {
    return leader() != 0 && leader() == volume.memberId;
  }

  Configuration settled() {
    return raft.settledConfiguration();
  }

  /** As {@code Helm} makes it. */
  Report report() {
    var report =
        Report.newBuilder()
            .setName(pod.name)
            .addAllPeerUrls(pod.urls())
            .setIncarnation(volume.incarnation)
            .setToken(pod.token.hashCode())
            .setKnownClusterId(set.bug == PodSet.Bug.ASIDE_IS_FORGOTTEN ? 0 : volume.aside);
    if (clusterId() == 0 && volume.journal.stream().anyMatch(write -> write.getTerm() > 0))
      report.setVotedAs(volume.memberId);
    if (clusterId() == 0) report.setRestoredFrom(volume.restoredFrom);
    if (isBlank()) return report.build();
    if (!raft.configuration().equals(settled())) report.setUncommitted(raft.configuration());
    return report
        .setMemberId(volume.memberId)
        .setClusterId(raft.clusterId())
        .setConfiguration(settled())
        .setCommit(raft.commitIndex())
        .setLast(raft.lastPosition())
        .setLeader(raft.leader())
        .addAllSilent(raft.silentMembers())
        .addAllUnheard(raft.unheardMembers())
        .build();
  }

  /** One attempt, whose outcome the next round sees. */
  void change(Change.Builder change) {
    long origin = set.time.random.nextLong();
    change.setRequestId(Long.toHexString(origin));
    raft.call(
        leader(),
        LeaderCall.newBuilder().setOrigin(origin).setAttempt(1).setChange(change).build());
    flush();
  }

  void later(long delay, Runnable task) {
    set.time.after(
        delay,
        () -> {
          if (!over) task.run();
        });
  }

  void end() {
    over = true;
  }

  private void tick() {
    raft.tick(TICK);
    flush();
    later(TICK, this::tick);
  }

  private void receive(Pod from, Envelope envelope) {
    // As the Reception lets it pass.
    if (clusterId() == 0 && envelope.getToIncarnation() != volume.incarnation)
      pod.process.hear(envelope.getClusterId());
    if (isBlank()) return;
    Admission admission = raft.receive(envelope);
    if (admission instanceof Admission.Admitted) heardFrom.put(envelope.getFrom(), from);
    if (admission instanceof Admission.Answered refusal) send(from, refusal.answer());
    flush();
  }

  private void flush() {
    for (Effect effect : raft.drain()) {
      if (effect instanceof Effect.Send send) {
        addressee(send.envelope().getTo()).ifPresent(to -> send(to, send.envelope()));
      } else if (effect instanceof Effect.Write write) {
        later(1L + set.time.random.nextInt(50), () -> sync(write.sequence(), write.write()));
      } else if (effect instanceof Effect.Apply apply) {
        raft.applied(apply.entries().get(apply.entries().size() - 1).getIndex());
      } else if (effect instanceof Effect.Removed || effect instanceof Effect.Halt) {
        set.time.note(pod + " is out: " + effect.getClass().getSimpleName());
        later(0, () -> pod.process.disown());
      }
    }
    dialled = settled();
    if (leads()) set.checker.leads(pod, raft.configuration(), raft.term());
    if (raft.commitIndex() > 0) set.checker.commits(raft.clusterId());
  }

  private void sync(long sequence, LogWrite write) {
    volume.journal.add(write);
    boolean first = volume.clusterId == 0 && write.getEntriesCount() > 0;
    if (first) volume.clusterId = write.getEntries(0).getConfiguration().getClusterId();
    raft.written(sequence);
    flush();
    if (first) set.onStep.accept(pod, PodSet.Step.GOT_FIRST_ENTRY);
    else if (volume.clusterId == 0) set.onStep.accept(pod, PodSet.Step.VOTED);
  }

  private Optional<Pod> addressee(long id) {
    return Configurations.find(raft.configuration(), id)
        .or(() -> Configurations.find(dialled, id))
        .flatMap(peer -> set.at(peer.getPeerUrls(0)))
        .or(() -> Optional.ofNullable(heardFrom.get(id)));
  }

  private void send(Pod to, Envelope envelope) {
    if (!set.gets(pod, to)) return;
    set.time.after(
        set.delay(pod, to),
        () -> {
          if (to.isUp() && to.process.life != null) to.process.life.receive(pod, envelope);
        });
  }
}
