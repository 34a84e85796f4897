package dev.witan.store.kv;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.Iterators;
import com.google.common.collect.PeekingIterator;
import com.google.protobuf.ByteString;
import com.google.protobuf.Descriptors.FieldDescriptor;
import com.google.protobuf.Message;
import dev.witan.store.index.Version;
import dev.witan.wire.RpcError;
import dev.witan.wire.RpcException;
import io.grpc.Status.Code;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Deque;
import java.util.Iterator;
import java.util.List;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * An answer that is still in the store: a length, and a cursor over a view. One thread at a time
 * reads it, and any may close it. What may block says so, and throws an {@link RpcException} if the
 * answer cannot be given.
 */
public final class StoredAnswer implements Answer {
  /** Bounds the list that a piece holds. */
  private static final int MAX_PIECE_CHILDREN = 4096;

  private static final int LISTED_CHILD_BYTES = 32;

  /** Is shown a message from its start to its end. The field is null for the outermost. */
  public interface Visitor {
    /** A message of this size, with the head's fields and then the children that follow. */
    void begin(@Nullable FieldDescriptor in, long size, Message head, FieldDescriptor children)
        throws IOException;

    void message(@Nullable FieldDescriptor in, Message whole) throws IOException;

    void end(FieldDescriptor children) throws IOException;
  }

  /** What it answers, which decides what its client should do if it is cut short. */
  public enum Kind {
    READ,
    WRITE,
    EVENTS
  }

  private record Level(FieldDescriptor field, Iterator<AnswerPart> rest) {}

  /** All that holds the view, so that one write lets go of it. */
  private static final class Cursor {
    final Deque<Level> parents = new ArrayDeque<>();
    @Nullable AnswerPart next;

    /** What no piece has taken yet. */
    @Nullable PeekingIterator<AnswerPart> unsplit;

    boolean resolved;

    Cursor(AnswerPart root) {
      next = root;
    }
  }

  private final Pin pin;
  private final Kind kind;
  private final boolean scan;
  private volatile @Nullable Cursor cursor;
  private UnaryOperator<Message> edit = UnaryOperator.identity();
  private boolean opened;
  private boolean finished;

  StoredAnswer(AnswerPart root, Pin pin, Kind kind) {
    this.pin = pin;
    this.kind = kind;
    scan = root.isScan();
    cursor = new Cursor(root);
  }

  public static Answer of(AnswerPart root, Supplier<Pin> pin, Kind kind) {
    return root instanceof AnswerPart.Whole whole
        ? Answer.of(whole.message())
        : new StoredAnswer(root, pin.get(), kind);
  }

  /** Whether the call that it answers has changed the store, or might have. */
  public boolean wrote() {
    return kind == Kind.WRITE;
  }

  /** Whether measuring it takes work that grows with the store. */
  public boolean isScan() {
    return scan;
  }

  /** Whether its last piece has been taken. */
  public boolean isFinished() {
    return finished;
  }

  public boolean isClosed() {
    return cursor == null;
  }

  @Override
  public boolean open() {
    opened = opened || pin.open(() -> cursor = null);
    return opened;
  }

  @Override
  public Answer edited(UnaryOperator<Message> change) {
    edit = change;
    return this;
  }

  @Override
  public @Nullable Message fromMemory(long maxBytes) {
    Cursor held = cursor;
    if (scan || held == null) return null;
    AnswerPart root = root(held);
    return root.size() <= maxBytes ? root.toMessage(pin.values::cached) : null;
  }

  /** Its encoded size. It may block, and comes before any reading. */
  public long measure() {
    return guarded(
        held -> {
          long size = root(held).size();
          if (size > MAX_BYTES) throw new RpcException(StoreErrors.answerTooLarge(size));
          return size;
        });
  }

  /** How many messages it holds, once it is measured. */
  public long count() {
    return guarded(held -> root(held).count());
  }

  @Override
  public Message toMessage() {
    try {
      return guarded(held -> requireNonNull(root(held).toMessage(this::valueOf)));
    } finally {
      close();
    }
  }

  /** The least that the next {@link #read} gives. */
  public long nextBytes() {
    Cursor held = cursor;
    AnswerPart next = held == null ? null : held.next;
    return next == null ? 0 : bytesAt(next);
  }

  /**
   * Shows the visitor up to so many bytes, or else one value, and tells whether more follows. It
   * blocks.
   */
  public boolean read(Visitor visitor, long maxBytes) {
    boolean more =
        guarded(
            held -> {
              long done = 0;
              for (AnswerPart next;
                  (next = held.next) != null && (done == 0 || done + bytesAt(next) <= maxBytes); ) {
                done += bytesAt(next) + 1;
                step(held, next, visitor);
              }
              return held.next != null;
            });
    if (!more) close();
    return more;
  }

