package dev.witan.store.machine;

import org.jspecify.annotations.Nullable;

/**
 * This member cannot run a state machine as the others may, and going on would leave it different
 * from them. The message names cause and remedy.
 */
public final class MachineException extends RuntimeException {
  private static final long serialVersionUID = 1;

  MachineException(String message, @Nullable Throwable cause) {
    super(message, cause);
  }
}
