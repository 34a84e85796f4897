package dev.witan.member;

/**
 * Why a member stopped. The message is empty if it was asked to.
 *
 * @param disowned whether its peers showed that its data can never serve among them
 */
public record Ending(boolean failed, boolean disowned, String message) {
  /** It is to be started again at once. */
  public static final Ending RELOAD =
      new Ending(
          false,
          "Restarting in place, because the heap cannot hold the leader's snapshot beside the store that it replaces");

  Ending(boolean failed, String message) {
    this(failed, false, message);
  }
}
