package dev.witan.store.index;

import com.google.common.collect.AbstractIterator;
import java.util.ArrayDeque;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The keys of a range that exist at a revision, fetched from the tree a page at a time. */
public final class KeyCursor extends AbstractIterator<Version> {
  private static final int FIRST_PAGE = 16;
  private static final int LARGEST_PAGE = 512;

  private final Supplier<TreeNode> root;
  private final long revision;
  private final boolean descending;
  private final ArrayDeque<Version> page = new ArrayDeque<>();
  private int pageSize = FIRST_PAGE;
  private @Nullable KeyRange rest;

  /** The writer may change keys that it has been given, since each page starts from the root. */
  public KeyCursor(Supplier<TreeNode> root, KeyRange range, long revision, boolean descending) {
    this.root = root;
    this.revision = revision;
    this.descending = descending;
    rest = range;
  }

  @Override
  protected @Nullable Version computeNext() {
    if (page.isEmpty() && rest != null) fetch(rest);
    return page.isEmpty() ? endOfData() : page.remove();
  }

  private void fetch(KeyRange range) {
    boolean ended =
        root.get()
            .scan(range, revision, descending, found -> page.add(found) && page.size() < pageSize);
    if (ended) rest = null;
    else rest = descending ? range.before(page.getLast().key) : range.after(page.getLast().key);
    pageSize = Math.min(2 * pageSize, LARGEST_PAGE);
  }
}
