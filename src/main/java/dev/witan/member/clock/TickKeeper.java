package dev.witan.member.clock;

import dev.witan.member.apply.Applied;
import dev.witan.raft.Raft;
import dev.witan.raft.config.ProtocolVersion;
import dev.witan.store.Alarms;
import dev.witan.store.entity.Ticks;
import dev.witan.store.machine.MachineStates;
import dev.witan.wire.etcd.AlarmType;
import dev.witan.wire.log.Proposal;
import dev.witan.wire.store.Command;
import dev.witan.wire.store.MachineTick;
import java.util.List;
import java.util.function.LongSupplier;

/**
 * Runs a member's {@link LogClock}, and while the member leads, logs a tick whenever entities have
 * something due. One tick is under way at a time, so clients' writes get a turn between any two.
 */
public final class TickKeeper {
  /** An idle cluster logs its time this often, so that a restart finds it recent. */
  private static final long IDLE_MILLIS = LogClock.MAX_STEP_MILLIS / 2;

  private final long self;
  private final long origin;
  private final LongSupplier wallMillis;
  private final LogClock clock = new LogClock();
  private long ledTerm;
  private long sequence;
  private long awaitedIndex;

  public TickKeeper(long self, long origin, LongSupplier wallMillis) {
    this.self = self;
    this.origin = origin;
    this.wallMillis = wallMillis;
  }

  public void advance(Raft raft, long elapsed) {
    if (raft.leader() != self) {
      clock.follow(elapsed, raft.leader() != 0);
    } else {
      clock.lead(elapsed, wallMillis);
      noteElection(raft);
    }
    stamp(raft);
  }

  public void applied(Raft raft, Applied applied) {
    MachineStates machines = applied.view().machines();
    clock.applied(machines.time(), raft.leader() == self);
    raft.newcomersNeedSnapshot(machines.head().getCodeChanges() > 0);
    stamp(raft);
    tick(raft, applied);
  }

  public void tick(Raft raft, Applied applied) {
    MachineStates machines = applied.view().machines();
    boolean mayAct =
        raft.leader() == self
            && raft.term() == ledTerm
            && applied.index() >= awaitedIndex
            && ProtocolVersion.hasEntities(applied.configuration())
            && machines.hasEntityType()
            && !Alarms.isRaised(applied.view().alarms(), AlarmType.CORRUPT);
    if (!mayAct) return;
    if (!machines.head().getClockSet())
      propose(raft, MachineTick.newBuilder().setSetMillis(wallMillis.getAsLong()));
    else if (clock.millis() >= Math.min(Ticks.nextDue(machines), machines.time() + IDLE_MILLIS))
      propose(raft, MachineTick.newBuilder());
  }

  private void noteElection(Raft raft) {
    if (raft.term() == ledTerm) return;
    ledTerm = raft.term();
    awaitedIndex = raft.lastPosition().getIndex();
    clock.elected(raft.latestStamp(), wallMillis.getAsLong());
  }

  private void stamp(Raft raft) {
    boolean understood =
        clock.millis() != 0 && ProtocolVersion.hasEntities(raft.settledConfiguration());
    raft.stampWith(understood ? clock.millis() : 0);
  }

  private void propose(Raft raft, MachineTick.Builder tick) {
    var proposal =
        Proposal.newBuilder()
            .setOrigin(origin)
            .setSequence(++sequence)
            .setCommand(Command.newBuilder().setMachineTick(tick).build().toByteString());
    raft.propose(raft.term(), List.of(proposal.build()));
    awaitedIndex = raft.lastPosition().getIndex();
  }
}
