package dev.witan.member;

/** The member cannot start. The message names cause and remedy. */
public final class MemberException extends Exception {
  MemberException(String message) {
    super(message);
  }
}
