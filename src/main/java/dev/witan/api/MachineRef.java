package dev.witan.api;

import java.util.concurrent.CompletionStage;

/**
 * The way to one {@link StateMachine}. Any thread may use it. Its stages complete normally, on
 * Witan's own threads, so chain nothing to them that blocks.
 */
public interface MachineRef<C, R> {
  /** As {@link Machines.Submit}. */
  CompletionStage<Machines.Reply<R>> submit(C command);

  /** As {@link Machines.Query}. */
  CompletionStage<Machines.Reply<R>> query(C command);
}
