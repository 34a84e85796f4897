package dev.witan.server;

import dev.witan.bootstrap.rules.BootstrapAction;
import dev.witan.member.Ending;
import dev.witan.member.observe.MemberLog;
import dev.witan.member.replica.MemberStatus;
import dev.witan.member.start.StartIdentity;
import dev.witan.raft.config.Configurations;
import dev.witan.wire.log.Peer;
import java.util.Optional;

/** Closes a run and opens the one that is to follow it. */
final class MemberRestarter {
  sealed interface Next {}

  record Begun(MemberRun run) implements Next {}

  record Over(Server.Exit exit) implements Next {}

  private final MemberRun run;
  private final MemberRun.Dependencies dependencies;
  private final MemberLog log;

  private MemberRestarter(MemberRun run, MemberRun.Dependencies dependencies) {
    this.run = run;
    this.dependencies = dependencies;
    log = dependencies.log();
  }

  /** Without a verdict, a member under discovery has stopped by itself. */
  static Next after(
      MemberRun run, Optional<BootstrapAction> verdict, MemberRun.Dependencies dependencies)
      throws StartupException {
    var restarter = new MemberRestarter(run, dependencies);
    return verdict.isPresent() ? restarter.obey(verdict.get()) : restarter.afterEnding();
  }

  private Next obey(BootstrapAction verdict) throws StartupException {
    if (verdict instanceof BootstrapAction.Found found) {
      log.info("Every founder is present and blank, so they found a cluster");
      Peer self =
          Configurations.named(found.founders(), dependencies.settings().name()).orElseThrow();
      return reopen(new StartIdentity.Assigned(found.founders(), self.getId()));
    }
    if (verdict instanceof BootstrapAction.Join join) {
      log.info("Joining cluster " + Configurations.hex(join.cluster().getClusterId()));
      return reopen(new StartIdentity.Assigned(join.cluster(), join.memberId()));
    }
    if (verdict instanceof BootstrapAction.Retreat retreat) {
      log.info("Not founding a cluster after all, because " + retreat.reason());
      return reopen(new StartIdentity.Recorded());
    }
    if (verdict instanceof BootstrapAction.SetAside aside) return afterLoss(aside.removed());
    if (verdict instanceof BootstrapAction.GiveUp refused) {
      run.close();
      return new Over(new Server.Exit(true, refused.message()));
    }
    if (verdict instanceof BootstrapAction.Force) return force();
    throw new AssertionError("Unhandled verdict: " + verdict);
  }

  private Next afterEnding() throws StartupException {
    Ending ending = run.member().ended().toCompletableFuture().join();
    if (ending.equals(Ending.RELOAD)) {
      log.info(ending.message());
      run.close();
      run.member().forgetStore();
      return new Begun(MemberRun.open(dependencies, new StartIdentity.Recorded()));
    }
    MemberStatus status = run.member().status();
    if (status.isRemoved()) return afterLoss(true);
    if (!ending.disowned()) {
      run.close();
      return new Over(new Server.Exit(ending.failed(), ending.message()));
    }
    return status.configuration().getClusterId() == 0
        ? obey(new BootstrapAction.Retreat("one exists"))
        : afterLoss(false);
  }

  private Next afterLoss(boolean removed) throws StartupException {
    // Or else nobody could remove a running member.
    if (removed
        && run.hasServed()
        && !dependencies.discovery().orElseThrow().followsStatefulSet()) {
      run.close();
      return new Over(
          new Server.Exit(
              false,
              "This member was removed from its cluster. Started again, it sets its data aside and rejoins."));
    }
    run.closeAndSetAside();
    return new Begun(MemberRun.open(dependencies, new StartIdentity.Recorded()));
  }

  private Next force() throws StartupException {
    try {
      return reopen(new StartIdentity.Survivor());
    } catch (StartupException refused) {
      log.warn(String.valueOf(refused.getMessage()));
      return new Begun(MemberRun.open(dependencies, new StartIdentity.Recorded()));
    }
  }

  private Next reopen(StartIdentity identity) throws StartupException {
    run.close();
    return new Begun(MemberRun.open(dependencies, identity));
  }
}
