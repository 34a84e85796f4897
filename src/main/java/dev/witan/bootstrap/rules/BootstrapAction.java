package dev.witan.bootstrap.rules;

import dev.witan.wire.log.Configuration;
import dev.witan.wire.peer.Report;

/** What a process is to do next. All but the first three end its present run. */
public sealed interface BootstrapAction {
  record Stay() implements BootstrapAction {}

  /** The reason is for the log, and names the remedy if waiting may not be enough. */
  record Wait(String reason) implements BootstrapAction {}

  /** Ask this leader to be added. */
  record Apply(Report leader) implements BootstrapAction {}

  /** Exit, since waiting cannot help. The message names cause and remedy. */
  record GiveUp(String message) implements BootstrapAction {}

  /** Take part in a first election. Raft still needs the vote of every one of these. */
  record Found(Configuration founders) implements BootstrapAction {}

  /** Give up that election, and be blank again. */
  record Retreat(String reason) implements BootstrapAction {}

  /** The cluster has a place for this very data directory. */
  record Join(Configuration cluster, long memberId) implements BootstrapAction {}

  /** The cluster has gone on without this member, whose data can never serve there again. */
  record SetAside(boolean removed) implements BootstrapAction {}

  record Force() implements BootstrapAction {}
}
