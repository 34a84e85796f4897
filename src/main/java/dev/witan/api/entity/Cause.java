package dev.witan.api.entity;

/** What brought a command to an entity. */
public sealed interface Cause {
  /** A submit or a query. */
  record Call() implements Cause {}

  record Timer(String name) implements Cause {}

  /** The entity of this type and id sent it. */
  record Message(String type, String id) implements Cause {}

  record LeaseEnd(long lease) implements Cause {}
}
