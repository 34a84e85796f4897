package dev.witan.store.values;

import org.jspecify.annotations.Nullable;

/** The values cannot be read or written, so the member must stop. It names cause and remedy. */
public final class EngineException extends RuntimeException {
  private static final long serialVersionUID = 1;

  public EngineException(String message, @Nullable Throwable cause) {
    super(message, cause);
  }
}
