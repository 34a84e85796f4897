package dev.witan.recipes;

import dev.witan.api.Failed;

/** How {@link Recipes#whileLocked} ended. The job has stopped by then. */
public sealed interface LockOutcome {
  /** The job stopped by itself, or failed, while it held the lock. */
  record Finished() implements LockOutcome {}

  /** The job was stopped, or ended too late to be sure that it still held the lock. */
  record Lost(String why) implements LockOutcome {}

  /** The job never began. The reason is {@code BUSY} if others held the lock for the whole wait. */
  record NotAcquired(Failed failed) implements LockOutcome {}
}
