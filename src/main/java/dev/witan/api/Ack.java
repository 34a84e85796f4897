package dev.witan.api;

/** The reply to a command that has nothing to tell but its success. */
public sealed interface Ack permits Ack.Ok, Failed {
  record Ok() implements Ack {}
}
