package dev.witan.store.index;

import com.google.common.collect.AbstractIterator;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.Iterator;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A small immutable AVL map. An edit shares all but one path, so old versions cost little. */
public final class SortedTree<K, V> {
  private record Branch<K, V>(
      K key, V value, @Nullable Branch<K, V> left, @Nullable Branch<K, V> right, int height) {}

  private final Comparator<? super K> order;
  private final @Nullable Branch<K, V> root;

  private SortedTree(Comparator<? super K> order, @Nullable Branch<K, V> root) {
    this.order = order;
    this.root = root;
  }

  public static <K, V> SortedTree<K, V> empty(Comparator<? super K> order) {
    return new SortedTree<>(order, null);
  }

  public @Nullable V get(K key) {
    for (Branch<K, V> at = root; at != null; ) {
      int side = order.compare(key, at.key());
      if (side == 0) return at.value();
      at = side < 0 ? at.left() : at.right();
    }
    return null;
  }

  public SortedTree<K, V> with(K key, V value) {
    return new SortedTree<>(order, with(root, key, value));
  }

  public SortedTree<K, V> without(K key) {
    return new SortedTree<>(order, without(root, key));
  }

  /** In key order. */
  public List<V> values() {
    var values = new ArrayList<V>();
    collect(root, values);
    return values;
  }

  /** In key order, from the first key that is not below this one. */
  public Iterator<V> valuesFrom(K key) {
    var path = new ArrayDeque<Branch<K, V>>();
    for (Branch<K, V> at = root; at != null; ) {
      boolean below = order.compare(at.key(), key) < 0;
      if (!below) path.push(at);
      at = below ? at.right() : at.left();
    }
    return new AbstractIterator<>() {
      @Override
      protected @Nullable V computeNext() {
        Branch<K, V> next = path.poll();
        if (next == null) return endOfData();
        for (Branch<K, V> at = next.right(); at != null; at = at.left()) path.push(at);
        return next.value();
      }
    };
  }

  public int height() {
    return height(root);
  }

  private void collect(@Nullable Branch<K, V> at, List<V> values) {
    if (at == null) return;
    collect(at.left(), values);
    values.add(at.value());
    collect(at.right(), values);
  }

  private Branch<K, V> with(@Nullable Branch<K, V> at, K key, V value) {
    if (at == null) return new Branch<>(key, value, null, null, 1);
    int side = order.compare(key, at.key());
    if (side == 0) return new Branch<>(key, value, at.left(), at.right(), at.height());
    return side < 0
        ? balance(at, with(at.left(), key, value), at.right())
        : balance(at, at.left(), with(at.right(), key, value));
  }

  private @Nullable Branch<K, V> without(@Nullable Branch<K, V> at, K key) {
    if (at == null) return null;
    int side = order.compare(key, at.key());
    if (side < 0) return balance(at, without(at.left(), key), at.right());
    if (side > 0) return balance(at, at.left(), without(at.right(), key));
    Branch<K, V> next = at.right();
    if (next == null) return at.left();
    for (Branch<K, V> lower = next.left(); lower != null; lower = next.left()) next = lower;
    return balance(next, at.left(), without(at.right(), next.key()));
  }

  private Branch<K, V> balance(
      Branch<K, V> top, @Nullable Branch<K, V> left, @Nullable Branch<K, V> right) {
    if (left != null && left.height() > height(right) + 1) {
      Branch<K, V> inner = left.right();
      return inner == null || inner.height() <= height(left.left())
          ? join(left, left.left(), join(top, inner, right))
          : join(inner, join(left, left.left(), inner.left()), join(top, inner.right(), right));
    }
    if (right != null && right.height() > height(left) + 1) {
      Branch<K, V> inner = right.left();
      return inner == null || inner.height() <= height(right.right())
          ? join(right, join(top, left, inner), right.right())
          : join(inner, join(top, left, inner.left()), join(right, inner.right(), right.right()));
    }
    return join(top, left, right);
  }

  private Branch<K, V> join(
      Branch<K, V> top, @Nullable Branch<K, V> left, @Nullable Branch<K, V> right) {
    return new Branch<>(
        top.key(), top.value(), left, right, 1 + Math.max(height(left), height(right)));
  }

  private int height(@Nullable Branch<K, V> at) {
    return at == null ? 0 : at.height();
  }
}
