package dev.witan.api;

import org.apache.pekko.actor.typed.ActorRef;
import org.apache.pekko.util.ByteString;

/**
 * Leader elections, on the same keys as etcd's. Candidates take turns as those of {@link Locks} do.
 */
public interface Elections {
  /**
   * Waits, through outages too, until it wins, the lease ends, {@code replyTo} stops or the future
   * of {@code Witan.ask} is cancelled.
   */
  record Campaign(String name, ByteString value, long lease, ActorRef<CampaignReply> replyTo)
      implements Command {
    public Campaign(String name, String value, long lease, ActorRef<CampaignReply> replyTo) {
      this(name, ByteString.fromString(value), lease, replyTo);
    }
  }

  /** Changes the leader's value. */
  record Proclaim(Claim claim, ByteString value, ActorRef<Ack> replyTo) implements Command {
    public Proclaim(Claim claim, String value, ActorRef<Ack> replyTo) {
      this(claim, ByteString.fromString(value), replyTo);
    }
  }

  /** Succeeds too if the claim has ended already. */
  record Resign(Claim claim, ActorRef<Ack> replyTo) implements Command {}

  record GetLeader(String name, ActorRef<LeaderReply> replyTo) implements Command {}

  sealed interface CampaignReply permits Elected, Failed {}

  sealed interface LeaderReply permits Leader, Vacant, Failed {}

  record Elected(Claim claim) implements CampaignReply {}

  record Leader(Claim claim, ByteString value) implements LeaderReply {
    /** The value, as UTF-8. */
    public String text() {
      return value.utf8String();
    }
  }

  record Vacant() implements LeaderReply {}
}
