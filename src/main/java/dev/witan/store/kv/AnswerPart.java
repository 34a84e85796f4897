package dev.witan.store.kv;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.Iterables;
import com.google.protobuf.ByteString;
import com.google.protobuf.CodedOutputStream;
import com.google.protobuf.Descriptors.FieldDescriptor;
import com.google.protobuf.Message;
import dev.witan.store.index.Version;
import dev.witan.wire.etcd.Event;
import dev.witan.wire.etcd.KeyValue;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** A message, or part of one, that names values and does not hold them. */
public sealed interface AnswerPart {
  /** Its encoded size, which costs no read of a value. Only once it is resolved. */
  long size();

  /** How many messages it holds. */
  default long count() {
    return 1;
  }

  /** Whether measuring it takes more than a look at what it already lists. */
  default boolean isScan() {
    return false;
  }

  /** With all that was deferred worked out. */
  default AnswerPart resolved(Pin pin) {
    return this;
  }

  /** Null if {@code values} gives null for any of its values. */
  @Nullable Message toMessage(ValueSource values);

  @FunctionalInterface
  interface ValueSource {
    @Nullable ByteString of(Version version);
  }

  /** The head with the children in one of its fields. */
  static AnswerPart parent(Message head, int fieldNumber, List<AnswerPart> children) {
    if (children.isEmpty()) return new Whole(head);
    var parent = new Parent(head, fieldNumber, children);
    for (AnswerPart child : children) {
      if (!(child instanceof Whole)) return parent;
    }
    return new Whole(requireNonNull(parent.toMessage(version -> null)));
  }

  record Whole(Message message) implements AnswerPart {
    @Override
    public long size() {
      return message.getSerializedSize();
    }

    @Override
    public Message toMessage(ValueSource values) {
      return message;
    }
  }

  /** A {@link KeyValue}. */
  record Stored(Version version) implements AnswerPart {
    @Override
    public long size() {
      return version.encodedSize();
    }

    @Override
    public @Nullable KeyValue toMessage(ValueSource values) {
      ByteString value = values.of(version);
      return value == null ? null : version.withoutValue().setValue(value).build();
    }
  }

  /** An {@link Event}. */
  record Change(Version version, @Nullable Version previous) implements AnswerPart {
    @Override
    public long size() {
      return (version.isTombstone() ? 2 : 0)
          + asField(version.encodedSize())
          + (previous == null ? 0 : asField(previous.encodedSize()));
    }

    @Override
    public @Nullable Event toMessage(ValueSource values) {
      KeyValue now = new Stored(version).toMessage(values);
      if (now == null) return null;
      var event =
          Event.newBuilder()
              .setType(version.isTombstone() ? Event.EventType.DELETE : Event.EventType.PUT)
              .setKv(now);
      if (previous == null) return event.build();
      KeyValue before = new Stored(previous).toMessage(values);
      return before == null ? null : event.setPrevKv(before).build();
    }
  }

  /**
   * Work that the applier and the event loops must not do. It may throw an {@link RpcException}.
   */
  record Deferred(Function<Pin, AnswerPart> work) implements AnswerPart {
    @Override
    public long size() {
      throw new IllegalStateException("Not resolved");
    }

    @Override
    public boolean isScan() {
      return true;
    }

    @Override
    public AnswerPart resolved(Pin pin) {
      return work.apply(pin).resolved(pin);
    }

    @Override
    public @Nullable Message toMessage(ValueSource values) {
      return null;
    }
  }

  /** Its children are a list, or else come from a view anew for each pass, and are all resolved. */
  final class Parent implements AnswerPart {
    final Message head;
    final FieldDescriptor field;
    final Iterable<AnswerPart> children;
    private long size = -1;
    private long count;

    Parent(Message head, int fieldNumber, Iterable<AnswerPart> children) {
      this.head = head;
      field = head.getDescriptorForType().findFieldByNumber(fieldNumber);
      this.children = children;
    }

    Parent with(Message otherHead, Iterable<AnswerPart> otherChildren) {
      return new Parent(otherHead, field.getNumber(), otherChildren);
    }

    @Override
    public long size() {
      if (size >= 0) return size;
      long sum = head.getSerializedSize();
      count = 1;
      for (AnswerPart child : children) {
        sum += asField(child.size());
        count += child.count();
      }
      size = sum;
      return size;
    }

    @Override
    public long count() {
      long unused = size();
      return count;
    }

    @Override
    public boolean isScan() {
      return !(children instanceof List) || Iterables.any(children, AnswerPart::isScan);
    }

    @Override
    public AnswerPart resolved(Pin pin) {
      return children instanceof List<AnswerPart> listed && isScan()
          ? with(head, listed.stream().map(child -> child.resolved(pin)).toList())
          : this;
    }

    @Override
    public @Nullable Message toMessage(ValueSource values) {
      Message.Builder whole = head.toBuilder();
      for (AnswerPart child : children) {
        Message message = child.toMessage(values);
        if (message == null) return null;
        if (field.isRepeated()) whole.addRepeatedField(field, message);
        else whole.setField(field, message);
      }
      return whole.build();
    }
  }

  /** Every field that holds a part has a tag of one byte. */
  static long asField(long size) {
    return 1 + CodedOutputStream.computeUInt64SizeNoTag(size) + size;
  }
}
