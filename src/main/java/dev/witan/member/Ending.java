package dev.witan.member;

/**
 * Why a member stopped. The message is empty if it was asked to.
 *
 * @param disowned whether its peers showed that its data can never serve among them
 */
public record Ending(boolean failed, boolean disowned, String message) {
  Ending(boolean failed, String message) {
    this(failed, false, message);
  }
}
