package dev.witan.store.index;

import com.google.common.collect.ObjectArrays;
import java.util.Arrays;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * A node of a copy-on-write B+tree of key histories. It counts the live keys below it, so a range
 * is counted without being read.
 *
 * <p>A change names an epoch. Nodes made in that epoch change in place; older ones may be in a
 * reader's hands, and are copied.
 */
public final class TreeNode implements Subtree {
  private static final int MAX_CHILDREN = 64;
  private static final int MIN_CHILDREN = MAX_CHILDREN / 4;

  private final long epoch;
  private final boolean leaf;

  /** Each child's first key. */
  private SortedKeys keys;

  private Subtree[] children;
  private long liveKeys;
  private long populatedAt;

  private TreeNode(long epoch, boolean leaf, SortedKeys keys, Subtree[] children) {
    this.epoch = epoch;
    this.leaf = leaf;
    this.keys = keys;
    this.children = children;
  }

  public static TreeNode empty(long epoch) {
    return over(epoch, true);
  }

  private static TreeNode over(long epoch, boolean leaf, Subtree... children) {
    byte[][] firsts = new byte[children.length][];
    Arrays.setAll(firsts, i -> children[i].firstKey());
    TreeNode node = new TreeNode(epoch, leaf, SortedKeys.of(firsts), children);
    for (int i = 0; i < children.length; i++) {
      node.liveKeys += children[i].liveKeys();
      node.populatedAt = Math.max(node.populatedAt, children[i].populatedAt());
    }
    return node;
  }

  public @Nullable KeyHistory get(byte[] key) {
    int found = keys.search(key);
    if (leaf) return found < 0 ? null : (KeyHistory) children[found];
    return child(holder(found)).get(key);
  }

  /** On the root: sets a key's history, or removes it given null. Returns the new root. */
  public TreeNode with(byte[] key, @Nullable KeyHistory history, long now) {
    TreeNode root = ownedBy(now);
    root.update(key, history);
    if (root.children.length > MAX_CHILDREN) return over(now, false, root.halves());
    return !root.leaf && root.children.length == 1 ? root.child(0) : root;
  }

  private TreeNode ownedBy(long now) {
    if (epoch == now) return this;
    TreeNode copy = new TreeNode(now, leaf, keys, children.clone());
    copy.liveKeys = liveKeys;
    copy.populatedAt = populatedAt;
    return copy;
  }

  /** Returns the change in live keys. Leaves this node's size for its parent to mend. */
  private long update(byte[] key, @Nullable KeyHistory history) {
    int found = keys.search(key);
    long change = leaf ? updateKey(found, history) : updateChild(holder(found), key, history);
    liveKeys += change;
    if (history != null) populatedAt = Math.max(populatedAt, history.populatedAt());
    return change;
  }

  private long updateKey(int found, @Nullable KeyHistory history) {
    long before = found < 0 ? 0 : children[found].liveKeys();
    if (history == null) {
      if (found >= 0) splice(found, 1);
      return -before;
    }
    if (found < 0) splice(-found - 1, 0, history);
    else children[found] = history;
    return history.liveKeys() - before;
  }

  private long updateChild(int index, byte[] key, @Nullable KeyHistory history) {
    TreeNode child = child(index).ownedBy(epoch);
    children[index] = child;
    long change = child.update(key, history);
    if (child.children.length > MAX_CHILDREN) splice(index, 1, child.halves());
    else if (child.children.length < MIN_CHILDREN) mergeWithNext(Math.max(0, index - 1));
    else if (child.firstKey() != keys.get(index)) splice(index, 1, child);
    return change;
  }

  private void mergeWithNext(int index) {
    TreeNode left = child(index);
    Subtree[] both = ObjectArrays.concat(left.children, child(index + 1).children, Subtree.class);
    TreeNode merged = over(epoch, left.leaf, both);
    if (both.length > MAX_CHILDREN) splice(index, 2, merged.halves());
    else splice(index, 2, merged);
  }

  private Subtree[] halves() {
    int middle = children.length / 2;
    return new Subtree[] {
      over(epoch, leaf, Arrays.copyOfRange(children, 0, middle)),
      over(epoch, leaf, Arrays.copyOfRange(children, middle, children.length))
    };
  }

  private void splice(int index, int removed, Subtree... added) {
    keys = keys.spliced(index, removed, added);
    Subtree[] before = children;
    children = Arrays.copyOf(before, before.length - removed + added.length);
    System.arraycopy(
        before, index + removed, children, index + added.length, before.length - index - removed);
    System.arraycopy(added, 0, children, index, added.length);
  }

  @Override
  public long count(KeyRange range, long revision) {
    if (range.from == null && range.to == null && populatedAt <= revision) return liveKeys;
    int first = firstIn(range);
    int last = lastIn(range);
    long count = 0;
    for (int i = first; i <= last; i++) {
      count += children[i].count(range.keeping(i == first, i == last), revision);
    }
    return count;
  }

  @Override
  public boolean scan(
      KeyRange range, long revision, boolean descending, Predicate<Version> visitor) {
    // A queue leaves long runs of deleted keys ahead of its first live one.
    if (liveKeys == 0 && populatedAt <= revision) return true;
    int first = firstIn(range);
    int last = lastIn(range);
    for (int step = 0; step <= last - first; step++) {
      int i = descending ? last - step : first + step;
      KeyRange part = range.keeping(i == first, i == last);
      if (!children[i].scan(part, revision, descending, visitor)) return false;
    }
    return true;
  }

  /** Visits every key in the range, live or not, and returns false as soon as the visitor does. */
  public boolean visit(KeyRange range, Predicate<KeyHistory> visitor) {
    int first = firstIn(range);
    int last = lastIn(range);
    for (int i = first; i <= last; i++) {
      boolean more =
          leaf
              ? visitor.test((KeyHistory) children[i])
              : child(i).visit(range.keeping(i == first, i == last), visitor);
      if (!more) return false;
    }
    return true;
  }

  private int firstIn(KeyRange range) {
    if (range.from == null) return 0;
    int found = keys.search(range.from);
    return leaf && found < 0 ? -found - 1 : holder(found);
  }

  private int lastIn(KeyRange range) {
    if (range.to == null) return children.length - 1;
    int found = keys.search(range.to);
    return (found < 0 ? -found - 1 : found) - 1;
  }

  /** The child in which the key that was searched for belongs. */
  private static int holder(int found) {
    return found >= 0 ? found : Math.max(0, -found - 2);
  }

  private TreeNode child(int index) {
    return (TreeNode) children[index];
  }

  @Override
  public byte[] firstKey() {
    return keys.get(0);
  }

  @Override
  public long liveKeys() {
    return liveKeys;
  }

  @Override
  public long populatedAt() {
    return populatedAt;
  }
}
