package dev.witan.api;

import org.apache.pekko.actor.typed.ActorRef;

/** Listing and changing the members. */
public interface Members {
  /** Ends in an outcome by the request's timeout, and never in {@link Failed}. */
  record Change(MembershipRequest request, ActorRef<MembershipOutcome> replyTo) implements Command {
    public Change(MembershipChange change, ActorRef<MembershipOutcome> replyTo) {
      this(MembershipRequest.of(change), replyTo);
    }
  }
}
