package dev.witan;

import dev.witan.bootstrap.Verdict;
import dev.witan.member.Ending;
import dev.witan.member.MemberLog;
import dev.witan.member.MemberStatus;
import dev.witan.member.Seat;
import dev.witan.raft.Configurations;
import dev.witan.wire.log.Peer;
import java.util.Optional;

/** Closes a life and opens the one that is to follow it. */
final class Succession {
  sealed interface Next {}

  record Begun(Life life) implements Next {}

  record Over(Server.Exit exit) implements Next {}

  private final Life life;
  private final Life.Makings makings;
  private final MemberLog log;

  private Succession(Life life, Life.Makings makings) {
    this.life = life;
    this.makings = makings;
    log = makings.log();
  }

  /** Without a verdict, a member under discovery has stopped by itself. */
  static Next after(Life life, Optional<Verdict> verdict, Life.Makings makings)
      throws StartupException {
    var succession = new Succession(life, makings);
    return verdict.isPresent() ? succession.obey(verdict.get()) : succession.afterEnding();
  }

  private Next obey(Verdict verdict) throws StartupException {
    if (verdict instanceof Verdict.Found found) {
      log.info("Every founder is present and blank, so they found a cluster");
      Peer self = Configurations.named(found.founders(), makings.settings().name()).orElseThrow();
      return reopen(new Seat.Assigned(found.founders(), self.getId()));
    }
    if (verdict instanceof Verdict.Join join) {
      log.info("Joining cluster " + Configurations.hex(join.cluster().getClusterId()));
      return reopen(new Seat.Assigned(join.cluster(), join.memberId()));
    }
    if (verdict instanceof Verdict.Retreat retreat) {
      log.info("Not founding a cluster after all, because " + retreat.reason());
      return reopen(new Seat.Recorded());
    }
    if (verdict instanceof Verdict.SetAside aside) return afterLoss(aside.removed());
    if (verdict instanceof Verdict.GiveUp refused) {
      life.close();
      return new Over(new Server.Exit(true, refused.message()));
    }
    if (verdict instanceof Verdict.Force) return force();
    throw new AssertionError("Unhandled verdict: " + verdict);
  }

  private Next afterEnding() throws StartupException {
    Ending ending = life.member().ended().toCompletableFuture().join();
    if (ending.equals(Ending.RELOAD)) {
      log.info(ending.message());
      life.close();
      life.member().forgetStore();
      return new Begun(Life.open(makings, new Seat.Recorded()));
    }
    MemberStatus status = life.member().status();
    if (status.isRemoved()) return afterLoss(true);
    if (!ending.disowned()) {
      life.close();
      return new Over(new Server.Exit(ending.failed(), ending.message()));
    }
    return status.configuration().getClusterId() == 0
        ? obey(new Verdict.Retreat("one exists"))
        : afterLoss(false);
  }

  private Next afterLoss(boolean removed) throws StartupException {
    // Or else nobody could remove a running member.
    if (removed && life.hasServed() && !makings.pilot().orElseThrow().followsStatefulSet()) {
      life.close();
      return new Over(
          new Server.Exit(
              false,
              "This member was removed from its cluster. Started again, it sets its data aside and rejoins."));
    }
    life.closeAndSetAside();
    return new Begun(Life.open(makings, new Seat.Recorded()));
  }

  private Next force() throws StartupException {
    try {
      return reopen(new Seat.Survivor());
    } catch (StartupException refused) {
      log.warn(String.valueOf(refused.getMessage()));
      return new Begun(Life.open(makings, new Seat.Recorded()));
    }
  }

  private Next reopen(Seat seat) throws StartupException {
    life.close();
    return new Begun(Life.open(makings, seat));
  }
}
