package dev.witan.api;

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

  sealed interface Event permits Started, Change, Failed {}

  /** Every change from this revision on will come. */
  record Started(long fromRevision) implements Event {}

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
