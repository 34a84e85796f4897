package dev.witan.watch;

import dev.witan.store.index.KeyRange;
import dev.witan.store.kv.KeyChange;
import java.util.Arrays;
import java.util.Comparator;
import java.util.SplittableRandom;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Values filed under key ranges, which finds those over a key without a look at the rest. It is a
 * treap in which each node knows how far its subtree's ranges reach. Not thread-safe.
 */
public final class RangeIndex<T> {
  private static final Comparator<byte @Nullable []> ENDS =
      Comparator.nullsLast(Arrays::compareUnsigned);

  private final class Branch {
    final KeyRange range;
    final T value;
    final int priority = priorities.nextInt();
    @Nullable Branch left;
    @Nullable Branch right;
    byte @Nullable [] reach;

    Branch(KeyRange range, T value) {
      this.range = range;
      this.value = value;
      reach = range.to;
    }

    Branch with(@Nullable Branch newLeft, @Nullable Branch newRight) {
      left = newLeft;
      right = newRight;
      reach = range.to;
      if (left != null && ENDS.compare(left.reach, reach) > 0) reach = left.reach;
      if (right != null && ENDS.compare(right.reach, reach) > 0) reach = right.reach;
      return this;
    }
  }

  private final SplittableRandom priorities = new SplittableRandom();
  private @Nullable Branch root;

  public boolean isEmpty() {
    return root == null;
  }

  /** The value under exactly this range, which is made and filed if there is none. */
  public T obtain(KeyRange range, Supplier<T> create) {
    for (Branch at = root; at != null; ) {
      int order = compare(range, at.range);
      if (order == 0) return at.value;
      at = order < 0 ? at.left : at.right;
    }
    var added = new Branch(range, create.get());
    root = insert(root, added);
    return added.value;
  }

  public void remove(KeyRange range) {
    root = remove(root, range);
  }

  public void forEachOver(KeyChange change, Consumer<T> visit) {
    visitOver(root, change.keyBytes(), visit);
  }

  public void forEach(Consumer<T> visit) {
    visitAll(root, visit);
  }

  private void visitOver(@Nullable Branch at, byte[] key, Consumer<T> visit) {
    for (;
        at != null && (at.reach == null || Arrays.compareUnsigned(key, at.reach) < 0);
        at = at.right) {
      visitOver(at.left, key, visit);
      if (Arrays.compareUnsigned(key, at.range.from) < 0) return;
      if (at.range.contains(key)) visit.accept(at.value);
    }
  }

  private void visitAll(@Nullable Branch at, Consumer<T> visit) {
    for (; at != null; at = at.right) {
      visitAll(at.left, visit);
      visit.accept(at.value);
    }
  }

  private Branch insert(@Nullable Branch at, Branch added) {
    if (at == null) return added;
    if (compare(added.range, at.range) < 0) {
      Branch left = insert(at.left, added);
      return left.priority > at.priority
          ? left.with(left.left, at.with(left.right, at.right))
          : at.with(left, at.right);
    }
    Branch right = insert(at.right, added);
    return right.priority > at.priority
        ? right.with(at.with(at.left, right.left), right.right)
        : at.with(at.left, right);
  }

  private @Nullable Branch remove(@Nullable Branch at, KeyRange range) {
    if (at == null) return null;
    int order = compare(range, at.range);
    if (order == 0) return join(at.left, at.right);
    return order < 0
        ? at.with(remove(at.left, range), at.right)
        : at.with(at.left, remove(at.right, range));
  }

  private @Nullable Branch join(@Nullable Branch low, @Nullable Branch high) {
    if (low == null || high == null) return low == null ? high : low;
    return low.priority > high.priority
        ? low.with(low.left, join(low.right, high))
        : high.with(join(low, high.left), high.right);
  }

  private static int compare(KeyRange one, KeyRange other) {
    int starts = Arrays.compareUnsigned(one.from, other.from);
    return starts != 0 ? starts : ENDS.compare(one.to, other.to);
  }
}