  /**
   * Takes children off its front, short of a size unless there is only one, as an answer of their
   * own. The last piece gets this one's head and closes it. It blocks only if a range must be
   * sorted or counted.
   *
   * @param unfinished makes the head of any other piece
   * @param wrap makes what is sent of a piece: a message with that as its first field, or null
   */
  public Answer nextPiece(
      long maxBytes, UnaryOperator<Message> unfinished, @Nullable Message wrap) {
    return guarded(
        held -> {
          AnswerPart piece = root(held);
          boolean last = true;
          Pin own = pin.copy();
          if (piece instanceof AnswerPart.Parent parent) {
            if (held.unsplit == null)
              held.unsplit = Iterators.peekingIterator(parent.children.iterator());
            List<AnswerPart> taken = take(held.unsplit, maxBytes);
            own.charged.set((long) LISTED_CHILD_BYTES * taken.size());
            last = !held.unsplit.hasNext();
            piece =
                AnswerPart.parent(
                    last ? parent.head : unfinished.apply(parent.head),
                    parent.field.getNumber(),
                    taken);
          }
          Answer answer =
              of(
                  wrap == null ? piece : AnswerPart.parent(wrap, 1, List.of(piece)),
                  () -> own,
                  kind);
          if (!answer.open()) throw new RpcException(StoreErrors.READER_TOO_SLOW);
          finished = last;
          if (last) close();
          return answer;
        });
  }

  @Override
  public void close() {
    cursor = null;
    pin.close();
  }

  /** What a caller must be told besides the reason, since a failed write would be tried again. */
  public RpcError failure(RpcError reason) {
    // A watch can resume, and etcd's Go client does that only for this code.
    if (kind == Kind.EVENTS && reason.code() == Code.ABORTED)
      return new RpcError(Code.UNAVAILABLE, reason.message());
    return wrote()
        ? reason
            .withDoubt(true)
            .withMessage(
                reason
                    .message()
                    .replaceFirst(
                        "^(witan: |etcdserver: )?",
                        "witan: the call was carried out, but its answer was dropped: "))
        : reason;
  }

  /** As {@link #failure}, for a reason that passes, whatever its code. */
  public RpcError passingFailure(RpcError reason) {
    return failure(kind == Kind.EVENTS ? new RpcError(Code.ABORTED, reason.message()) : reason);
  }

  private interface Work<T> {
    T on(Cursor held) throws IOException;
  }

  private <T> T guarded(Work<T> work) {
    try {
      Cursor held = cursor;
      pin.requireOpen();
      if (held == null) throw new RpcException(StoreErrors.READER_CLOSED);
      if (!open()) throw new RpcException(StoreErrors.COMPACTED);
      return work.on(held);
    } catch (RpcException e) {
      close();
      throw new RpcException(failure(e.error()));
    } catch (IOException e) {
      close();
      throw new UncheckedIOException(e);
    }
  }

  private AnswerPart root(Cursor held) {
    AnswerPart root = requireNonNull(held.next);
    if (held.resolved) return root;
    root = root.resolved(pin);
    held.next =
        root instanceof AnswerPart.Parent parent
            ? parent.with(edit.apply(parent.head), parent.children)
            : new AnswerPart.Whole(edit.apply(((AnswerPart.Whole) root).message()));
    held.resolved = true;
    return held.next;
  }

  private void step(Cursor held, AnswerPart part, Visitor visitor) throws IOException {
    FieldDescriptor in = held.parents.isEmpty() ? null : held.parents.element().field();
    Iterator<AnswerPart> children =
        part instanceof AnswerPart.Parent parent
            ? parent.children.iterator()
            : Collections.emptyIterator();
    if (part instanceof AnswerPart.Parent parent && children.hasNext()) {
      visitor.begin(in, parent.size(), parent.head, parent.field);
      held.parents.push(new Level(parent.field, children));
    } else {
      visitor.message(in, requireNonNull(part.toMessage(this::valueOf)));
    }
    while (!held.parents.isEmpty() && !held.parents.element().rest().hasNext())
      visitor.end(held.parents.pop().field());
    held.next = held.parents.isEmpty() ? null : held.parents.element().rest().next();
  }

  private ByteString valueOf(Version version) {
    ByteString value = pin.values.cached(version);
    if (value != null) return value;

    value = pin.storedValueOf(version);
    // One list would push every hot key out. Events are kept for the watchers that come next.
    if (!scan || kind == Kind.EVENTS) pin.values.cache.addRead(version, value);
    return value;
  }

  private static long bytesAt(AnswerPart part) {
    return part instanceof AnswerPart.Parent parent ? parent.head.getSerializedSize() : part.size();
  }

  private static List<AnswerPart> take(PeekingIterator<AnswerPart> rest, long maxBytes) {
    var taken = new ArrayList<AnswerPart>();
    for (long bytes = 0; rest.hasNext() && taken.size() < MAX_PIECE_CHILDREN; ) {
      bytes += AnswerPart.asField(requireNonNull(rest.peek()).size());
      if (bytes >= maxBytes && !taken.isEmpty()) break;
      taken.add(rest.next());
    }
    return taken;
  }
}
