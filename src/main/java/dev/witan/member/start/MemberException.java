package dev.witan.member.start;

/** The member cannot start. The message names cause and remedy. */
public final class MemberException extends Exception {
  public MemberException(String message) {
    super(message);
  }
}
