package dev.witan.api;

/**
 * Code of your own that every member runs: a {@link StateMachine}, or an {@code EntityType}.
 * Implement one of those two.
 */
public interface Machine {
  /** Letters, digits, dots, hyphens and underscores. */
  String name();

  /** Raise it with every change of behaviour. */
  default int version() {
    return 1;
  }
}
