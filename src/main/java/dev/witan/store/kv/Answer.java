package dev.witan.store.kv;

import com.google.protobuf.Message;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** The response to a call. Whoever has it last closes it, unless it was read to its end. */
public sealed interface Answer extends AutoCloseable permits Answer.Whole, StoredAnswer {
  /** The largest message that gRPC carries, less room for a header. */
  long MAX_BYTES = Integer.MAX_VALUE - 1024;

  static Answer of(Message message) {
    return new Whole(message);
  }

  /**
   * Keeps its values from being deleted. False if a compaction has taken any already, which cannot
   * be so for the latest view, nor for a write that has just been applied.
   */
  boolean open();

  /** With its own fields changed, such as its header. To be called once, before it is read. */
  Answer edited(UnaryOperator<Message> edit);

  /** The whole of it, if that is no larger, and takes neither a read nor a scan. Else null. */
  @Nullable Message fromMemory(long maxBytes);

  /**
   * Reads the whole of it onto the heap, and closes it.
   *
   * @throws RpcException if that cannot be done
   */
  Message toMessage();

  @Override
  void close();

  /** One that names nothing in the store. */
  record Whole(Message message) implements Answer {
    @Override
    public boolean open() {
      return true;
    }

    @Override
    public Answer edited(UnaryOperator<Message> edit) {
      return new Whole(edit.apply(message));
    }

    @Override
    public Message fromMemory(long maxBytes) {
      return message;
    }

    @Override
    public Message toMessage() {
      return message;
    }

    @Override
    public void close() {}
  }
}
