package dev.witan.api;

import java.util.List;
import org.apache.pekko.actor.typed.ActorRef;
import org.apache.pekko.util.ByteString;

/** Following keys. Changes come in order, each once, through failovers too. */
public interface Watches {
  /**
   * Sends {@link Started}, then each change, until the subscriber stops or gets {@link Failed}. It
   * does not wait for a slow subscriber; {@code Witan.watch} does.
   *
   * @param fromRevision the first to include, such as the one after a {@link Kv.Page}'s, or 0 for
   *     what happens from now on
   */
  record Subscribe(Keys keys, long fromRevision, ActorRef<Event> subscriber) implements Command {
    public Subscribe(Keys keys, ActorRef<Event> subscriber) {
      this(keys, 0, subscriber);
    }
  }

  /** Ends all of the subscriber's subscriptions. Nothing is sent to it after the reply. */
  record Unsubscribe(ActorRef<Event> subscriber, ActorRef<Ack> replyTo) implements Command {}

  /**
   * Like {@link Subscribe}, but sends whole revisions, and says when it may be behind. It is the
   * form for anything that keeps a copy of the keys.
   */
  record Follow(Keys keys, long fromRevision, ActorRef<Update> follower) implements Command {}

  /** Ends all of the follower's {@link Follow}s. Nothing is sent to it after the reply. */
  record Unfollow(ActorRef<Update> follower, ActorRef<Ack> replyTo) implements Command {}

  sealed interface Event permits Started, Change, Failed {}

  sealed interface Update permits Started, Revision, Current, Stale, Failed {}

  /** All that one write or transaction did to the keys. */
  record Revision(long revision, List<Change> changes) implements Update {
    public Revision {
      changes = List.copyOf(changes);
    }
  }

  /** The follower has caught up, for the first time or after {@link Stale}. */
  record Current() implements Update {}

  /**
   * For five seconds, no quorum has confirmed that the follower has every change. None is lost:
   * they come when a quorum answers again.
   */
  record Stale() implements Update {}

  /** Every change from this revision on will come. */
  record Started(long fromRevision) implements Event, Update {}

  sealed interface Change extends Event {
    ByteString key();

    long revision();

    /** The key, as UTF-8. */
    default String keyText() {
      return key().utf8String();
    }
  }

  record Written(KeyValue entry) implements Change {
    @Override
    public ByteString key() {
      return entry.key();
    }

    @Override
    public long revision() {
      return entry.modRevision();
    }
  }

  record Removed(ByteString key, long revision) implements Change {}
}
