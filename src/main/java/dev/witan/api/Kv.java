package dev.witan.api;

import java.util.List;
import org.apache.pekko.actor.typed.ActorRef;
import org.apache.pekko.util.ByteString;

/** Reading and writing keys. A revision in a reply is the whole store's, just after the command. */
public interface Kv {
  /** Sees every write that was acknowledged before it was sent. */
  record Get(ByteString key, ActorRef<GetReply> replyTo) implements Command {
    public Get(String key, ActorRef<GetReply> replyTo) {
      this(ByteString.fromString(key), replyTo);
    }
  }

  record Range(Read read, ActorRef<RangeReply> replyTo) implements Command {
    public Range(Keys keys, ActorRef<RangeReply> replyTo) {
      this(Read.of(keys), replyTo);
    }
  }

  /** With a lease other than 0, the key goes when that does. */
  record Put(ByteString key, ByteString value, long lease, ActorRef<PutReply> replyTo)
      implements Command {
    public Put(ByteString key, ByteString value, ActorRef<PutReply> replyTo) {
      this(key, value, 0, replyTo);
    }

    public Put(String key, String value, long lease, ActorRef<PutReply> replyTo) {
      this(ByteString.fromString(key), ByteString.fromString(value), lease, replyTo);
    }

    public Put(String key, String value, ActorRef<PutReply> replyTo) {
      this(key, value, 0, replyTo);
    }
  }

  record Delete(Keys keys, ActorRef<DeleteReply> replyTo) implements Command {
    public Delete(String key, ActorRef<DeleteReply> replyTo) {
      this(Keys.of(key), replyTo);
    }
  }

  record Txn(Transaction transaction, ActorRef<TxnReply> replyTo) implements Command {}

  /** Forgets the history before a revision. */
  record Compact(long revision, ActorRef<Ack> replyTo) implements Command {}

  sealed interface GetReply permits Found, Missing, Failed {}

  sealed interface RangeReply permits Page, Failed {}

  sealed interface PutReply permits Stored, Failed {}

  sealed interface DeleteReply permits Deleted, Failed {}

  sealed interface TxnReply permits Committed, Failed {}

  /** What one step of a transaction gave. */
  sealed interface StepResult permits Page, Stored, Deleted, Committed {}

  record Found(KeyValue entry, long revision) implements GetReply {
    /** The value, as UTF-8. */
    public String text() {
      return entry.text();
    }
  }

  record Missing(long revision) implements GetReply {}

  /** The count is of the whole range, and {@code more} tells whether the limit left any out. */
  record Page(List<KeyValue> entries, long count, boolean more, long revision)
      implements RangeReply, StepResult {
    public Page {
      entries = List.copyOf(entries);
    }
  }

  record Stored(long revision) implements PutReply, StepResult {}

  record Deleted(long count, long revision) implements DeleteReply, StepResult {}

  /** Whether the conditions held, and a result for each step that ran. */
  record Committed(boolean held, List<StepResult> results, long revision)
      implements TxnReply, StepResult {
    public Committed {
      results = List.copyOf(results);
    }
  }
}
